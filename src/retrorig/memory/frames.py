"""Every frame stored once, with what happened after it."""

import math
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from retrorig.errors import InputError
from retrorig.records import DTYPES, Parts, Shapes, Step, as_parts

# What a slot is: a frame that an action was taken on, or an episode's last frame.
ACTED, TERMINAL, TRUNCATED = 0, 1, 2
_BOOKKEEPING_BYTES = 8


def available_bytes() -> int:
    """Free memory, or a container's limit where that is lower."""
    available = psutil.virtual_memory().available
    for limit in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            available = min(available, int(Path("/sys/fs/cgroup", limit).read_text()))
    return available


def bytes_per_step(shapes: Shapes) -> int:
    sizes = (math.prod(shape) * np.dtype(DTYPES[name]).itemsize for name, shape in shapes.items())
    return sum(sizes) + _BOOKKEEPING_BYTES


class FrameStore:
    """One ring of slots per worker, time-major.

    A time counts a worker's slots from its first and never wraps; only indexing does. An episode's
    last frame has a slot of its own, so a truncated episode can bootstrap from it.
    """

    def __init__(self, shapes: Shapes, stack_frames: int, workers: int, steps: int) -> None:
        self.length = steps // workers
        needed, available = steps * bytes_per_step(shapes), available_bytes()
        if needed > available:
            raise InputError(
                f"memory_steps = {steps:,} needs {needed / 1e9:,.1f} GB, and {available / 1e9:.1f} "
                f"GB is free. Lower it to under {available // bytes_per_step(shapes):,}."
            )
        self.stack_frames = stack_frames
        slots = (self.length, workers)
        self.frames: Parts = {
            n: np.zeros((*slots, *shape), DTYPES[n]) for n, shape in shapes.items()
        }
        self.action = np.zeros(slots, np.int16)
        self.reward = np.zeros(slots, np.float32)
        self.kind = np.zeros(slots, np.uint8)
        self.history = np.zeros(slots, np.uint8)
        """How many frames before this one belong to its stack and its episode."""
        self.newest = np.full(workers, -1)
        """The time of each worker's newest slot, whose action is not known yet."""

    @property
    def oldest(self) -> np.ndarray:
        """Each worker's earliest time whose whole stack is still there."""
        overwritten = self.newest - self.length + 1
        return np.where(overwritten > 0, overwritten + self.stack_frames - 1, 0)

    def start(self, obs: Parts) -> None:
        self._append(np.arange(len(self.newest)), obs, ACTED, 0)

    def add(self, actions: np.ndarray, step: Step) -> None:
        workers, slots = np.arange(len(self.newest)), self.newest % self.length
        self.action[slots, workers] = actions
        self.reward[slots, workers] = step.reward
        history = np.minimum(self.history[slots, workers] + 1, self.stack_frames - 1)
        for worker in np.flatnonzero(step.terminated | step.truncated):
            final = {name: part[None] for name, part in as_parts(step.final_obs[worker]).items()}
            kind = TERMINAL if step.terminated[worker] else TRUNCATED
            self._append(np.array([worker]), final, kind, history[worker])
            history[worker] = 0
        self._append(workers, as_parts(step.obs), ACTED, history)

    def _append(
        self, workers: np.ndarray, stacks: Parts, kind: int, history: np.ndarray | int
    ) -> None:
        self.newest[workers] += 1
        where = (self.newest[workers] % self.length, workers)
        for name, frames in self.frames.items():
            frames[where] = stacks[name][:, -frames.shape[2] :]
        self.kind[where], self.history[where] = kind, history

    def stacks(self, times: np.ndarray, workers: np.ndarray) -> Parts:
        """The observations as the agent saw them, (len(times), stack * channels, ...)."""
        history = self.history[times % self.length, workers]
        back = np.minimum(np.arange(self.stack_frames)[::-1], history[:, None])
        where = ((times[:, None] - back) % self.length, workers[:, None])
        return {
            name: frames[where].reshape(len(times), -1, *frames.shape[3:])
            for name, frames in self.frames.items()
        }
