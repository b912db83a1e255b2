"""A game's name gives one task, through every door and on any hardware."""

import dataclasses
import itertools
import json
from functools import cache

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import STREET_FIGHTER, rows

import retrorig
from retrorig.config.env import TASK
from retrorig.config.profile import HARDWARE, SIZES
from retrorig.games.catalog import SHIPPED
from retrorig.tasks.facts import resolved

PLAYED = ("Dojo-Genesis", "Airstriker-Genesis", "Boxing-Atari2600", "Pong-Atari2600")
PLAYED += ("Breakout-Atari2600", "CartPole-v1")
PROFILED = sorted(path.parent.name for path in SHIPPED.glob("*/profile.toml"))
UNRELATED = {
    "algo": st.sampled_from(["dqn", "drqn", "ensemble", "nature-dqn"]),
    "size": st.integers(36, 60),
    "frame_stack": st.integers(1, 5),
    "grey": st.booleans(),
    "clip_rewards": st.booleans(),
    "episodic_life": st.booleans(),
    "max_pool": st.booleans(),
    "gamma": st.sampled_from([0.9, 0.999]),
    "steps": st.sampled_from([10, 10**8]),
}
LIMIT = {"max_episode_steps": 250}


def task_of(spec):
    return {name: value for name, value in spec.flat().items() if name in TASK}


@given(
    st.sampled_from([*PROFILED, "Seaquest-Atari2600"]),
    st.sampled_from(HARDWARE),
    st.fixed_dictionaries({}, optional=UNRELATED),
)
def test_no_hardware_and_no_unrelated_setting_changes_a_task(game, hardware, unrelated):
    trained = retrorig.preset(game=game, hardware=hardware, **unrelated).env
    assert task_of(trained) == task_of(resolved(retrorig.EnvSpec(game=game)))
    assert resolved(trained).flat() == trained.flat()


@pytest.mark.parametrize("game", [*PROFILED, "Seaquest-Atari2600"])
def test_hardware_changes_only_sizes_and_amounts(game):
    cpu, gpu = (retrorig.preset(game=game, hardware=kind).flat() for kind in HARDWARE)
    differing = {name for name in cpu if cpu[name] != gpu[name]}
    assert {"size", "hidden_units"} <= differing <= SIZES
    assert ("batch_size" in differing) == (game != "Pong-Atari2600")  # Its own is as large.


def test_street_fighter_keeps_what_was_found_out_about_it_on_a_gpu():
    found = retrorig.preset(game=STREET_FIGHTER, hardware="gpu").flat()
    wanted = {"layers": "silhouettes", "crop": (0, 40, 256, 160), "side_loss": 0.3}
    assert found | wanted | {"taken_weight": 2, "gamma": 0.94, "size": (80, 80)} == found


@pytest.mark.parametrize(
    "stated", [{"grey": False}, {"mirror": False}, {"as_fight": False}], ids=str
)
@pytest.mark.parametrize(
    ("game", "seen"), [(STREET_FIGHTER, "sprites"), ("Boxing-Atari2600", "all")]
)
def test_silhouettes_are_only_for_a_grey_picture_whose_left_figure_is_the_agent(game, seen, stated):
    assert retrorig.preset(game=game).env.layers == "silhouettes"
    assert retrorig.preset(game=game, **stated).env.layers == seen


@pytest.mark.parametrize("stated", [{}, {"dealt_weight": 3.0}, {"actions": ["LP", "F"]}], ids=str)
def test_a_fighter_is_a_fight_unless_that_is_turned_off(stated):
    spec = retrorig.EnvSpec(game="MortalKombatII-Genesis", **stated)
    assert resolved(spec).as_fight
    assert retrorig.preset(env=spec).env.as_fight
    for off in ({"as_fight": False}, {"raw": True}):
        assert not retrorig.preset(game=spec.game, **off).env.as_fight


class Script:
    """Plays the actions that a seed gives, whatever it sees."""

    def __init__(self, seed, count):
        self.actions = itertools.cycle(
            np.random.default_rng(seed).integers(count, size=97).tolist()
        )

    def __call__(self, obs=None):
        return next(self.actions)


def in_process(env, seed):
    with env:
        names, info = env.get_wrapper_attr("action_names"), env.reset(seed=seed)[1]
        script = Script(seed, len(names))
        while "result" not in info:
            *_, terminated, truncated, info = env.step(script())
            if (terminated or truncated) and "result" not in info:
                env.reset()  # Only a life was lost.
    return names, *(info["result"][key] for key in ("return", "ending", "steps"))


def on_a_pool(spec, seed):
    with retrorig.WorkerPool(spec, workers=1) as pool:
        script, info = Script(seed, len(pool.action_names)), {}
        pool.reset(seed)
        while "result" not in info:
            (info,) = pool.step([script()]).info
    return pool.action_names, *(info["result"][key] for key in ("return", "ending", "steps"))


@cache
def trained_spec(game, folder):
    done = retrorig.train(game=game, workers=1, steps=1, out=folder / game, **LIMIT)
    return retrorig.load_policy(done.path).spec


@pytest.mark.parametrize("game", PLAYED)
@settings(max_examples=2)
@given(seed=st.integers(1, 2**31 - 1), hardware=st.sampled_from(HARDWARE))
def test_every_door_gives_the_same_actions_return_and_ending(
    game, seed, hardware, tmp_path_factory
):
    spec = retrorig.EnvSpec(game=game, **LIMIT)
    wanted = in_process(retrorig.make_env(spec), seed)
    # As a keyword, Gymnasium would keep the limit for its own TimeLimit, which gives no result.
    entry = dataclasses.replace(gymnasium.spec("retrorig/Game-v0"), kwargs=LIMIT)
    assert in_process(gymnasium.make(entry, game=game), seed) == wanted
    assert on_a_pool(retrorig.preset(env=spec, hardware=hardware).env, seed) == wanted
    stored = trained_spec(game, tmp_path_factory.getbasetemp())
    assert in_process(retrorig.make_env(stored), seed) == wanted


def test_random_play_is_scored_on_the_task_that_is_trained(tmp_path_factory):
    trained_spec("Dojo-Genesis", folder := tmp_path_factory.getbasetemp())
    of_the_run = retrorig.evaluate(folder / "Dojo-Genesis", episodes=1, epsilon=1)
    alone = retrorig.evaluate("random", episodes=1, **LIMIT)
    for found in (of_the_run, alone):
        paid = (3 * found["damage_dealt"] - 2 * found["damage_taken"]) / 176
        assert found["mean_return"] == pytest.approx(paid)
        assert found["damage_taken"] > 0


def test_a_default_run_and_random_play_meet_the_same_opponents(roster, cli):
    brief = {"max_episode_steps": 2, "workers": 1}
    done = retrorig.train(steps=2, eval_every_steps=2, **brief)
    trained, random = (retrorig.evaluate(one, episodes=1, **brief) for one in (done, "random"))
    assert trained["states"].keys() == random["states"].keys() >= {"level8"}
    assert len(trained["states"]) == 3
    printed = cli("eval", "random", "--episodes", 1, "--max-episode-steps", 2, "--json")
    assert json.loads(printed)["states"].keys() == trained["states"].keys()
    in_training, afterwards = rows(done.path / "evaluations.jsonl")
    assert in_training["states"].keys() == trained["states"].keys()
    assert afterwards["as_trained"]
