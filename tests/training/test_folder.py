"""A run's folder is also the user's, and so is the terminal."""

import os
import pty
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from stored import RUNS
from support import WITH_SUPPORT, rows

import retrorig
from retrorig import RetrorigError
from retrorig.store.run import Run
from retrorig.training.stops import Stops


def stored(name="ensemble"):
    return Run(shutil.copytree(RUNS / name, Path("r")))


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file() and path.name != ".lock")
    return {path: path.read_bytes() for path in files}


def test_a_resume_that_is_refused_changes_nothing(cli):
    def refused(cause):
        before = contents("r")
        assert cause in cli("resume", "r", "--steps", 500, status=2)
        assert contents("r") == before

    run = stored()
    run.append("metrics", {"step": 999})
    run.config_path.write_text(run.config_path.read_text().replace("workers = 2", "workers = 1"))
    refused("does not fit")
    shutil.rmtree(run.buffer)
    run.buffer.symlink_to("/unmounted")
    refused("Mount that disk")
    run.buffer.unlink()
    run.checkpoint_path("latest").unlink()
    refused("train --init-from r/checkpoints/best.safetensors")


def test_only_files_that_we_wrote_are_changed_or_deleted():
    run = stored("league")
    run.buffer.symlink_to(Path(shutil.move(run.buffer, "disk")).absolute())
    own = ["disk/album.zip", "disk/202401.zip", "r/ideas.jsonl", "r/.film.7.part"]
    own += [f"r/checkpoints/snapshot-{name}.safetensors" for name in ("mine", "000000007")]
    for path in own:
        Path(path).write_text('["mine"]\n{"no": "step"}')
    text = run.config_path.read_text().replace("max_snapshots = 16", "max_snapshots = 1")
    for old in ("checkpoint_every_steps = 20000", "snapshot_every_steps = 50"):
        text = text.replace(old, f"{old.split()[0]} = 30")
    run.config_path.write_text(text.replace("eval_every_steps = 100", "eval_every_steps = 9999"))
    retrorig.resume("r", steps=560)
    assert {Path(path).read_text() for path in own} == {'["mine"]\n{"no": "step"}'}
    assert not Path("disk/000001.zip").exists()
    assert not run.checkpoint_path("snapshot-000000050").exists()


def test_a_run_follows_its_folder_when_that_is_renamed():
    def rename(row):
        if row["step"] == 20:
            Path("r").rename("renamed é")

    every = {"log_every_steps": 10, "checkpoint_every_steps": 20, "record_every": 1}
    done = retrorig.train(
        workers=1, steps=60, max_episode_steps=7, out="r", on_progress=rename, **every
    )
    assert [path.name for path in Path().iterdir()] == ["renamed é"] == [done.path.name]
    replays = [done.path / row["replay"] for row in rows(done.path / "episodes.jsonl")]
    assert len(replays) == 8 and all(map(Path.exists, replays))
    assert len(rows(done.path / "metrics.jsonl")) == 6


@pytest.mark.filterwarnings("ignore:The checkpoint was saved without", "ignore:(?s).*tensorboard")
def test_a_run_whose_folder_goes_to_another_disk_stops_with_a_checkpoint():
    def move(row):
        shutil.copytree("r", "disk")
        shutil.rmtree("r")

    stored()
    with pytest.raises(RetrorigError, match=r"moved to another disk.*r-latest\.safetensors"):
        retrorig.resume("r", steps=999, on_progress=move)
    assert not Path("r").exists()
    shutil.move("r-latest.safetensors", "disk/checkpoints/latest.safetensors")
    retrorig.resume("disk", steps=220)
    assert rows("disk/events.jsonl")[-1]["step"] > 160


def test_a_closed_terminal_costs_no_training_and_its_hang_up_leaves_a_checkpoint():
    ours, theirs = pty.openpty()
    flags = "--factory support:Talkative --workers 1 --log-every-steps 20 --max-failures 0 --out r"
    command = [sys.executable, "-m", "retrorig", "train", *flags.split()]
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The suite may run under nohup.
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=WITH_SUPPORT) as trainer:
        signal.signal(signal.SIGHUP, before)
        os.close(theirs)
        screen = b""
        while b"steps/s" not in screen:
            screen += os.read(ours, 4096)
        os.close(ours)
        lines = len(Run(Path("r")).read("metrics"))
        while len(Run(Path("r")).read("metrics")) < lines + 5:
            assert trainer.poll() is None
            time.sleep(0.02)
        trainer.send_signal(signal.SIGHUP)
    assert trainer.returncode == 129
    assert Path("r/checkpoints/latest.safetensors").exists()


def test_a_hang_up_is_ignored_under_nohup_and_a_second_one_never_interrupts():
    stops = Stops(retrorig.Config(), None)
    for handler, stop in ((signal.SIG_IGN, None), (signal.SIG_DFL, "SIGHUP")):
        before = signal.signal(signal.SIGHUP, handler)
        with stops.catching_signals(lambda: None):
            for _ in range(2):
                signal.raise_signal(signal.SIGHUP)
        signal.signal(signal.SIGHUP, before)
        assert stops.reached(0) == stop


def test_a_closed_pipe_stops_no_command_and_leaves_a_script_its_checkpoint(cli, monkeypatch):
    def closed_pipe():
        reading, writing = os.pipe()
        os.close(reading)
        return os.fdopen(writing, "wb", buffering=0)

    run = stored()
    with closed_pipe() as pipe, pytest.raises(BrokenPipeError):
        retrorig.resume("r", steps=999, on_progress=lambda _: pipe.write(b"progress"))
    with os.fdopen(os.dup((pipe := closed_pipe()).fileno()), "w") as out, pipe:
        monkeypatch.setattr(sys, "stdout", out)
        cli("resume", "r", "--steps", 300)
    assert [row["step"] for row in run.read("events") if row["event"] == "resume"] == [120, 160]
    assert run.read("metrics")[-1]["step"] == 300
