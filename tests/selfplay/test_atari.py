"""Two players in games that other people wrote."""

import json
from pathlib import Path

import numpy as np
import pytest
from support import CHECKOUT, rows

import retrorig
from retrorig import EnvSpec, make_parallel_env
from retrorig.store.config_file import read_config

BOXING, PONG = "Boxing-Atari2600", "Pong-Atari2600"


def bout(game, left, right, **settings):
    """Each side is a function of the step that gives an action's name."""
    env, total = make_parallel_env(EnvSpec(game=game, **settings), "Start.2P"), np.zeros(2)
    try:
        env.reset(seed=0)
        for step in range(5000):
            named = {"left": left(step), "right": right(step)}
            _, paid, *_, infos = env.step({s: env.action_names.index(n) for s, n in named.items()})
            total += list(paid.values())
            if not env.agents:
                return infos["left"], infos["right"], total
    finally:
        env.close()


def test_boxing_is_one_timed_round_that_either_side_can_win_or_both_draw():
    def still(_):
        return "N"

    def punching(first):
        return lambda step: first if step < 4 else ("F", "F+BUTTON")[step // 2 % 2]

    settings = {"frame_skip": 16, "zero_sum": True, "observation": "features"}
    left, right, _ = bout(BOXING, still, still, **settings)
    assert (left["result"]["winner"], right["result"]["finish"]) == ("draw", "time-out")
    assert left["result"]["steps"] * 16 == pytest.approx(119 * 60, abs=60)
    for winner, sides in enumerate([(punching("D"), still), (still, punching("U"))]):
        *infos, total = bout(BOXING, *sides, **settings)
        assert [info["result"]["won"] for info in infos] == [winner == 0, winner == 1]
        assert total[winner] == pytest.approx(-total[1 - winner])
        if not winner:
            assert (infos[0]["result"]["finish"], total[0]) == ("knock-out", pytest.approx(100))


@pytest.mark.parametrize("ways", [("UP", "DOWN"), ("DOWN", "UP")])
def test_each_side_of_pong_moves_its_own_paddle_and_serves(ways):
    left, right, _ = bout(
        PONG, *(lambda _, way=way: f"{way}+BUTTON" for way in ways), frame_skip=16
    )
    assert [left[paddle] > 200 for paddle in ("p1_pos", "p2_pos")] == [w == "DOWN" for w in ways]
    assert (left["agent_score"], right["agent_score"]) == (left["score2"], left["score1"])
    assert left["result"]["won"] == (left["score2"] == 21) != right["result"]["won"]


@pytest.mark.parametrize("game", [BOXING, PONG])
def test_self_play_trains_and_its_agents_are_rated(game, cli):
    brief = {"workers": 2, "buffer_size": 999, "max_episode_steps": 10, "snapshot_every_steps": 20}
    retrorig.train(game=game, self_play=True, steps=80, out="r", **brief)
    played = rows("r/episodes.jsonl")
    assert {row["side"] for row in played} == {"left", "right"}
    assert any(row.get("rival", "").startswith("snapshot") for row in played)
    assert {row["state"] for row in played} == {"Start", "Start.2P"}
    flags = "--snapshots 0 --episodes 1 --workers 1 --max-episode-steps 3 --json"
    ratings = json.loads(cli("league", "r", *flags.split()))["ratings"]
    assert set(ratings) == {"r", "random", "cpu-1"}


def test_boxings_profile_passes_the_doctor(cli):
    assert "ok      walking" in cli("doctor", BOXING)


def test_neither_side_of_pong_can_refuse_to_serve():
    left, _, _ = bout(PONG, lambda _: "UP", lambda _: "DOWN", frame_skip=16, max_episode_steps=999)
    assert left["result"]["ending"] == "terminated"


def test_a_stored_run_of_pong_still_chooses_when_to_serve():
    stored = (CHECKOUT / "tests/release/runs/pong/config.toml").read_text()
    Path("config.toml").write_text(stored.replace("as_fight = false", "as_fight = true"))
    kept = {"integration": read_config(Path("config.toml")).env.integration}
    left, _, _ = bout(
        PONG, lambda _: "UP", lambda _: "DOWN", frame_skip=16, max_episode_steps=300, **kept
    )
    assert left["score1"] + left["score2"] <= 1
