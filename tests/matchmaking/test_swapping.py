"""Changing who plays what in real runs on Dojo."""

import json
import time
from pathlib import Path

import pytest
from support import (
    DOJO,
    LEVEL1,
    LevelInResult,
    Spy,
    in_background,
    payload_of,
    ram_byte,
    rows,
    with_ram,
)

import retrorig
from retrorig import Config, EnvSpec, InputError, WorkerPool
from retrorig.tasks.opening import open_game
from retrorig.training.starts import with_named_states

SHORT = {"workers": 2, "max_episode_steps": 5, "noop_max_frames": 0}


def level(info):
    return ram_byte(info["ram"], 0x97B3) + 1


@pytest.mark.parametrize("now", [False, True])
def test_a_swap_shows_in_that_workers_ram_at_the_stated_moment(now):
    with WorkerPool(EnvSpec(wrappers=[Spy], max_episode_steps=4), 2, ["level2"]) as pool:
        pool.reset()
        pids = [info["pid"] for info in pool.step([0, 0]).info]
        pool.set_state(1, "level7", now=now)
        infos = [pool.step([0, 0]).info for _ in range(7)]
    before = 1 if now else 3
    assert [level(info[1]) for info in infos] == [2] * before + [7] * (7 - before)
    assert {level(info[0]) for info in infos} == {2}
    assert all(one["state"] == f"level{level(one)}" for info in infos for one in info)
    assert infos[before - 1][1]["result"]["ending"] == ("cut" if now else "step_limit")
    assert [info["pid"] for info in infos[-1]] == pids


def test_a_users_matchmaker_is_followed_one_game_later_and_credited_truly():
    class Rising(retrorig.Matchmaker):
        def __init__(self):
            self.heard = []

        def choose(self, worker, step):
            return f"level{1 + step // 10 if worker else 8}"

        def report(self, worker, state, result):
            self.heard.append((state, result["level"]))

    config = Config(states="level*", wrappers=[LevelInResult], steps=50, out="r", **SHORT)
    retrorig.train(config, matchmaker=(rising := Rising()))
    games = rows("r/episodes.jsonl")
    assert [game["level"] for game in games if game["worker"]] == [1, 1, 2, 3, 4]
    assert rising.heard == [(f"level{game['level']}", game["level"]) for game in games]
    assert [game["state"] for game in games] == [state for state, _ in rising.heard]


def test_a_matchmaker_that_names_an_unknown_state_is_refused():
    class Wrong(retrorig.Matchmaker):
        def choose(self, worker, step):
            return "level9"

    with pytest.raises(InputError, match=r"'level9'.*Did you mean level"):
        retrorig.train(Config(states="level*"), matchmaker=Wrong())


def test_stages_turn_at_the_first_game_after_their_step_and_the_config_repeats_them(cli):
    stages = ["0:level1", "14:level1@7..8"]
    retrorig.train(Config(stages=stages, steps=40, out="r", **SHORT))
    cli("train", "r/config.toml", "--out", "again")
    for run in ("r", "again"):
        played = [game["state"] for game in rows(f"{run}/episodes.jsonl")]
        assert played == ["level1"] * 4 + ["level1@7", "level1@8"] * 2


def test_a_set_larger_than_the_pool_is_all_played_with_its_weights():
    states = {"states": ["level[123]", "right"], "weights": [1, 0]}
    retrorig.train(Config(steps=200, out="r", **states, **SHORT))
    assert {game["state"] for game in rows("r/episodes.jsonl")} == {"level1", "level2", "level3"}


@pytest.mark.parametrize(
    ("states", "kind"),
    [
        (["level1", "level8"], "fixed"),
        (["level1@1..2"], "ladder"),
        (["level1", "level2", "level3"], "ladder"),
        (["vs-*"], "weighted"),
        (["vs-kaze", "vs-bruno@2", "level3"], "weighted"),
    ],
)
def test_auto_deals_a_written_list_and_climbs_only_rising_difficulties(states, kind):
    config = Config(states=states, workers=2)
    assert with_named_states(config, open_game(config.env))[0].matchmaking.matchmaker == kind


def wait_for_game(worker, state):
    seen = len(rows("r/episodes.jsonl"))
    for _ in range(600):
        if any(
            (g["worker"], g["state"]) == (worker, state) for g in rows("r/episodes.jsonl")[seen:]
        ):
            return True
        time.sleep(0.05)
    return False


def test_assign_pins_and_releases_a_worker_and_a_bad_request_changes_nothing(cli):
    Path("my hard.state").write_bytes(with_ram(payload_of(DOJO / "level1.state"), 0x97B3, [7]))
    Path("foreign.state").write_bytes(LEVEL1)
    Path("hangs.state").write_bytes(payload_of(DOJO / "right.state")[:70_000].ljust(1036288, b"\0"))
    with in_background(retrorig.train, out="r", **SHORT):
        for worker, state, cause in (
            (2, "level3", "no worker 2"),
            (0, "level9", "no state 'level9'"),
            (0, "foreign.state", "signature"),
            (0, "hangs.state", "hangs"),
        ):
            assert cause in cli("assign", "r", "--worker", worker, "--state", state, status=2)
        assert "pinned to my hard" in cli("assign", "r", "--worker", 1, "--state", "my hard.state")
        assert wait_for_game(1, "my hard")
        answer = json.loads(cli("assign", "r", "--worker", 1, "--release", "--now", "--json"))
        assert (answer["state"], answer["pinned"]) == ("level1", False)
        assert wait_for_game(1, "level1")
    assert {game["state"] for game in rows("r/episodes.jsonl") if not game["worker"]} == {"level1"}
    assert [event["event"] for event in rows("r/events.jsonl")] == ["setup", "pin", "release"]
    assert Path("r/states/my hard.state").is_file()
    assert "not training now" in cli("assign", "r", "--worker", 0, "--release", status=2)


def test_assign_changes_the_difficulty_or_opponent_of_several_workers_and_lists_them(cli):
    def upcoming(*arguments):
        cli("assign", "r", *arguments)
        return [row["upcoming"] for row in json.loads(cli("assign", "r", "--list", "--json"))]

    Path("mine.state").write_bytes(with_ram(payload_of(DOJO / "level1.state"), 0xF000, [7]))
    with in_background(retrorig.train, out="r", states=["level1", "mine.state"], **SHORT):
        assert upcoming("--worker", "all", "--difficulty", 8) == ["level8", "mine@8"]
        assert upcoming("--worker", 1, "--difficulty", 3) == ["level8", "mine@3"]
        assert upcoming("--worker", "0,1", "--opponent", "bruno") == ["vs-bruno@8", "vs-bruno@3"]
        for cause, *arguments in (
            ("no worker 2", "--worker", "0..2", "--release"),
            ("no difficulty 9", "--worker", 0, "--difficulty", 9),
            ("no character", "--worker", 0, "--opponent", "Ryu"),
            ("which workers", "--difficulty", 2),
            ("or else --release", "--worker", 0),
        ):
            assert cause in cli("assign", "r", *arguments, status=2)
        assert cli("assign", "r").count("yes") == 2
        assert upcoming("--worker", "all", "--release") == ["level1", "mine"]
