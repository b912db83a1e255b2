"""Write the fixtures of one release. Run this with that release, and never to make a test pass:

git archive COMMIT | tar -x -C RELEASE
PYTHONPATH=RELEASE/src python tests/release/record.py COMMIT

Fixtures that exist keep their bytes. What is expected of them is measured again.
"""

import io
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, redirect_stdout
from pathlib import Path

import stored
import tomli_w
from stored import AGENTS, EXPECTED, RUNS, SWEEP

import retrorig
from retrorig.cli.main import main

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
ATARI = {"workers": 1, "network": "axes", "size": 12, "stack_frames": 1, "max_episode_steps": 90}
SELF_PLAY = {"self_play": True, "snapshot_every_steps": 50, "observation": "features"}
SETTINGS = {
    "f7d2579": {
        "dqn": {"states": ["level1", "level8"], "stack_frames": 1, "record_best": True},
        "drqn": {"algo": "drqn", "lstm_units": 4, "sequence_steps": 5, "observation": "features"},
        "ensemble": {"algo": "ensemble", "heads": 2, "next_bonus": 0.1, "game": "CartPole-v1"},
        "league": SELF_PLAY | {"against": ["drqn"], "eval_every_steps": 100, "eval_games": 1},
        "wrapped": {
            "wrappers": ["my_wrappers:Floats", "my_wrappers:Doubled"],
            "scenario": "cropped",
            "crop": [],
            "network": "mlp",
            "size": 36,
            "stack_frames": 1,
            "hidden_units": 2,
        },
        "boxing": ATARI | {"game": "Boxing-Atari2600"},
    },
    "cf1b169": {
        "demos": {"demos": ["played/replays"], "demo_updates": 5, "observation": "features"},
        "seaquest": ATARI | {"game": "Seaquest-Atari2600"},
        "pong": ATARI | {"game": "Pong-Atari2600"},
        "self-play": SELF_PLAY | {"states": ["level1"]},
    },
}
PROFILED = "frame_skip actions eval_episodes crop gamma n_step buffer_size clip_rewards frame_stack"
STATED = {
    "unversioned": "gamma eval_episodes advantage_learning ladder_episodes max_grad_norm "
    "buffer_size prioritized recent_episodes save_buffer frame_skip frame_stack "
    "target_update_interval tau train_freq learning_starts",
    "version1": "recent_episodes frame_skip frame_stack dealt_weight gamma buffer_size "
    "learning_rate",
    "version2": "frame_skip frame_stack gamma buffer_size",
    "profile": f"{PROFILED} train_freq dealt_weight zero_sum round_weight",
    "profile-no-fight": f"{PROFILED} train_freq",
}
"""These are the settings that each user's file states. The defaults of others may change."""


def cli(*arguments):
    with redirect_stdout(io.StringIO()) as printed:
        status = main([str(argument) for argument in arguments])
    assert status == 0, arguments
    return printed.getvalue()


def keep(folder, place):
    """Copy a folder without what can be made again, and without the commands' logs."""
    spare = ("tensorboard", "clips", "report.html", ".lock", "*.log")
    shutil.copytree(folder, place, ignore=shutil.ignore_patterns(*spare))
    if "Atari" in "".join(path.read_text() for path in place.rglob("config.toml")):
        for best in place.rglob("best.safetensors"):  # These are large, and no test reads them.
            best.unlink()


def write_run(name, settings):
    if "demos" in settings:
        retrorig.train(SMALL, workers=1, steps=45, record_best=True, seed=1, out="played")
    retrorig.train(SMALL | settings | {"out": name})
    if name == "league":
        brief = ("--episodes", 2, "--snapshots", 1, "--levels", 1, "--max-episode-steps", 5)
        cli("league", name, *brief)
    keep(name, RUNS / name)
    shutil.rmtree(name)


def write_sweep():
    """Stop a sweep of two trials as the second begins, before that has made its run."""
    settings = SMALL | ATARI | {"game": "Pong-Atari2600", "device": "cpu"}
    Path("base.toml").write_text(tomli_w.dumps(settings))
    plan = ["--vary", "discount", "0.9", "0.8", "--seeds=1", "--episodes=1", "--at-once=1"]
    command = [sys.executable, "-m", "retrorig", "sweep", "base.toml", "--out=stopped"]
    with subprocess.Popen([*command, *plan]) as process:
        while not Path("stopped/trial1-seed0.log").exists():
            assert process.poll() is None
            time.sleep(0.1)
        time.sleep(0.1)
        process.terminate()
    keep("stopped", SWEEP)


def record_runs(release, expected):
    for name, settings in SETTINGS[release].items():
        if not (RUNS / name).exists():
            write_run(name, settings)
        run = shutil.copytree(RUNS / name, name)
        found = {"task": stored.task(run), "eval": stored.evaluation(cli, run)}
        found |= stored.resumed(run)
        if "demos" in settings:  # What is learned from them is free to improve.
            del found["returns"], found["metrics"]["loss"], found["metrics"]["q"]
        expected["runs"][name] = {"release": release} | found


def record_other_files(expected):
    AGENTS.mkdir(exist_ok=True)
    for name in ("pong", "demos"):
        if not (agent := AGENTS / f"{name}.safetensors").exists():
            cli("export", shutil.copytree(RUNS / name, f"exported-{name}"), "--out", agent)
        found = {"task": stored.task(agent), "eval": stored.evaluation(cli, agent)}
        expected["agents"][agent.name] = found
    if not SWEEP.exists():
        write_sweep()
    expected["sweep"] = stored.finished(cli, shutil.copytree(SWEEP, "sweep"))
    for name, stated in STATED.items():
        settings = stored.trained(name)
        settings = {key: settings[key] for key in stated.split()}
        expected["user"][name] = {"settings": settings, "task": stored.task(name)}


def record(release):
    expected = json.loads(EXPECTED.read_text())
    stored.furnish(cli)
    record_runs(release, expected)
    if release == "cf1b169":
        record_other_files(expected)
    EXPECTED.write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        os.environ["RETRORIG_HOME"] = str(Path(scratch, "home"))
        sys.path.insert(0, scratch)
        record(sys.argv[1])
