"""Writes this folder's runs and lists. Run it with a release, and never to make a test pass:

git archive f7d2579 | tar -x -C RELEASE
PYTHONPATH=RELEASE/src python tests/release/record.py
"""

import json
import os
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

from surface import RUNS, command, log, surface

import retrorig

SMALL = {
    "workers": 2,
    "steps": 120,
    "size": 20,
    "hidden_units": 4,
    "precision": "float32",
    "memory_steps": 300,
    "batch_size": 4,
    "warmup_steps": 40,
    "train_every_steps": 4,
    "target_sync_steps": 50,
    "epsilon_decay_steps": 100,
    "max_episode_steps": 45,
    "log_every_steps": 40,
    "record_best": False,
}
SETTINGS = {
    "dqn": {"states": ["level1", "level8"], "stack_frames": 1, "record_best": True},
    "drqn": {"algo": "drqn", "lstm_units": 4, "sequence_steps": 5, "observation": "features"},
    "ensemble": {"algo": "ensemble", "heads": 2, "next_bonus": 0.1, "game": "CartPole-v1"},
    "league": {
        "self_play": True,
        "snapshot_every_steps": 50,
        "against": ["drqn"],
        "observation": "features",
        "eval_every_steps": 100,
        "eval_games": 1,
    },
}


def outcome(run):
    """What is expected of a copy of a stored run."""
    summary = command("eval", run, "--episodes", 2)
    retrorig.resume(run, steps=200)
    last = log(run, "metrics")[-1]
    return {
        "eval": {key: summary[key] for key in ("mean_return", "action_variety")},
        "returns": [episode["return"] for episode in log(run, "episodes")],
        "metrics": {key: last[key] for key in ("updates", "syncs", "epsilon", "loss", "q")},
    }


def main():
    for name, settings in SETTINGS.items():
        shutil.rmtree(RUNS / name, ignore_errors=True)
        with chdir(RUNS):
            retrorig.train(SMALL | settings | {"out": name})
    brief = ("--episodes", 2, "--snapshots", 1, "--levels", 1, "--max-episode-steps", 5)
    command("league", RUNS / "league", *brief)
    expected = {}
    for run in (RUNS / name for name in SETTINGS):
        for folder in ("tensorboard", "clips"):
            shutil.rmtree(run / folder, ignore_errors=True)
        for file in ("report.html", ".lock"):
            (run / file).unlink()
        expected[run.name] = outcome(shutil.copytree(run, run.name))
    RUNS.with_name("expected.json").write_text(json.dumps(expected, indent=1) + "\n")
    RUNS.with_name("surface.txt").write_text("".join(f"{line}\n" for line in sorted(surface())))
    settings = retrorig.Config(workers=8).flat()
    RUNS.with_name("settings.json").write_text(json.dumps(settings, indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        os.environ["RETRORIG_HOME"] = str(Path(scratch, "home"))
        main()
