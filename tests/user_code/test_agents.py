"""`retrorig.evaluate`, and the examples."""

import json
import re
from pathlib import Path

import av
import numpy as np
import pytest
from support import CHECKOUT, PAGES

import retrorig
from retrorig import EnvSpec, InputError

BRIEF = {"episodes": 2, "max_episode_steps": 30, "workers": 1}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("agents") / "mine"
    return retrorig.train(steps=2, workers=1, hidden_units=8, buffer_size=400, out=str(out))


def test_a_run_its_policy_and_a_function_give_what_the_command_prints(run, cli):
    flags = "--episodes 2 --max-episode-steps 30 --workers 1 --epsilon 0 --json"
    printed = json.loads(cli("eval", run.path, *flags.split()))
    policy = retrorig.load_policy(run)
    assert retrorig.evaluate(run, epsilon=0, **BRIEF) == printed
    assert retrorig.evaluate(policy, epsilon=0, **BRIEF) == printed
    assert retrorig.evaluate(lambda obs: policy(obs), policy.spec, **BRIEF) == printed


def test_a_function_plays_either_side_of_a_match_up(run):
    def charge(obs):
        charge.steps += 1
        return names.index("F" if charge.steps % 4 else "HP")

    charge.steps, spec = 0, retrorig.load_policy(run).spec.replace(episode="round")
    with retrorig.WorkerPool(spec, 1) as pool:
        names = pool.action_names
    won = retrorig.evaluate(charge, spec, against=lambda obs: 0, episodes=1)
    assert (list(won["states"]), won["win_rate"]) == (["versus v lambda"], 1)
    lost = retrorig.evaluate(run, against=charge, episode="round", episodes=1)
    assert lost["states"]["versus v charge"]["damage_taken"] > 0


@pytest.mark.parametrize(
    ("agent", "arguments", "cause"),
    [
        (3, {}, "is no agent"),
        (lambda obs: 99, {}, r"no action 99.*Discrete\(25\)"),
        ("random", {"spec": "Dojo"}, "spec should be"),
        (lambda obs: 0, {"checkpoint": "best"}, "has its own"),
        ("random", {"checkpoint": "best"}, "Only a run has checkpoints"),
        ("random", {"episode_count": 3}, "episode"),
    ],
)
def test_what_cannot_be_evaluated_is_refused(agent, arguments, cause):
    with pytest.raises(InputError, match=cause):
        retrorig.evaluate(agent, **BRIEF | arguments)


def test_a_model_plays_its_pools_game_and_no_other():
    from stable_baselines3 import A2C

    with retrorig.WorkerPool(EnvSpec(observation="features"), 1, states=["level3"]) as pool:
        model = A2C("MlpPolicy", retrorig.as_sb3(pool))
    assert list(retrorig.evaluate(model, **BRIEF)["states"]) == ["level3"]
    with pytest.raises(InputError, match="that it was trained with"):
        retrorig.evaluate(model, observation="pixels", **BRIEF)


def test_a_model_sees_what_its_vec_normalize_gave_it_in_training(monkeypatch):
    from stable_baselines3 import A2C
    from stable_baselines3.common.vec_env import VecNormalize

    with retrorig.WorkerPool(EnvSpec(observation="features"), 1) as pool:
        env = VecNormalize(retrorig.as_sb3(pool))
        model = A2C("MlpPolicy", env)
    env.obs_rms.mean[:] = -1000  # So every feature is clipped to 10.
    seen, predict = [], model.predict
    monkeypatch.setattr(model, "predict", lambda obs, **rest: seen.append(obs) or predict(obs))
    retrorig.evaluate(model, **BRIEF)
    assert np.unique(seen).tolist() == [10]
    assert (env.obs_rms.mean == -1000).all()


def test_a_loaded_policy_takes_no_other_checkpoint(run):
    with pytest.raises(InputError, match="give the checkpoint to load_policy"):
        retrorig.evaluate(retrorig.load_policy(run, "best"), checkpoint="latest")


def test_a_policy_takes_bytes_in_any_type_and_refuses_them_scaled(run):
    policy = retrorig.load_policy(run)
    shape = policy.agent.policy.network.shapes["pixels"]
    obs = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    expected = policy.act(obs), policy.last_value
    for same in (obs.astype(np.float32), obs.tolist()):
        assert (policy.act(same), policy.last_value) == expected
    for scaled in (obs / 255, obs / 127.5 - 1, (obs > 99) * 1.0, obs.astype(int) * 2):
        with pytest.raises(InputError, match="whole numbers from 0 to 255"):
            policy.act(scaled)


def test_what_train_returns_stands_for_its_run(run):
    settings = {"workers": 1, "buffer_size": 400, "max_episode_steps": 3}
    tuned = retrorig.train(settings, init_from=run, against=run, steps=3)
    assert retrorig.load_policy(retrorig.resume(tuned, steps=5)).agent.steps == 5


@pytest.mark.parametrize("path", sorted(CHECKOUT.glob("examples/*.py")), ids=lambda path: path.name)
def test_an_example_is_short_linked_and_runs(path, capsys):
    source = path.read_text()
    assert source.count("\n") < 40
    assert f"(../examples/{path.name})" in PAGES["your-code.md"].read_text()
    brief = source.replace("steps=20_000", "steps=8, workers=1, buffer_size=400")
    brief = brief.replace("20_000", "8").replace("n_steps=128", "n_steps=16")
    brief = brief.replace("episodes=4", "episodes=1, max_episode_steps=20")
    exec(brief, {"__name__": "__main__"})
    assert re.search(r": -?\d", capsys.readouterr().out)
    if "video" in source:
        with av.open(next(Path("films").glob("*.mp4"))) as video:
            assert len(list(video.decode(video=0))) > 20 * 6
