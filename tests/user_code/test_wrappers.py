import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import styles
from gymnasium import spaces
from support import Counter, rows

import retrorig
from retrorig import EnvSpec, InputError, WorkerPool, make_env

AIRSTRIKER = partial(EnvSpec, game="Airstriker-Genesis")
TINY = {"hidden_units": 16, "batch_size": 4, "learning_starts": 40, "buffer_size": 400}


def test_episodes_and_returns_are_the_outermost_wrappers_beside_the_games(cli, reports):
    wrappers = ["styles:fifty_steps", "styles:OnePerStep", "styles:ButtonCombos"]
    settings = {"steps": 200, "workers": 2, "eval_every_steps": 200, "eval_episodes": 1, **TINY}
    retrorig.train(game="Airstriker-Genesis", wrappers=wrappers, out="r", **settings)
    episodes = rows("r/episodes.jsonl")
    assert [(row["steps"], row["trained_return"]) for row in episodes] == [(50, 50)] * 4
    assert all(row["return"] % 20 == 0 for row in episodes)
    assert rows("r/metrics.jsonl")[-1]["mean_trained_return"] == 50
    assert rows("r/evaluations.jsonl")[-1]["mean_trained_return"] == 50
    assert "trained on" in Path("r/report.html").read_text()
    assert "--trust-code" in cli("eval", "r", status=2)
    assert "trained on" in cli("eval", "r", "--episodes", 1, "--trust-code")


@pytest.mark.parametrize(
    ("flags", "steps", "trained"),
    [
        ("--wrappers styles:fifty_steps", 50, None),
        ("--wrappers styles:OnePerStep --max-episode-steps 60", 60, 60),
        ("--wrappers styles:NeverEnds styles:Restarts --max-episode-steps 30", 30, None),
    ],
)
def test_an_evaluation_ends(cli, flags, steps, trained):
    game = "--game Airstriker-Genesis --episodes 2 --workers 1 --json"
    figures = json.loads(cli("eval", "random", *game.split(), *flags.split()))
    assert (figures["episodes"], figures["mean_steps"]) == (2, steps)
    assert trained in (None, figures["mean_trained_return"])


@pytest.mark.parametrize("actions", [styles.ThreeActions, styles.ButtonCombos])
def test_a_pools_spaces_are_the_outermost_wrappers(actions):
    spec = AIRSTRIKER(wrappers=[actions, styles.ReadsRam, styles.FloatPixels])
    with WorkerPool(spec, 1) as pool, make_env(spec) as env:
        assert pool.action_space == env.action_space == spaces.Discrete(3)
        obs = pool.reset(seed=0)
        assert (obs.shape, obs.dtype) == ((1, 4, 84, 84), np.float32)
        assert obs[0] in pool.observation_space
        assert 0 < obs.max() <= 1
        env.reset(seed=0)
        for action in (0, 1, 2):
            step, (obs, *_, info) = pool.step([action]), env.step(action)
            assert np.array_equal(step.obs[0], obs)
            assert step.info[0]["first_byte"] == info["first_byte"] == env.unwrapped.get_ram()[0]
        with pytest.raises(InputError, match="action"):
            pool.step([3])


def test_a_wrapper_that_wants_a_pad_gets_one_under_our_own_frame_skip():
    from stable_retro.examples.discretizer import Discretizer

    def screens(spec):
        with make_env(spec) as env:
            env.reset(seed=0)
            return [env.step(int(step % 7 > 2))[0] for step in range(30)][-1]

    theirs = AIRSTRIKER(wrappers=[partial(Discretizer, combos=[["LEFT"], ["B"]])])
    assert np.array_equal(screens(theirs), screens(AIRSTRIKER(actions=["LEFT", "B"])))


@pytest.mark.parametrize(
    ("wrapper", "cause"),
    [
        ("styles:OldStep", r"styles\.py, line.*not the old Gym.*terminated, truncated"),
        ("styles:OldReset", r"not the old Gym.*\(obs, info\)"),
        ("old:Wrapper", "No module named 'gym'.*not the old Gym"),
        ("styles:Waits", "a loop in it"),
        ("styles:points", "called with the environment alone"),
        ("styles:Absent", "Cannot import styles:Absent"),
    ],
)
def test_a_faulty_wrapper_is_named_before_anything_is_written(wrapper, cause):
    Path("old.py").write_text("import gym")
    with pytest.raises(InputError, match=cause):
        retrorig.train(factory=Counter, wrappers=wrapper, workers=1, out="r")
    assert not Path("r").exists()


def test_training_on_whole_pads_is_refused_with_the_fix():
    with pytest.raises(InputError, match="Discrete"):
        retrorig.train(game="Airstriker-Genesis", raw=True, workers=1, out="r")


def test_a_replay_keeps_a_wrappers_writes_and_frames_or_says_why_not(cli):
    spec = AIRSTRIKER(wrappers=[styles.Meddles], max_episode_steps=90)
    kept = retrorig.evaluate("random", spec, episodes=1, record=True)["replays"][0]
    verified = json.loads(cli("replay", "verify", kept, "--json"))
    assert verified["frames"] > 90 * 5
    assert verified["variables"]["lives"] > 3
    assert "wrote RAM" in cli("replay", "info", kept)
    spec = spec.replace(wrappers=[styles.Restarts])
    part = retrorig.evaluate("random", spec, episodes=1, record=True)["replays"][0]
    assert "longest" in cli("replay", "verify", part)
