import json
import os
import pty
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from support import LEVEL1

QUICK = ("--steps", 100, "--learning-starts", 20, "--workers", 1)


def test_a_moved_run_evaluates_without_its_original_state(cli):
    Path("[b]mine.state").write_bytes(LEVEL1)
    Path("c.toml").write_text('game = "airstriker-genesis"\nstates = "[b]mine.state"')
    printed = cli("train", "c.toml", *QUICK, "--max-episode-steps", 30, "--out", "a")
    assert "step 100" in printed
    assert "\x1b" not in printed
    Path("[b]mine.state").unlink()
    shutil.move("a", "b c")
    summary = json.loads(cli("eval", "b c", "--episodes", 3, "--epsilon", 0.5, "--json"))
    assert summary["episodes"] == summary["states"]["[b]mine"]["episodes"] == 3
    assert "[b]mine" in cli("eval", "b c", "--episodes", 1, "--checkpoint", "best")
    assert "It has: best, latest" in cli("eval", "b c", "--checkpoint", "x", status=2)
    assert "trained on" in cli("eval", "b c", "--size", 60, status=2)
    Path("b c/checkpoints/latest.safetensors").write_bytes(b"torn")
    assert "damaged" in cli("eval", "b c", status=2)


def test_random_evaluation_does_not_depend_on_the_workers(cli):
    command = ("eval", "random", "--game", "CartPole-v1", "--episodes", 7, "--json")
    one, three = (json.loads(cli(*command, "--workers", count)) for count in (1, 3))
    assert one == three
    assert 10 < one["mean_return"] < 50


def test_all_faults_come_at_once_and_nothing_is_written(cli):
    printed = cli("train", "--stpes", 5, "--gamma", 2, "--algo", "dqm", status=2)
    for expected in ("Did you mean --steps", "gamma = '2'", "Did you mean dqn"):
        assert expected in printed
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train --game CartPole-v1 --workers 1 --buffer-size 1e12", "GB is free"),
        ("train --game CartPole-v1 --workers 1 --network nature", "Use mlp"),
        ("train --game CartPole-v1 --states a", "Only Retro games"),
        ("train --game CartPol-v1", "Did you mean CartPole-v1"),
        ("train --game Airstriker-Genesis --actions LEFT JUMP", "JUMP"),
        ("train --factory nowhere:make --workers 1", "Cannot import nowhere:make"),
        ("train --game SonicTheHedgehog-Genesis", "retrorig roms import"),
        ("train missing.toml", "missing.toml"),
        ("eval nowhere", "not a run"),
        ("eval random --episodes 0", "1 or more"),
        ("eval random --episods 3", "Did you mean --episodes"),
        ("roms import nowhere", "No such file"),
    ],
)
def test_bad_input_names_the_cause(cli, arguments, cause):
    assert cause in cli(*arguments.split(), status=2)
    assert not list(Path().iterdir())


def test_train_never_overwrites(cli):
    Path("old").mkdir()
    Path("old/notes").touch()
    assert "never overwrites" in cli("train", "--out", "old", status=2)


def test_a_runs_code_is_imported_only_when_trusted(cli):
    cli("train", "--factory", "support:Counter", *QUICK, "--out", "r")
    assert "--trust-code" in cli("eval", "r", status=2)
    assert json.loads(cli("eval", "r", "--trust-code", "--json"))["mean_return"] == 6


def test_atari_roms_become_ready(cli, empty_home):
    assert "Pong" not in cli("games")
    assert "KungFuMaster-Atari2600, which needs" in cli("roms", "import", "--atari")
    ready = [row["game"] for row in json.loads(cli("games", "--json"))["games"]]
    assert {"Pong-Atari2600", "Airstriker-Genesis"} < set(ready)


def test_train_without_arguments_draws_on_a_terminal_and_stops_at_ctrl_c():
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [sys.executable, "-m", "retrorig", "train"],
        stdout=theirs,
        stderr=subprocess.PIPE,
        process_group=0,
        env=os.environ | {"TERM": "xterm"},
    ) as trainer:
        os.close(theirs)
        screen = b""
        while b"steps/s" not in screen:
            screen += os.read(ours, 4096)
        assert not psutil.Process(trainer.pid).net_connections("inet")
        os.killpg(trainer.pid, signal.SIGINT)
        assert (trainer.stderr.read(), trainer.wait()) == (b"", 130)
    os.close(ours)
    assert b"\x1b[" in screen
    assert list(Path("runs").glob("*/checkpoints/latest.safetensors"))
