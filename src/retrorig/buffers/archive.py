"""A replay buffer on disk, in compressed parts that each hold what is new since the last."""

import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from retrorig.buffers.base import ReplayBuffer
from retrorig.errors import InputError
from retrorig.files import MIB, replacing

_DAMAGE = (OSError, EOFError, KeyError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error)


class Archive:
    def __init__(self, buffer: ReplayBuffer) -> None:
        self._buffer = buffer
        self._store = buffer.store
        self._parts: list[dict[str, Any]] = []
        """Each one's file, and per worker the first and last time in it."""

    def save(self, path: Path) -> dict[str, Any]:
        """Write what is new. The result goes into a checkpoint."""
        last = self._store.newest.copy()
        kept = np.maximum(last - self._store.length + 1, 0)
        # The slot that was newest has had its action filled in since, so it is written again.
        first = np.maximum(self._parts[-1]["last"], kept) if self._parts else kept
        with (
            replacing(path) as scratch,
            zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as part,
        ):
            for worker in range(self._store.workers):
                times = np.arange(first[worker], last[worker] + 1)
                part.writestr(str(worker), save(self._buffer.slots(times, worker)))
        self._parts = [p for p in self._parts if (p["last"] > np.maximum(p["first"], kept)).any()]
        self._parts.append({"file": path.name, "first": first.tolist(), "last": last.tolist()})
        return {"parts": list(self._parts), "rest": self._buffer.state_dict()}

    def load(self, folder: Path, saved: dict[str, Any], size: int) -> None:
        """Load a buffer that had a `size` of so many steps, or the newest of them that fit."""
        length = size // self._store.workers
        for part in saved["parts"]:
            path = folder / Path(part["file"]).name
            try:
                with zipfile.ZipFile(path) as archive:
                    for worker in range(self._store.workers):
                        first, last = part["first"][worker], part["last"][worker]
                        times = np.arange(max(first, last - length + 1), last + 1)
                        self._load_worker(archive, worker, times)
            except (*_DAMAGE, SafetensorError) as error:
                raise InputError(f"{path.resolve()} is missing or damaged ({error}).") from None
        self._buffer.load_state_dict(saved["rest"], length)
        self._parts = saved["parts"] if length <= self._store.length else []

    def _load_worker(self, archive: zipfile.ZipFile, worker: int, times: np.ndarray) -> None:
        with archive.open(str(worker)) as member:
            data = member.read(2 * len(times) * self._buffer.most_slot_bytes + MIB)
        self._buffer.load_slots(times, worker, load(data))
