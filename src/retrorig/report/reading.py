"""From run folders to what a report may say of them, which is nothing of the user's paths."""

import sys
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from retrorig.config.env import CROP_ONLY
from retrorig.files import free_name
from retrorig.report.comparison import Logs
from retrorig.store.logs import Row
from retrorig.store.run import Run
from retrorig.store.sharing import without_paths

JOBS = ("acting", "learning", "waiting", "emulating")
_CURVES = ("mean_return", "mean_trained_return", "loss", "q", "epsilon", "steps_per_second")
_FOR_STATUS = ("trained_return", "finish")
_KEYS = {
    "metrics": ("step", "seconds", "games", *_CURVES, *(f"seconds_{job}" for job in JOBS)),
    "episodes": ("step", "worker", "state", "ending", "return", "won", "replay", *_FOR_STATUS),
    "evaluations": None,
}


def read_logs(runs: Sequence[Run], swept: Mapping[Path, float] | None = None) -> list[Logs]:
    """Return each run's logs. `swept` has the scores that a sweep gave, by the run's path."""
    settings = without_paths(*(run.settings() for run in runs))
    return [
        Logs(
            name,
            own,
            metrics=_slim(run, "metrics"),
            episodes=_slim(run, "episodes"),
            evaluations=_slim(run, "evaluations"),
            swept=(swept or {}).get(run.path),
            scenario_checksum=_scenario_checksum(run, own),
        )
        for run, name, own in zip(runs, _names(runs), settings, strict=True)
    ]


def _names(runs: Sequence[Run]) -> list[str]:
    """Name each run by its folder, and a namesake by a number too."""
    names: list[str] = []
    for run in runs:
        names.append(free_name(run.path.resolve().name, names))
    return names


def _slim(run: Run, log: str) -> list[Row]:
    """Keep only the keys that are shown, and share texts, so that a long run fits in memory."""

    def shared(value: Any) -> Any:
        return sys.intern(value) if isinstance(value, str) else value

    return [{k: shared(row[k]) for k in _KEYS[log] or row if k in row} for row in run.rows(log)]


def _scenario_checksum(run: Run, settings: Mapping[str, Any]) -> int | None:
    """Sum up the run's own copy of its scenario and scripts, if it has one."""
    name = f"{settings.get('scenario', '').removeprefix(CROP_ONLY)}.json"
    files = [path for path in run.game.rglob("*") if path.name == name or path.suffix == ".lua"]
    return zlib.crc32(b"".join(path.read_bytes() for path in sorted(files))) if files else None
