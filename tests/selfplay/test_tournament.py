import json
import shutil
from pathlib import Path

import pytest

import retrorig
from retrorig import Config

TINY = {"workers": 1, "buffer_size": 400, "hidden_units": 16, "record_best": False}
BRIEF = ("--max-episode-steps", 2, "--workers", 1, "--episodes", 2)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    league = {"self_play": True, "snapshot_every_steps": 10}
    retrorig.train(Config(steps=40, out=str(folder / "self"), **league, **TINY))
    retrorig.train(Config(steps=2, algo="drqn", size=42, out=str(folder / "<b>cpu"), **TINY))
    return folder


@pytest.fixture(autouse=True)
def _runs(trained, tmp_path):
    shutil.copytree(trained, tmp_path, dirs_exist_ok=True)


def test_everybody_meets_on_both_sides_in_whatever_order_the_runs_are_named(cli):
    flags = (*BRIEF, "--snapshots", 2, "--levels", 1, 8, "--json")
    table = json.loads(cli("league", "self", "<b>cpu", *flags))
    agents = ["self", "self@10", "self@30", "<b>cpu", "random"]
    assert set(table["ratings"]) == {*agents, "cpu-1", "cpu-8"} == set(table["intervals"])
    games = {
        (p["player"], p["rival"]): p["wins"] + p["draws"] + p["losses"] for p in table["pairings"]
    }
    expected = {(a, b): 1 for a in agents for b in agents if a != b}
    assert games == expected | {(a, cpu): 2 for a in agents for cpu in ("cpu-1", "cpu-8")}
    assert json.loads(cli("league", "<b>cpu", "random", "self", "./self", *flags)) == table
    page = Path("self/report.html").read_text()
    assert all(text in page for text in ("Win matrix", "Ratings over time", "&lt;b&gt;cpu"))


def test_real_rounds_are_rated_by_who_won_and_their_replays_verify(cli):
    flags = ("--episodes", 2, "--episode", "round", "--workers", 2, "--levels", 8, "--record")
    table = json.loads(cli("league", "<b>cpu", *flags, "--json"))
    assert table["ratings"]["cpu-8"] > 0 == table["ratings"]["random"]
    assert len(table["replays"]) == 6
    (pairing,) = (p for p in table["pairings"] if (p["player"], p["rival"]) == ("random", "<b>cpu"))
    replay = "<b>cpu/replays/league/random-v-<b>cpu.bk2"
    end = json.loads(cli("replay", "verify", replay, "--json"))["variables"]
    assert pairing["wins"] == (end["health"] > end["enemy_health"])
    assert pairing["losses"] == (end["health"] < end["enemy_health"])


def test_eval_plays_head_to_head(cli):
    snapshot = "self/checkpoints/snapshot-000000020.safetensors"
    summary = json.loads(cli("eval", "<b>cpu", "--against", snapshot, "random", *BRIEF, "--json"))
    assert list(summary["states"]) == ["versus v self@20", "versus v random"]
    assert "two human" in cli("eval", "self", "--against", "random", "--states", "level1", status=2)


def test_agents_that_cannot_share_a_fight_are_named(cli):
    retrorig.train(Config(steps=2, frame_skip=4, out="quick", **TINY))
    assert "differ in frame_skip" in cli("league", "self", "quick", status=2)
    assert "differ in frame_skip" in cli("eval", "self", "--against", "quick", status=2)
    assert "at least one run" in cli("league", "random", status=2)
    assert "no difficulty 9" in cli("league", "self", "--levels", 9, status=2)
