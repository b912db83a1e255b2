"""Evaluations that run beside training."""

import os
import signal
from functools import partial
from pathlib import Path

import psutil
import pytest
import torch
from support import rows

import retrorig
from retrorig.pool.forking import start_server
from retrorig.store.checkpoint import load_checkpoint
from retrorig.training import evaluating

SMALL = {"hidden_units": 16, "batch_size": 4, "learning_starts": 40, "eval_episodes": 2}
train = partial(
    retrorig.train, game="CartPole-v1", workers=2, log_every_steps=20, eval_every_steps=200, **SMALL
)


@pytest.fixture(scope="module")
def blocking(tmp_path_factory):
    return train(steps=300, out=str(tmp_path_factory.mktemp("blocking"))).path


@pytest.fixture
def spare_cores(blocking, monkeypatch):
    monkeypatch.setattr(evaluating, "has_cores_to_spare", lambda: True)
    monkeypatch.setattr(evaluating, "_LEAST_STEPS_APART", 200)


def assert_same(run, other):
    assert rows(f"{run}/evaluations.jsonl") == rows(other / "evaluations.jsonl")
    one, two = (load_checkpoint(Path(r, "checkpoints/best.safetensors")) for r in (run, other))
    assert (one["steps"], one["score"]) == (two["steps"], two["score"])
    torch.testing.assert_close(one["policy"], two["policy"], rtol=0, atol=0)


def test_training_goes_on_and_a_stop_leaves_the_evaluation_to_the_resume(blocking, spare_cores):
    def stop(row):
        if row["step"] == 240:
            signal.raise_signal(signal.SIGTERM)

    assert train(steps=300, out="r", on_progress=stop).steps == 240
    assert not Path("r/evaluations.jsonl").exists()
    assert not psutil.Process(start_server().process.pid).children()
    told = []
    retrorig.resume("r", on_evaluation=told.append)
    assert [row["step"] for row in told] == [200, 300]
    assert_same("r", blocking)
    # The last checkpoint still has the first one under way, and it must not be logged twice.
    assert load_checkpoint(Path("r/checkpoints/latest.safetensors"))["evaluator"]["pending"]
    retrorig.resume("r")
    assert_same("r", blocking)


def test_an_evaluation_whose_process_is_killed_is_played_here(blocking, spare_cores):
    def kill(row):
        if row["step"] == 220:
            os.kill(
                max(psutil.Process(start_server().process.pid).children(), key=_birth).pid,
                signal.SIGKILL,
            )

    train(steps=300, out="r", on_progress=kill)
    assert_same("r", blocking)


def _birth(process):
    return process.create_time()
