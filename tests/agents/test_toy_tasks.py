"""Tasks that one learner can solve and another cannot, through the real pool."""

import json

import numpy as np
import pytest
import torch
from stored import RUNS
from support import Corridor, CueRecall, DeepSea, Mashing, TwoChoices, pays_500, rows

import retrorig
from retrorig.agents.dqn.agent import QAgent
from retrorig.agents.dqn.explorer import QExplorer
from retrorig.agents.networks import make_network
from retrorig.store.checkpoint import load_checkpoint, save_checkpoint

TOY = {"workers": 4, "hidden_units": 32, "learning_starts": 100, "target_update_interval": 100}


def test_drqn_recalls_a_cue_where_dqn_guesses(cli):
    def train(algo):
        settings = {"steps": 4000, "epsilon_decay_steps": 1500, "train_freq": 8}
        config = retrorig.Config(
            factory=CueRecall, algo=algo, learning_rate=3e-3, **TOY, **settings
        )
        retrorig.train(config.replace(out=algo))
        flags = ("--trust-code", "--episodes", 100, "--epsilon", 0, "--workers", 1, "--json")
        printed = cli("eval", algo, *flags)
        return json.loads(printed)["mean_return"]

    assert train("dqn") == pytest.approx(0.5, abs=0.15)
    assert train("drqn") == 1
    policy, env, cues = retrorig.load_policy("drqn"), CueRecall(), set()
    for seed in range(8):
        obs, reward = env.reset(seed=seed)[0], 0
        for frame in range(7):
            obs, reward, *_ = env.step(policy.act(obs, reward, first=frame == 0))
        cues.add((env.cue, reward))
    assert cues == {(0, 1), (1, 1)}


def test_an_ensemble_with_priors_explores_deeply_where_epsilon_greedy_does_not():
    def outcome(name, **settings):
        config = retrorig.Config(factory=DeepSea, steps=12_000, target_return=0.8, n_step=1, **TOY)
        quick = {"train_freq": 4, "batch_size": 32, "lr": 3e-3, "target_update_interval": 36}
        done = retrorig.train(config.replace(out=name, **quick, **settings))
        return done.steps, np.mean(
            [game["return"] for game in rows(f"{name}/episodes.jsonl")[-20:]]
        )

    steps, found = outcome("ensemble", algo="ensemble", epsilon_start=0, epsilon_end=0)
    assert found >= 0.8
    greedy = {"steps": steps, "epsilon_decay_steps": steps // 2, "epsilon_end": 0.05}
    assert outcome("dqn", **greedy)[1] < 0.01


def test_held_actions_find_a_far_reward_and_then_give_way():
    def run(name, search):
        settings = {"epsilon_start": 1, "epsilon_end": 0.99, "learning_starts": 10**6}
        config = retrorig.Config(
            factory=Corridor, steps=6000, log_every_steps=200, **TOY | settings
        )
        retrorig.train(config.replace(out=name, search_for_reward=search))
        paid = sum(one["return"] for one in rows(f"{name}/episodes.jsonl"))
        return paid, [row["step"] for row in rows(f"{name}/metrics.jsonl") if row["epsilon"] == 1]

    paid, searching = run("held", search=True)
    assert paid >= 4
    assert searching[0] == 2000
    assert len(searching) < 15
    assert run("plain", search=False) == (0, [])


def test_a_search_also_finds_a_reward_that_only_quick_presses_earn():
    def paid(name, **settings):
        searching = {"search_for_reward": True, "epsilon_decay_steps": 1, "learning_starts": 10**6}
        config = retrorig.Config(factory=Mashing, steps=8000, **TOY | searching)
        retrorig.train(config.replace(out=name, **settings))
        return sum(one["return"] for one in rows(f"{name}/episodes.jsonl"))

    assert paid("mixed") >= 3
    assert paid("held", search_hold_steps=20) == 0


@pytest.mark.parametrize("averaged", [True, False])
def test_training_plays_with_the_averaged_weights_unless_told_not_to(averaged):
    shapes, config = {"features": (2,)}, retrorig.Config(network="mlp", play_averaged=averaged)
    network = make_network(shapes, 2, config.learner, 0, torch.device("cpu"))
    explorer = QExplorer(network, config, range(1), np.random.default_rng(0))
    agent = QAgent(explorer, config.replace(frame_stack=1), shapes, np.random.default_rng(0))
    assert (agent.policy.network is agent.eval_policy.network) == averaged
    assert (agent.policy.network is agent.learner.network) != averaged


def test_a_value_beyond_hand_set_bins_stops_the_run_and_one_within_them_does_not():
    settings = {"factory": TwoChoices, "wrappers": pays_500, "clip_rewards": False, "workers": 1}
    settings |= {"value_bins": 32, "steps": 40}
    with pytest.raises(retrorig.RetrorigError, match=r"from -100 to 100.*value_bins = 0"):
        retrorig.train(settings)
    assert retrorig.train(settings, squash_values=True).mean_return > 0


def test_a_run_of_an_earlier_release_goes_on_beyond_its_bins_and_says_so():
    settings = {"factory": TwoChoices, "wrappers": pays_500, "clip_rewards": False, "workers": 1}
    run = retrorig.train(settings, value_bins=32, steps=1)
    latest = run.path / "checkpoints/latest.safetensors"
    may_clamp = load_checkpoint(RUNS / "seaquest/checkpoints/latest.safetensors")["may_clamp"]
    save_checkpoint(latest, load_checkpoint(latest) | {"may_clamp": may_clamp})
    with pytest.warns(UserWarning, match="from -100 to 100"):
        assert retrorig.resume(run, steps=40, trust_code=True).steps == 40
