"""What users stored with a release opens whole, and keeps its task."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import stored
from safetensors.numpy import load_file
from stored import AGENTS, RUNS, SWEEP

import retrorig

EXPECTED = json.loads(stored.EXPECTED.read_text())

pytestmark = [
    pytest.mark.filterwarnings("error:(?s).*did not play the same way"),
    pytest.mark.filterwarnings("error:(?s).*new warm-up"),
]


@pytest.fixture
def furnished(empty_home, cli, tmp_path, monkeypatch):
    stored.furnish(cli)
    monkeypatch.syspath_prepend(tmp_path)


@pytest.mark.parametrize("name", EXPECTED["runs"])
def test_a_stored_run_keeps_its_task_and_evaluates_resumes_and_reports(name, cli, furnished):
    run = shutil.copytree(RUNS / name, Path(name))
    expected = EXPECTED["runs"][name]
    assert stored.task(run) == expected["task"]
    cli("report", run, "--no-videos")
    assert ("Win matrix" in (run / "report.html").read_text()) == (name == "league")
    for replay in run.glob("*/*.bk2"):
        assert "plays as recorded" in cli("replay", "verify", replay)
    assert stored.evaluation(cli, run) == pytest.approx(expected["eval"])

    found = stored.resumed(run)
    if name != "demos":  # What is learned from them is free to improve.
        assert found["returns"] == pytest.approx(expected["returns"])
    metrics = {key: found["metrics"][key] for key in expected["metrics"]}
    assert metrics == pytest.approx(expected["metrics"], rel=1e-3)  # CPUs round apart.
    assert ("resume", 120) in [(row["event"], row["step"]) for row in stored.log(run, "events")]
    assert stored.task(run) == expected["task"]  # A resume writes the settings anew.
    *_, resumed = (row for row in stored.log(run, "events") if row["event"] == "setup")
    assert resumed["learner"] == "PyTorch, as fused is off"  # Only that repeats it exactly.


@pytest.mark.parametrize("name", EXPECTED["agents"])
def test_an_exported_agent_keeps_its_task_and_its_return(name, cli):
    agent = shutil.copy(AGENTS / name, name)
    expected = EXPECTED["agents"][name]
    assert stored.task(agent) == expected["task"]
    assert stored.evaluation(cli, agent) == pytest.approx(expected["eval"])


def test_an_unfinished_sweep_ends_on_the_task_of_its_earlier_trial(cli):
    first, second = stored.finished(cli, shutil.copytree(SWEEP, "sweep"))
    assert second["task"] == first["task"]
    assert [first, second] == EXPECTED["sweep"]
    assert Path("sweep/report.html").exists()


def test_a_sweep_that_has_no_score_yet_takes_the_task_of_the_run_that_it_began(cli):
    sweep = shutil.copytree(SWEEP, Path("sweep"))
    spec = json.loads((sweep / "sweep.json").read_text())
    spec["trials"][0]["scores"] = {}
    (sweep / "sweep.json").write_text(json.dumps(spec))
    cli("sweep", sweep, "--at-once", 2)
    assert stored.task("sweep/trial1-seed0") == EXPECTED["sweep"][1]["task"]


@pytest.mark.parametrize("name", EXPECTED["user"])
def test_a_users_own_config_or_profile_means_what_it_did(name, furnished):
    expected = EXPECTED["user"][name]
    upgraded = {"layers": "all", "show_move": False, "grey": True}  # As CHANGELOG.md says.
    settings = stored.trained(name, **upgraded)
    assert {key: settings[key] for key in expected["settings"]} == expected["settings"]
    assert stored.task(name) == expected["task"]


def test_a_stored_run_resumes_to_the_same_weights_with_fast_frames_and_without(cli):
    def weights(name, setting):
        config = shutil.copytree(RUNS / "dqn", Path(name)) / "config.toml"
        config.write_text(config.read_text().replace("max_pool =", f"{setting}max_pool ="))
        retrorig.resume(name, steps=200)
        assert retrorig.load_policy(name).spec.fast_frames == (not setting)
        cli("export", name, "--checkpoint", "latest", "--out", f"{name}.safetensors")
        return load_file(f"{name}.safetensors")

    np.testing.assert_equal(weights("fast", ""), weights("slow", "fast_frames = false\n"))


def test_a_run_from_before_some_settings_existed_opens_whole():
    shutil.copytree(RUNS / "early", "r")
    expected = json.loads(Path("r/expected.json").read_text())
    policy = retrorig.load_policy("r", "best")
    policy.act(np.full((1, 20, 20), 90, np.uint8))
    assert policy.last_value == pytest.approx(expected["value"], abs=2e-3)
    retrorig.resume("r", steps=200)
    assert stored.log("r", "episodes")[expected["games"]]["steps"] == 25
