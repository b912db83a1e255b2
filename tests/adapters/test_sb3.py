import sys

import numpy as np
import pytest
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.evaluation import evaluate_policy
from support import Counter

import retrorig
from retrorig import EnvSpec, InputError, WorkerPool


@pytest.mark.parametrize(
    ("algo", "policy", "observation", "options"),
    [
        (PPO, "MultiInputPolicy", "both", {"n_steps": 16, "batch_size": 16, "n_epochs": 1}),
        (DQN, "CnnPolicy", "pixels", {"buffer_size": 200, "learning_starts": 40}),
    ],
)
def test_sb3_trains_on_dojo_while_a_workers_state_is_swapped(algo, policy, observation, options):
    spec, played = EnvSpec(size=40, max_episode_steps=10, observation=observation), []
    with WorkerPool(spec, 2, ["level1"]) as pool:
        envs = retrorig.as_sb3(pool)
        model = algo(policy, envs, seed=0, **options)
        before = [parameter.clone() for parameter in model.policy.parameters()]

        def swap(own, _):
            played.append([info["state"] for info in own["infos"]])
            if len(played) == 3:
                envs.env_method("set_state", "level8", indices=1)
            return True

        model.learn(64, swap)
        assert envs.get_attr("state") == ["level1", "level8"]
    assert played[:12] == [["level1", "level1"]] * 10 + [["level1", "level8"]] * 2
    assert any((a != b).any() for a, b in zip(before, model.policy.parameters(), strict=True))
    assert [game["l"] for game in model.ep_info_buffer] == [10] * 6


def test_ppo_learns_cartpole_through_the_pool():
    with WorkerPool(EnvSpec(game="CartPole-v1"), 2) as pool:
        envs = retrorig.as_sb3(pool)
        model = PPO("MlpPolicy", envs, n_steps=256, learning_rate=2e-3, seed=0).learn(4000)
        assert evaluate_policy(model, envs, 4)[0] > 100


@pytest.mark.parametrize("limit", [2, 9])
def test_an_ending_has_its_last_frame_its_kind_and_the_unclipped_return(limit):
    with WorkerPool(
        EnvSpec(factory=Counter, max_episode_steps=limit, clip_rewards=True), 1
    ) as pool:
        envs, length = retrorig.as_sb3(pool), min(limit, 3)
        envs.reset()
        obs, reward, done, (info,) = [envs.step(np.array([1])) for _ in range(length)][-1]
    assert (obs.tolist(), reward[0], done[0]) == ([[0, 0]], 1, True)
    assert info["terminal_observation"].tolist() == [length, 1]
    assert (info["TimeLimit.truncated"], info["episode"]["r"]) == (limit == 2, 2 * length)


@pytest.mark.parametrize(
    ("extra", "module", "ours", "call"),
    [
        ("sb3", "stable_baselines3", "adapters.sb3", lambda: retrorig.as_sb3(None)),
        ("pettingzoo", "pettingzoo", "adapters.parallel", lambda: retrorig.make_parallel_env(0, 0)),
        ("ray", "ray", "rollout.cluster.collector", lambda: retrorig.train({}, ray="x")),
    ],
)
def test_a_missing_extra_gives_its_command(monkeypatch, extra, module, ours, call):
    for name in [module, *(name for name in sys.modules if name.startswith(f"{module}."))]:
        monkeypatch.setitem(sys.modules, name, None)
    monkeypatch.delitem(sys.modules, f"retrorig.{ours}", raising=False)
    with pytest.raises(InputError, match=rf"pip install 'retrorig\[{extra}\]'"):
        call()
