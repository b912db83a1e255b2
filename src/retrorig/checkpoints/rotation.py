"""A run's checkpoints: the rotating ones that it resumes from, the best, and milestones."""

import os
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

from retrorig.buffers.archive import Archive
from retrorig.buffers.base import ReplayBuffer
from retrorig.checkpoints.file import (
    DamagedCheckpointError,
    checkpoint_bytes,
    load_checkpoint,
    save_checkpoint,
)
from retrorig.errors import InputError
from retrorig.files import replacing
from retrorig.runs import Run, milestone_name

_ROTATION = ("latest", "previous-1", "previous-2")


def newest_whole(run: Run) -> dict[str, Any] | None:
    """None if the run was stopped before its first checkpoint."""
    damaged = []
    for path in filter(Path.exists, map(run.checkpoint_path, _ROTATION)):
        try:
            tree = load_checkpoint(path)
        except DamagedCheckpointError:
            damaged.append(path.name)
            continue
        if damaged:
            warnings.warn(
                f"Skipped {' and '.join(damaged)} as damaged. Going on from {path.name}, at step "
                f"{tree['steps']:,}.",
                stacklevel=1,
            )
        return tree
    if damaged:
        raise InputError(
            f"Every checkpoint to resume from is damaged: {', '.join(damaged)}. If another in "
            f"{run.checkpoints} is whole, `train --init-from` takes its network."
        )
    return None


class Checkpoints:
    def __init__(self, run: Run, buffer: ReplayBuffer) -> None:
        self._run, self._archive = run, Archive(run.checkpoints / "memory", buffer)
        self._serial = 0
        self._buffer_files: list[list[str]] = []
        """Those of each checkpoint in the rotation, newest first."""
        self._snapshots: list[list[str]] = []
        """Likewise, their leagues'."""
        self._best_score: list[float] = []
        with suppress(InputError):
            self._best_score = load_checkpoint(run.checkpoint_path("best"))["score"]

    def save_latest(self, tree: dict[str, Any], with_buffer: bool, snapshots: list[str]) -> None:
        """At every moment each checkpoint in the rotation is whole, with its buffer and league."""
        self._serial += 1
        parts = self._archive.save(f"{self._serial:06d}") if with_buffer else None
        files = [part["file"] for part in parts["parts"]] if parts else []
        self._buffer_files = [files, *self._buffer_files][: len(_ROTATION)]
        own = {"serial": self._serial, "memory": parts, "memory_files": self._buffer_files}
        own["snapshots"] = self._snapshots = [snapshots, *self._snapshots][: len(_ROTATION)]
        latest, previous, oldest = map(self._run.checkpoint_path, _ROTATION)
        self._run.flush_logs()
        with replacing(latest) as scratch:
            scratch.write_bytes(checkpoint_bytes(tree | own))
            with suppress(FileNotFoundError):
                previous.replace(oldest)
            with suppress(FileNotFoundError):
                _keep_as(latest, previous)
        self._archive.remove_all_but({file for files in self._buffer_files for file in files})
        for path in self._run.snapshots():
            if not any(path.stem in names for names in self._snapshots):
                path.unlink()

    def restore(self, tree: dict[str, Any]) -> bool:
        """Whether the replay buffer is back."""
        self._serial, self._buffer_files = tree["serial"], tree["memory_files"]
        self._snapshots = tree.get("snapshots", [])
        problem = "The checkpoint was saved without the replay buffer."
        if tree["memory"]:
            try:
                self._archive.load(tree["memory"])
                return True
            except InputError as error:
                problem = str(error)
        warnings.warn(f"{problem} Learning goes on after a new warm-up.", stacklevel=1)
        return False

    def save_milestone(self, step: int, tree: dict[str, Any]) -> None:
        save_checkpoint(self._run.checkpoint_path(milestone_name(step)), tree)

    def keep_if_best(self, tree: dict[str, Any], score: list[float]) -> None:
        """A score starts with 1 if it comes from an evaluation, which outranks training's own."""
        if score >= self._best_score:
            save_checkpoint(self._run.checkpoint_path("best"), tree | {"score": score})
            self._best_score = score


def _keep_as(path: Path, other: Path) -> None:
    try:
        os.link(path, other)  # Unlike a rename, this leaves no moment without a latest.
    except OSError:
        path.replace(other)
