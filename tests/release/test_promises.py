"""What was released keeps working, and what users stored with it opens whole."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from record import SETTINGS, outcome
from support import rows
from surface import RUNS, surface

import retrorig
from retrorig.checkpoints.file import load_checkpoint
from retrorig.runs import Run

pytestmark = pytest.mark.filterwarnings("error:.*did not play the same way")


def recorded(name):
    return json.loads(RUNS.with_name(f"{name}.json").read_text())


def test_no_released_name_argument_flag_or_json_key_has_gone(empty_home):
    released = set(RUNS.with_name("surface.txt").read_text().splitlines())
    assert released - surface() == set()


@pytest.mark.parametrize("name", SETTINGS)
def test_a_stored_run_evaluates_resumes_and_reports_as_it_did(name, cli):
    run, expected = shutil.copytree(RUNS / name, Path(name)), recorded("expected")[name]
    cli("report", run, "--no-videos")
    assert ("Win matrix" in (run / "report.html").read_text()) == (name == "league")
    for replay in run.glob("replays/*"):
        assert "plays as recorded" in cli("replay", "verify", replay)
    found = outcome(run)
    assert found["eval"] == pytest.approx(expected["eval"])
    assert found["returns"] == pytest.approx(expected["returns"])
    assert found["metrics"] == pytest.approx(expected["metrics"], rel=1e-3)  # CPUs round apart.
    assert {"event": "resume", "step": 120, "with_memory": True} in rows(run / "events.jsonl")


def test_a_stored_run_resumes_to_the_same_weights_with_fast_frames_and_without():
    def resumed(name, setting):
        config = shutil.copytree(RUNS / "dqn", Path(name)) / "config.toml"
        config.write_text(config.read_text().replace("max_pool =", f"{setting}max_pool ="))
        retrorig.resume(name, steps=200)
        assert Run.open(name).config().env.fast_frames == (not setting)
        return load_checkpoint(Path(name, "checkpoints/latest.safetensors"))["learner"]["network"]

    plain = resumed("plain", "fast_frames = false\n")
    torch.testing.assert_close(resumed("fast", ""), plain, rtol=0, atol=0)


def test_a_run_from_before_some_settings_existed_opens_whole():
    shutil.copytree(RUNS / "early", "r")
    expected = json.loads(Path("r/expected.json").read_text())
    policy = retrorig.load_policy("r", "best")
    policy.act(np.full((1, 20, 20), 90, np.uint8))
    assert policy.last_value == pytest.approx(expected["value"], abs=2e-3)
    retrorig.resume("r", steps=200)
    assert rows("r/events.jsonl")[-1]["with_memory"]
    assert rows("r/episodes.jsonl")[expected["games"]]["steps"] == 25
