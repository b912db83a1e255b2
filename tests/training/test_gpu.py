"""Whole runs on CUDA, through the commands that users give."""

import os
import subprocess
import sys

import pytest
from support import rows

pytestmark = pytest.mark.gpu
SHORT = "--states level1 --workers 4 --steps 1200 --learning-starts 400 --buffer-size 4000"


@pytest.mark.parametrize("flags", ["", "--algo drqn", "--algo ensemble", "--self-play"])
def test_a_run_takes_the_gpu_and_goes_on_there_or_without_one(flags, cli):
    cli("train", *SHORT.split(), *flags.split(), "--out", "run")
    cli("resume", "run", "--steps", 1600)
    assert "1 episode" in cli("eval", "run", "--episodes", 1)
    command = [sys.executable, "-m", "retrorig", "resume", "run", "--steps", "1680"]
    subprocess.run(command, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}, check=True)
    devices = [row["device"] for row in rows("run/events.jsonl") if "device" in row]
    updates = [row["updates"] for row in rows("run/metrics.jsonl")]
    assert devices == ["cuda:0", "cuda:0", "cpu"]
    assert 0 < updates[0] < updates[1] < updates[2]
