from pathlib import Path

import pytest

import retrorig

BRIEF = {"workers": 1, "buffer_size": 999, "max_episode_steps": 5, "wandb_project": "p", "out": "r"}


@pytest.fixture(autouse=True)
def _offline(monkeypatch, tmp_path):
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    monkeypatch.setenv("HOME", str(tmp_path))


def test_a_resume_continues_the_same_run_with_settings_metrics_and_videos(reports):
    retrorig.train(BRIEF, steps=10)
    retrorig.resume("r", steps=20)
    files = list(Path("r/wandb").glob("offline-run-*/*.wandb"))
    assert len({file.name for file in files}) == 1
    for word in (b"learning_rate", b"mean_return", b"videos/"):
        assert all(word in file.read_bytes() for file in files)


@pytest.mark.parametrize("failing", ["wandb.init", "wandb.Run.log"])
def test_its_failure_never_stops_training(monkeypatch, failing):
    monkeypatch.setattr(failing, lambda *_, **__: 1 / 0)
    with pytest.warns(UserWarning, match="goes on without Weights"):
        assert retrorig.train(BRIEF, steps=10, log_every_steps=2).steps == 10
