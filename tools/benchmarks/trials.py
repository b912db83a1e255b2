"""What the learning comparisons share: train, evaluate on fresh seeds, and keep the result."""

import fcntl
import json
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from itertools import groupby
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from retrorig.files import write_bytes
from retrorig.store.run import Run

TRAIN_ONLY = ("--eval-every-steps", 0, "--no-record-best")
FRESH_SEED = 777
DOCS = Path(__file__).parents[2] / "docs"


def kept(results: Path, name: str, make: Callable[[], Any]) -> Any:
    """The entry of a results file, which is made if it is not there. Each has a line of its own."""

    def read() -> dict[str, Any]:
        return json.loads(results.read_text()) if results.exists() else {}

    if name not in read():
        made = make()
        with Path(__file__).open() as lock:  # Several scripts may share a results file.
            fcntl.flock(lock, fcntl.LOCK_EX)
            entries = sorted((read() | {name: made}).items())
            lines = ",\n".join(json.dumps({key: entry})[1:-1] for key, entry in entries)
            write_bytes(results, f"{{\n{lines}\n}}\n".encode())
    return read()[name]


def retrorig(*arguments: object) -> dict[str, Any]:
    command = [sys.executable, "-m", "retrorig", *map(str, arguments), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def curve(games: list[tuple[float, dict[str, Any]]]) -> dict[int, float]:
    """The mean return of the games that ended in each minute."""
    points = [(int(at) + 1, game["return"]) for at, game in games]
    return {n: round(fmean(p for m, p in points if m == n), 1) for n in sorted(dict(points))}


def training_curve(run: Path) -> dict[int, float]:
    metrics, played = map(Run(run).read, ("metrics", "episodes"))
    steps, minutes = np.transpose([(0, 0), *((r["step"], r["seconds"] / 60) for r in metrics)])
    last = round(minutes[-1], 1) - 0.01
    return curve([(min(np.interp(one["step"], steps, minutes), last), one) for one in played])


def chosen_arms(words: list[str], known: dict[str, str]) -> dict[str, str]:
    """Return the flags of each arm, which is given by a known name or as NAME=FLAGS."""
    if unknown := [word for word in words if "=" not in word and word not in known]:
        sys.exit(f"No arm is named {', '.join(unknown)}. There are: {', '.join(known)}.")
    return dict(word.split("=", 1) if "=" in word else (word, known[word]) for word in words)


def scored(played: dict[str, Any]) -> dict[str, float]:
    """An evaluation's mean return, and the standard error of that mean."""
    error = played["std_return"] / played["episodes"] ** 0.5
    return {"score": round(played["mean_return"], 1), "error": round(error, 1)}


def scored_trial(
    run: Path, flags: list[object], seed: int, episodes: int, results: Path
) -> dict[str, Any]:
    """Train, and evaluate on fresh seeds. The flags after `then` are those of a resume."""

    def made() -> dict[str, Any]:
        shutil.rmtree(run, ignore_errors=True)
        first, *later = (list(own) for is_then, own in groupby(flags, _is_then) if not is_then)
        buffer = "--save-buffer" if later else "--no-save-buffer"
        trained = retrorig("train", *first, *TRAIN_ONLY, buffer, "--seed", seed, "--out", run)
        for own in later:
            trained = retrorig("resume", run, *own)
        played = retrorig("eval", run, "--episodes", episodes, "--seed", FRESH_SEED + seed)
        found = {"flags": shlex.join(map(str, flags)), "steps": trained["steps"]}
        return found | scored(played) | {"curve": training_curve(run)}

    return kept(results, run.name, made)


def _is_then(flag: object) -> bool:
    return flag == "then"


def trivial_score(player: str, flags: list[object], episodes: int = 2) -> float:
    """Episodes are cut short, because a player that never presses fire may never be done."""
    games = ("--episodes", episodes, "--max-episode-steps", 2500, "--seed", FRESH_SEED)
    return round(retrorig("eval", player, *games, *flags)["mean_return"], 1)
