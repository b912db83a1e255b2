"""A run's checkpoints: the rotating ones that it resumes from, the best, and milestones."""

import os
import re
import shlex
import warnings
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, Protocol

from retrorig.errors import InputError
from retrorig.files import free_name, replacing, write_new
from retrorig.store.checkpoint import (
    DamagedCheckpointError,
    checkpoint_bytes,
    load_checkpoint,
    save_checkpoint,
)
from retrorig.store.run import Run, milestone_name

_ROTATION = ("latest", "previous-1", "previous-2")


def newest_whole(run: Run) -> dict[str, Any] | None:
    """Return the newest whole checkpoint, or None if the run was stopped before its first."""
    for folder in (run.checkpoints, run.buffer):
        if folder.is_symlink() and not folder.exists():
            raise InputError(
                f"{run.location / folder.relative_to(run.path)} links to {folder.readlink()}, "
                "which is not there. Mount that disk, or remove the link."
            )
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
            f"{run.location} is whole, `train --init-from` takes its network."
        )
    if others := sorted(run.checkpoints.glob("*.safetensors"), key=lambda p: p.stem != "best"):
        start = shlex.quote(str(run.location / "checkpoints" / others[0].name))
        raise InputError(
            f"{run.location} has no latest or previous checkpoint to resume from. To go on from "
            f"{others[0].stem} in a new run: retrorig train --init-from {start}"
        )
    return None


class BufferArchive(Protocol):
    """An archive keeps a replay buffer on disk, in parts."""

    def save(self, path: Path) -> dict[str, Any]: ...
    def load(self, folder: Path, saved: dict[str, Any], size: int) -> None: ...


class Checkpoints:
    def __init__(self, run: Run, archive: BufferArchive | None) -> None:
        self._run = run
        self._archive = archive
        self._serial = 0
        self._buffer_files: list[list[str]] = []
        """Those of each checkpoint in the rotation, newest first."""
        self._snapshots: list[list[str]] = []
        """Likewise, their leagues'."""
        self._new_snapshots: set[Path] = set()
        self._best_score: list[float] = []
        with suppress(InputError):
            self._best_score = load_checkpoint(run.checkpoint_path("best"))["score"]

    def save_latest(self, tree: dict[str, Any], with_buffer: bool, snapshots: list[str]) -> None:
        """Rotate the checkpoints. At every moment each is whole, with its buffer and league."""
        self._serial += 1
        parts = (
            self._archive.save(self._run.buffer / f"{self._serial:06d}.zip")
            if with_buffer and self._archive
            else None
        )
        files = [part["file"] for part in parts["parts"]] if parts else []
        before = self._files_in_use() | self._new_snapshots
        self._buffer_files = [files, *self._buffer_files][: len(_ROTATION)]
        own = {"serial": self._serial, "buffer": parts, "buffer_files": self._buffer_files}
        own["snapshots"] = self._snapshots = [snapshots, *self._snapshots][: len(_ROTATION)]
        latest, previous, oldest = map(self._run.checkpoint_path, _ROTATION)
        self._run.flush_logs()
        with replacing(latest) as scratch:
            scratch.write_bytes(checkpoint_bytes(tree | own))
            with suppress(FileNotFoundError):
                previous.replace(oldest)
            with suppress(FileNotFoundError):
                _keep_as(latest, previous)
        for path in before - self._files_in_use():
            path.unlink(missing_ok=True)
        self._new_snapshots = set()

    def _files_in_use(self) -> set[Path]:
        """Return the files in use. A stranger's checkpoint may list any, so names are checked."""
        run = self._run
        parts = chain(*self._buffer_files)
        snapshots = chain(*self._snapshots)
        return {run.buffer / name for name in parts if re.fullmatch(r"[0-9]+\.zip", name)} | {
            run.checkpoint_path(name)
            for name in snapshots
            if re.fullmatch(r"(snapshot|exploiter)-[0-9]+", name)
        }

    def save_snapshot(self, tree: dict[str, Any], name: str) -> None:
        """Save a league's member, which is deleted once no checkpoint in the rotation needs it."""
        self._new_snapshots.add(path := self._run.checkpoint_path(name))
        save_checkpoint(path, tree)

    def rescue(self, tree: dict[str, Any]) -> Path:
        """Save a checkpoint beside the place where the run's folder was, without the buffer."""
        own: dict[str, Any] = {
            "serial": self._serial,
            "buffer": None,
            "buffer_files": self._buffer_files,
        }
        own["snapshots"] = self._snapshots
        path = self._run.given_path.absolute()
        return write_new(
            path.with_name(f"{path.name}-latest.safetensors"), checkpoint_bytes(tree | own)
        )

    def restore(self, tree: dict[str, Any]) -> bool:
        """Go on from this checkpoint, and tell whether a replay buffer came back with it."""
        self._serial = tree["serial"]
        self._buffer_files = tree["buffer_files"]
        self._snapshots = tree["snapshots"]
        if not self._archive:
            return False
        problem = "The checkpoint was saved without the replay buffer."
        if tree["buffer"]:
            try:
                self._archive.load(
                    self._run.buffer, tree["buffer"], tree["settings"]["buffer_size"]
                )
                return True
            except InputError as error:
                problem = str(error)
        warnings.warn(f"{problem} Learning goes on after a new warm-up.", stacklevel=1)
        return False

    def save_milestone(self, step: int, tree: dict[str, Any]) -> None:
        save_checkpoint(self._run.checkpoint_path(milestone_name(step)), tree)

    def retire_best(self, step: int) -> None:
        """Keep the best under another name, because later scores will not compare with it."""
        with suppress(FileNotFoundError):
            best = self._run.checkpoint_path("best")
            best.replace(self._run.checkpoint_path(free_name(f"best-until-{step}", self._names())))
        self._best_score = []

    def _names(self) -> set[str]:
        return {path.stem for path in self._run.checkpoints.iterdir()}

    def keep_if_best(self, tree: dict[str, Any], score: list[float]) -> None:
        """Keep the best. An evaluation's score starts with 1, and so outranks training's own."""
        if score >= self._best_score:
            save_checkpoint(self._run.checkpoint_path("best"), tree | {"score": score})
            self._best_score = score


def _keep_as(path: Path, other: Path) -> None:
    try:
        os.link(path, other)  # Unlike a rename, this leaves no moment without a latest.
    except OSError:
        path.replace(other)
