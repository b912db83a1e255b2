"""What a report says of runs is theirs alone, and holds none of the user's paths."""

import json
import shutil
from pathlib import Path

from stored import RUNS
from support import rows

import retrorig
from retrorig.store.sharing import without_paths

BRIEF = {"workers": 1, "steps": 4, "buffer_size": 999, "max_episode_steps": 3}


def test_paths_that_differ_stay_apart_and_an_id_stays_whole():
    one = {"game": "ALE/Pong-v5", "init_from": "a/r", "stages": [{"states": ["/x/s.state"]}]}
    other = {"game": "/x/Mine-Genesis", "init_from": "b/r", "scenario": "crop:/x/s.json"}
    assert without_paths(one, other) == [
        {"game": "ALE/Pong-v5", "init_from": "r", "stages": [{"states": ["s.state"]}]},
        {"game": "Mine-Genesis", "init_from": "r-2", "scenario": "crop:s.json"},
    ]


def test_no_path_reaches_a_report_a_table_or_weights_and_biases(
    cli, integration, tmp_path, monkeypatch
):
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    monkeypatch.setenv("HOME", str(tmp_path))
    scenario = shutil.copy(integration / "scenario.json", tmp_path / "mine.json")
    own = {"game": integration, "scenario": scenario, "states": integration / "Level1.state"}
    first, second = tmp_path / "a" / "run", tmp_path / "b" / "run"
    retrorig.train(BRIEF, **own, out=first)
    retrorig.train(BRIEF, **own, init_from=first, wandb_project="p", out=second)
    cli("eval", second, "--episodes", 1, "--states", own["states"], "--csv", "eval.csv")
    cli("report", first, second, "--no-videos", "--csv", "runs.csv")
    (sent,) = second.glob("wandb/offline-run-*/*.wandb")
    for path in (Path("report.html"), Path("runs.csv"), Path("eval.csv"), sent):
        assert tmp_path.name.encode() not in path.read_bytes(), path
    assert b"Mine-Genesis" in sent.read_bytes()


def test_a_run_that_is_named_twice_counts_once(cli):
    shutil.copytree(RUNS / "dqn", "r")
    Path("link").symlink_to("r")
    assert len(json.loads(cli("report", "r", "link", "--no-videos", "--json"))["runs"]) == 1


def test_only_a_runs_own_checkpoint_on_its_own_task_becomes_its_score():
    for name in ("r", "other"):
        shutil.copytree(RUNS / "dqn", name)
    brief = {"episodes": 1, "workers": 1}
    retrorig.evaluate("r", checkpoint="other/checkpoints/latest.safetensors", **brief)
    assert not Path("r/evaluations.jsonl").exists()
    retrorig.evaluate("r", **brief)
    retrorig.evaluate("r", max_episode_steps=2, **brief)
    retrorig.evaluate(retrorig.load_policy("r", epsilon=1), **brief)
    assert [row.get("as_trained") for row in rows("r/evaluations.jsonl")] == [True, None, None]
