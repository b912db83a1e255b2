import csv
import json
import shutil
from pathlib import Path

import pytest
from support import DOJO

import retrorig
from retrorig import EnvSpec, make_env


def test_move_counts_agree_with_a_scripted_fight():
    """A fireball that lands while the agent jabs at the air; a walk; and then two hard punches."""
    script = [
        "special1",
        *["N"] * 6,
        "LP",
        *["N"] * 14,
        *["F"] * 14,
        *["HP", *["N"] * 7, *"FFFF"] * 2,
    ]
    spec = EnvSpec(noop_max_frames=0, max_episode_steps=len(script))
    with make_env(spec, "versus") as env:
        names, health = env.unwrapped.action_names, [env.reset(seed=0)[1]["opponent_health"]]
        health += [env.step(names.index(name))[-1]["opponent_health"] for name in script]
    fireball, punches = health[0] - health[22], health[22] - health[-1]
    moves = iter(script)
    found = retrorig.evaluate(lambda _: names.index(next(moves)), spec, states="versus", episodes=1)
    table = {
        n: (m["used"], m["landed"], m["dealt"]) for n, m in found["behaviour"]["moves"].items()
    }
    assert fireball > 0 < punches
    assert (table["fireball"], table["LP"], table["HP"]) == (
        (1, 1, fireball),
        (1, 0, 0),
        (2, 2, punches),
    )
    assert sum(band["share"] for band in found["behaviour"]["distances"]) == pytest.approx(1)
    assert found["behaviour"]["lives_on"] is None


def test_one_repeated_move_is_flagged_and_wins_are_split():
    spec = EnvSpec(actions=["special1"], max_episode_steps=60)
    found = retrorig.evaluate("random", spec, states=["level1", "level3"], episodes=1)["behaviour"]
    assert found["lives_on"] == "fireball"
    assert list(found["wins"]["difficulty"]) == ["1", "3"]
    assert found["wins"]["side"] == {"left": {"episodes": 2, "won": 0}}


def test_a_name_stays_text_in_a_csv_file(cli):
    shutil.copy(DOJO / "level1.state", "=1+1, é.state")
    flags = ("--episodes", 1, "--max-episode-steps", 5, "--csv", "e.csv", "--json")
    found = json.loads(cli("eval", "random", "--states", "=1+1, é.state", *flags))
    (row,) = csv.DictReader(Path("e.csv").read_text().splitlines())
    assert (row["state"], float(row["mean_return"])) == ("'=1+1, é", found["mean_return"])
