"""What passes between the master and a worker.

The master sends `(command, *arguments)` and the worker answers `(status, value)`, both pickled.
An ordinary step needs neither: its action, frame and reward are in the shared table, and only a
signal passes each way. Shared files have no name, so the system frees them however their users end.
"""

import mmap
import os
import pickle
import select
import tempfile
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import gymnasium

from retrorig.observations import Shapes
from retrorig.pool.clock import TICK_SECONDS

OK = "ok"
BAD_INPUT = "bad input"
FAILED = "failed"

ALONE = -1
"""This stands for the opponent's action in a step that had none."""
StepAnswer = tuple[dict[str, Any], bytes | None]
"""A step's info, and any new episode's `Progress.memory`."""

# A message begins with its length. A signal stands in that place, and has nothing after it.
_LENGTH_BYTES = 8
STEP = b"stepping"
"""The master asks for the step in the table with this, and the worker says that it is there."""
SLICE = b"one more"
"""The worker has played one more slice of a long step."""
_SIGNALS = {STEP: STEP, SLICE: SLICE}
_READ_BYTES = 2**16
_COUNTER_BYTES = 8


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
    """Sends signals and pickled messages through a descriptor for each direction, and owns both.

    With `on_wait`, that is called after each tick in which nothing moved, and may raise to give up.
    One socket for both directions would wake its reader whenever the other end read.
    """

    def __init__(
        self, incoming: int, outgoing: int, on_wait: Callable[[], None] | None = None
    ) -> None:
        self._incoming = incoming
        self._outgoing = outgoing
        self.on_wait = on_wait
        self.closed = False
        for descriptor in (incoming, outgoing):
            os.set_blocking(descriptor, not on_wait)

    @staticmethod
    def packed(message: Any) -> bytes:
        data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        return len(data).to_bytes(_LENGTH_BYTES) + data

    def send(self, message: Any) -> None:
        self.write(memoryview(self.packed(message)))

    def write(self, data: bytes | memoryview) -> None:
        """Write a signal, or a packed message."""
        while data:
            try:
                data = data[os.write(self._outgoing, data) :]
            except BlockingIOError:
                self._wait(self._outgoing, select.POLLOUT)

    def receive(self) -> Any:
        """Return the next message, or the very object STEP or SLICE."""
        head = self._read(_LENGTH_BYTES)
        return _SIGNALS.get(head) or pickle.loads(self._read(int.from_bytes(head)))

    def _read(self, size: int) -> bytes:
        pieces: list[bytes] = []
        while size:
            try:
                piece = os.read(self._incoming, min(size, _READ_BYTES))
            except BlockingIOError:
                self._wait(self._incoming, select.POLLIN)
                continue
            if len(piece) == size and not pieces:
                return piece
            if not piece:
                raise EOFError
            pieces.append(piece)
            size -= len(piece)
        return b"".join(pieces)

    def _wait(self, descriptor: int, event: int) -> None:
        poll = select.poll()
        poll.register(descriptor, event)
        if not poll.poll(1000 * TICK_SECONDS) and self.on_wait:
            self.on_wait()

    def close(self) -> None:
        self.closed = True
        for descriptor in {self._incoming, self._outgoing}:
            os.close(descriptor)
        self._incoming = self._outgoing = -1  # The numbers may soon be other files'.


def new_shared_file() -> int:
    if hasattr(os, "memfd_create"):
        descriptor = os.memfd_create("retrorig")
    else:
        with tempfile.TemporaryFile() as file:
            descriptor = os.dup(file.fileno())
    os.ftruncate(descriptor, _COUNTER_BYTES)
    return descriptor


def frame_counter(descriptor: int) -> memoryview:
    """Map the integer that rises while the worker emulates. Deadlines watch it."""
    return memoryview(mmap.mmap(descriptor, _COUNTER_BYTES)).cast("Q")
