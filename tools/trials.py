"""What the learning comparisons share: train, evaluate on fresh seeds, and keep the result."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any


def retrorig(*arguments: object) -> dict[str, Any]:
    command = [sys.executable, "-m", "retrorig", *map(str, arguments), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def trial(run: Path, training: str, evaluation: str) -> dict[str, Any]:
    """The evaluation of a run. One that is already there is not made again."""
    kept = run / "trial.json"
    if not kept.exists():
        retrorig("train", *training.split(), "--eval-every-steps", 0, "--out", run)
        kept.write_text(json.dumps(retrorig("eval", run, *evaluation.split())))
    return json.loads(kept.read_text())
