import json
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path

import av
import numpy as np
import pytest
from support import CHECKOUT, rows

import retrorig
from retrorig import Config, EnvSpec, WorkerError, WorkerPool
from retrorig.envs.build import build
from retrorig.envs.recording import RecordRequest
from retrorig.games.catalog import store
from retrorig.records import rank
from retrorig.replays.bk2 import read_replay
from retrorig.tasks.opening import open_game


def stock_playback(*paths):
    script, folders = Path(__file__).with_name("stock_playback.py"), f"{store()}:{CHECKOUT}/states"
    printed = subprocess.check_output([sys.executable, script, folders, *paths])
    return [json.loads(line) for line in printed.splitlines()]


@pytest.mark.parametrize(
    ("settings", "state", "players"),
    [
        ({"game": "Airstriker-Genesis", "actions": ["A+B+C", "LEFT+B", "RIGHT"]}, None, 1),
        ({"game": "Boxing-Atari2600", "sticky_probability": 0.2}, None, 1),
        ({"macros": ["LP+MP+HP*5"]}, "before-fight@8", 1),
        ({}, "right", 2),
        ({"macros": ["LK+MK+HK"]}, "versus", 2),
    ],
    ids=["airstriker", "boxing", "dojo", "dojo right", "dojo two players"],
)
def test_stock_stable_retro_plays_a_recording_to_the_same_ram_on_every_frame(
    settings, state, players
):
    game = open_game(EnvSpec(max_episode_steps=90, **settings))
    seen, rng, games = [], np.random.default_rng(0), []

    def note():
        seen.append(zlib.crc32(built.base_env.backend.emulator.ram()))

    built = build(game.build_spec, game.states.get(state), note)
    with built as env:
        for number in range(2):  # The second starts in an emulator that has a history.
            seen.clear()
            info = env.reset(seed=number)[1]
            built.recorder.request = RecordRequest(Path("out"), number)
            while "result" not in info:
                pair = rng.integers(env.action_space.n, size=2)
                info = env.step(pair if state == "versus" else pair[0])[4]
            games.append((info["result"]["replay"], list(seen)))
    paths, checksums = zip(*games, strict=True)
    assert stock_playback(*paths) == [{"players": players, "checksums": c} for c in checksums]


def test_closing_keeps_the_games_under_way_and_a_rerun_overwrites_nothing(cli):
    kept = {}
    for _ in range(2):
        with WorkerPool(EnvSpec(max_episode_steps=4), 2, record="out") as pool:
            pool.reset()
            for _ in range(6):
                pool.step([1, 22])
        assert all(path.read_bytes() == data for path, data in kept.items())
        kept = {path: path.read_bytes() for path in Path("out").iterdir()}
    assert len(kept) == 8
    assert sum("unfinished" in path.name for path in kept) == 4
    assert len(stock_playback(*kept)) == 8
    assert "plays as recorded" in cli("replay", "verify", "out/level1-000003-unfinished-2.bk2")


def test_an_interrupt_in_mid_step_or_a_workers_fault_keeps_the_games_too(monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    with WorkerPool(EnvSpec(), 2, record="a") as pool:
        pool.reset()
        monkeypatch.setattr(pool._handles[0].process, "receive", interrupt)
        with pytest.raises(KeyboardInterrupt):
            pool.step([1, 1])
    with WorkerPool(EnvSpec(wrappers=["support:Fault"]), 2, record="b", max_failures=0) as pool:
        pool.reset()
        pool.step([0, 0])
        with pytest.raises(WorkerError):
            pool.step([1, 0])
    assert [len(list(Path(folder).glob("*.bk2"))) for folder in "ab"] == [2, 2]


def test_training_keeps_every_nth_game_and_each_record_and_the_report_shows_the_best(cli, reports):
    settings = {"states": ["level1", "level8"], "max_episode_steps": 25, "record_every": 5}
    retrorig.train(Config(workers=2, steps=500, out="r", **settings))
    games, best = rows("r/episodes.jsonl"), {}
    for number, game in enumerate(games):
        record = rank(game) > best.get(game["state"], ())
        best[game["state"]] = max(rank(game), best.get(game["state"], ()))
        assert ("replay" in game) == (record or number % 5 == 0)
        if "replay" in game:
            notes = read_replay(Path("r", game["replay"])).notes
            assert (notes["result"]["return"], notes["state"]) == (game["return"], game["state"])
            assert len(notes["decisions"]) == 25
    assert not all("replay" in game for game in games)
    assert Path("r/report.html").read_text().count("data:video/mp4") == 2

    summary = json.loads(cli("eval", "r", "--episodes", 2, "--workers", 1, "--record", "--json"))
    returns = [read_replay(Path(path)).notes["result"]["return"] for path in summary["replays"]]
    assert (len(returns), np.mean(returns)) == (4, pytest.approx(summary["mean_return"]))


@pytest.mark.parametrize(("game", "width"), [("CartPole-v1", 600), ("ALE/Pong-v5", 160)])
def test_other_environments_record_straight_to_mp4(cli, game, width):
    command = ("eval", "random", "--game", game, "--max-episode-steps", 8, "--episodes", 1)
    (path,) = json.loads(cli(*command, "--record", "--json"))["replays"]
    with av.open(path) as video:
        frames = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
    assert (len(frames), frames[0].shape[1]) == (9, width)
    assert frames[0].std() > 5
    assert [file.name for file in Path("replays").iterdir()] == [Path(path).name]


def test_a_replay_of_a_game_of_ones_own_holds_no_path_and_plays_here(integration, cli, monkeypatch):
    with WorkerPool(EnvSpec(game=integration, max_episode_steps=3), 1, record="kept") as pool:
        pool.reset()
        path = [pool.step([0]) for _ in range(3)][-1].info[0]["result"]["replay"]
    with zipfile.ZipFile(path) as replay:
        assert b"/" not in replay.read("retrorig.json") + replay.read("Header.txt")
    assert "plays as recorded" in cli("replay", "verify", path)
    monkeypatch.setenv("RETRORIG_HOME", "somebody-else")
    assert "--game" in cli("replay", "verify", path, status=2)
    assert "plays as recorded" in cli("replay", "verify", path, "--game", integration)
