"""The one rule for the files that commands write."""

import os
import resource
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from stored import RUNS

REPLAY = "r/replays/level1-000000.bk2"
REPORT = "report r --no-videos"
EVAL = "eval random --game CartPole-v1 --episodes 1"
WRITERS = {
    f"{REPORT} --out": ".html",
    f"{REPORT} --out page.html --csv": ".csv",
    f"{EVAL} --csv": ".csv",
    "preview --states level1 --out": ".png",
    f"ram search --replay {REPLAY} --plot": ".png",
    f"replay video {REPLAY} --seconds 0.1 --out": ".mp4",
    f"replay video {REPLAY} --seconds 0.2 --out": ".gif",
    "states derive level1 --game Dojo-Genesis --difficulty 3 --force --out": ".state",
    "export r --force --out": ".safetensors",
    "export r --checkpoint best --force --out": ".onnx",
}


@pytest.fixture(autouse=True)
def _run(monkeypatch):
    shutil.copytree(RUNS / "dqn", "r")
    monkeypatch.setattr("retrorig.report.charts._chart", lambda *_: None)  # They take seconds.


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(("command", "suffix"), WRITERS.items())
def test_no_command_replaces_a_file_of_another_kind_or_a_runs_own(cli, command, suffix):
    shutil.copy(REPLAY, f"precious{suffix}")
    Path(f"link{suffix}").symlink_to("r/checkpoints/latest.safetensors")
    before = contents()
    own = ("r/checkpoints/latest.safetensors", "r/config.toml", f"r/states/level1{suffix}")
    for name in (f"precious{suffix}", f"link{suffix}", REPLAY, *own):
        if suffix == ".state" and not name.endswith(suffix):
            continue  # The suffix is added, which makes another name.
        assert name in cli(*command.split(), name, status=2)
    assert contents() == before


@pytest.mark.parametrize(("command", "suffix"), [*WRITERS.items()][:-1])
def test_a_command_replaces_its_own_kind_and_writes_through_a_link(cli, command, suffix):
    Path(f"link{suffix}").symlink_to(target := Path("target"))
    cli(*command.split(), f"link{suffix}")
    os.utime(target, (0, 0))
    cli(*command.split(), f"link{suffix}")
    assert Path(f"link{suffix}").is_symlink()
    assert target.stat().st_mtime > 0


def test_an_exported_agent_is_replaced_only_by_force(cli):
    cli("export", "r", "--out", "a.safetensors")
    before = contents()
    assert "--force" in cli("export", "dojo", "--out", "a.safetensors", status=2)
    assert contents() == before


def test_two_outputs_cannot_share_a_name_and_tables_do_not_replace_each_other(cli):
    assert "one file" in cli(*REPORT.split(), "--out", "x", "--csv", "r/../x", status=2)
    cli(*EVAL.split(), "--csv", "x")
    assert "is not a report's CSV" in cli(*REPORT.split(), "--csv", "x", status=2)


def test_a_named_pipe_is_written_through(cli):
    os.mkfifo(pipe := Path("pipe"))
    with ThreadPoolExecutor() as threads:
        read = threads.submit(pipe.read_text)
        cli(*REPORT.split(), "--csv", pipe)
    assert read.result().startswith("rank,group,run")
    assert pipe.is_fifo()


@pytest.mark.parametrize(
    ("command", "name"), [(REPORT, "page.html"), (f"replay video {REPLAY} --seconds 0.1", "v.mp4")]
)
def test_a_failed_write_names_the_file_and_keeps_the_earlier_one(cli, command, name):
    def with_small_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000))

    cli(*command.split(), "--out", name)
    before = contents()
    done = subprocess.run(
        [sys.executable, "-m", "retrorig", *command.split(), "--out", name],
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},  # Python would cut its caches short.
        preexec_fn=with_small_files,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.splitlines()[-1]) == (
        1,
        f"error: {name}: File too large.",
    )
    assert contents() == before
