"""What passes between the master and a worker.

The master sends `(command, *arguments)` and the worker answers `(status, value)`, both pickled.
Frames go through a shared file without a name, which the system frees however its users end.
"""

import mmap
import os
import pickle
import socket
import tempfile
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import gymnasium
import numpy as np

from retrorig.observations import DTYPES, REWARD, Parts, Shapes

OK = "ok"
BAD_INPUT = "bad input"
FAILED = "failed"

ALONE = -1
"""This stands for the opponent's action in a step that had none."""
StepAnswer = tuple[float, bool, bool, dict[str, Any], bytes | None]
"""A step's reward, terminated, truncated and info, and any new episode's `Progress.memory`."""

_HEADER_BYTES = 64
_LENGTH_BYTES = 8
_READ_BYTES = 2**16


@dataclass(frozen=True)
class EnvInfo:
    """Describes an environment's frames and actions. It is a worker's first answer."""

    shapes: Shapes
    action_names: tuple[str, ...]
    action_space: gymnasium.Space
    opponent_shapes: list[Shapes]
    opponent_actions: list[range]
    """The numbers by which each kind of opponent's actions are sent."""
    basic_actions: range
    """The numbers for an opponent that has no wrappers."""


@dataclass
class Progress:
    """Holds what a new process needs to take up a worker's work, beside the state."""

    seed: int = 0
    episode: int = 0
    """How many episodes have ended since the worker got its seed."""
    actions: array = field(default_factory=lambda: array("i"))
    """The agent's and the opponent's action in each step of the episode, in turn."""
    returns: list[float] = field(default_factory=list)
    memory: bytes = b""
    """What the user's wrappers carried into the episode, as `WrapperMemory` saves it."""

    def action_pairs(self) -> Iterator[tuple[int, int | None]]:
        for own, other in zip(self.actions[::2], self.actions[1::2], strict=True):
            yield own, None if other == ALONE else other


def finished_returns(info: dict[str, Any]) -> list[float]:
    """Return the return of the episode that a step finished, if it did and it was not cut."""
    result = info.get("result")
    return [result["return"]] if result and result["ending"] != "cut" else []


class Pipe:
    """Sends pickled messages over a socket. `multiprocessing` would build a pickler for each.

    `on_wait` is called after each `tick_seconds` in which nothing moved, and may raise to give up.
    """

    def __init__(
        self,
        end: socket.socket,
        tick_seconds: float | None = None,
        on_wait: Callable[[], None] = lambda: None,
    ) -> None:
        self.socket = end
        self.on_wait = on_wait
        self._unread = bytearray()
        end.settimeout(tick_seconds)

    @staticmethod
    def packed(message: Any) -> bytes:
        data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        return len(data).to_bytes(_LENGTH_BYTES) + data

    def send(self, message: Any) -> None:
        rest = memoryview(self.packed(message))
        while rest:
            rest = rest[self._patiently(self.socket.send, rest) :]

    def receive(self) -> Any:
        return pickle.loads(self._read(int.from_bytes(self._read(_LENGTH_BYTES))))

    def _read(self, size: int) -> bytearray:
        """Read ahead, so that most messages cost one system call."""
        while len(self._unread) < size:
            if not (more := self._patiently(self.socket.recv, _READ_BYTES)):
                raise EOFError
            self._unread += more
        data = self._unread[:size]
        del self._unread[:size]
        return data

    def _patiently(self, move: Callable[[Any], Any], data: Any) -> Any:
        while True:
            try:
                return move(data)
            except TimeoutError:
                self.on_wait()


def new_shared_file() -> int:
    if hasattr(os, "memfd_create"):
        descriptor = os.memfd_create("retrorig")
    else:
        with tempfile.TemporaryFile() as file:
            descriptor = os.dup(file.fileno())
    os.ftruncate(descriptor, _HEADER_BYTES)
    return descriptor


def frame_counter(descriptor: int) -> memoryview:
    """Map the integer that rises while the worker emulates. Deadlines watch it."""
    return memoryview(mmap.mmap(descriptor, 8)).cast("Q")


def frame_slots(descriptor: int, env_info: EnvInfo) -> list[Parts]:
    """Map room for the newest frame, the last one of an episode, and each kind of opponent's."""
    opponents = [shapes | {REWARD: (1,)} for shapes in env_info.opponent_shapes]
    slots = [env_info.shapes, env_info.shapes, *opponents]
    kinds = ([(name, DTYPES[name], shape) for name, shape in slot.items()] for slot in slots)
    layout = np.dtype([(str(index), kind) for index, kind in enumerate(kinds)], align=True)
    size = _HEADER_BYTES + layout.itemsize
    os.ftruncate(descriptor, size)
    shared = np.ndarray((), layout, mmap.mmap(descriptor, size), _HEADER_BYTES)
    return [{name: shared[str(index)][name] for name in slot} for index, slot in enumerate(slots)]
