"""With no states named, a fighter trains on all its opponents."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from support import rows

import retrorig
from retrorig.config.matchmaking import MatchmakingConfig
from retrorig.matchmaking.curricula import Curriculum
from retrorig.matchmaking.tally import Tally
from retrorig.store.agent_file import AgentNotes
from retrorig.store.run import Run
from retrorig.tasks.matchups import describe_starts
from retrorig.tasks.opening import open_game

pytestmark = pytest.mark.usefixtures("roster", "empty_home")
HARDEST = {"level8", "vs-kaze@8", "vs-bruno@8"}


def curriculum():
    ladders = [[f"{name}{level}" for level in range(1, 5)] for name in "ab"]
    return Curriculum(ladders, Tally(20, None), MatchmakingConfig(), np.random.default_rng(0))


def test_each_match_up_finds_its_level_and_the_lost_one_is_played_most():
    matchmaker, played = curriculum(), []
    for _ in range(600):
        played.append(state := matchmaker.choose(0, 0))
        matchmaker.report(0, state, {"won": state < "b3", "return": 0})
    assert [state for state in played if state[0] == "a"][:5] == ["a1", "a2", "a3", "a4", "a4"]
    late = Counter(played[100:])
    assert set(late) == {"a4", "b2", "b3"} and 25 < late["a4"] < 75
    resumed = curriculum()
    resumed.load_state_dict(matchmaker.state_dict())
    assert [resumed.choose(0, 0) for _ in range(30)] == [matchmaker.choose(0, 0) for _ in range(30)]


@pytest.mark.parametrize(
    ("settings", "said", "matchmaker"),
    [
        ({}, "Kaze against Volta, Bruno, Kaze on the left at levels 1 to 8", "curriculum"),
        (
            {"side": "right"},
            "Kaze against Volta, Kaze, Bruno on the right at levels 1 to 8",
            "curriculum",
        ),
        (
            {"character": "Bruno", "opponent": "Volta", "difficulty": 3},
            "Bruno against Volta on the left at level 3",
            "auto",
        ),
        (
            {"opponent": "Bruno", "matchmaker": "ladder"},
            "Kaze against Bruno on the left at levels 1 to 8",
            "ladder",
        ),
        ({"states": "level2"}, "Kaze against Volta on the left at level 2", "auto"),
    ],
)
def test_what_a_run_leaves_open_is_every_opponent_and_level(settings, said, matchmaker):
    config = retrorig.preset(hardware="cpu", **settings)
    assert describe_starts(config, open_game(config.env)) == [said]
    assert config.matchmaking.matchmaker == matchmaker


@pytest.mark.parametrize("settings", [{"as_fight": False}, {"game": "Airstriker-Genesis"}])
def test_a_game_that_is_no_fight_keeps_its_default_state(settings):
    assert retrorig.preset(hardware="cpu", **settings).states == ()


def test_a_default_run_starts_easy_resumes_and_is_judged_at_the_hardest_level(cli):
    brief = {"workers": 2, "buffer_size": 400, "hidden_units": 8, "max_episode_steps": 5}
    retrorig.train(brief, steps=40, out="r")
    retrorig.resume("r", steps=120)
    assert {row["state"] for row in rows("r/episodes.jsonl")} == {"level1", "vs-kaze", "vs-bruno"}
    settings = Run.open("r").settings()
    assert (len(settings["states"]), set(settings["eval_states"])) == (24, HARDEST)
    assert set(retrorig.evaluate("r", episodes=1)["states"]) == HARDEST
    cli("export", "r", "--out", "a.safetensors")
    assert set(AgentNotes.read(Path("a.safetensors")).states) == HARDEST
    right = retrorig.evaluate("r", episodes=1, side="right")["states"]
    assert set(right) == {"right@8", "right-vs-kaze@8", "Kaze-vs-Bruno-right@8"}
    easy = retrorig.evaluate("r", episodes=1, difficulty=2)["states"]
    assert set(easy) == {name.replace("8", "2") for name in HARDEST}
