"""The one array that a pool's workers share with their master. Each worker has a row."""

import mmap
import os

import numpy as np

from retrorig.observations import DTYPES, REWARD, Parts, Shapes
from retrorig.pool.protocol import EnvInfo

_ORDER = [("action", np.int64), ("opponent_action", np.int64), ("value", np.float64)]
_OUTCOME = [("reward", np.float32), ("terminated", bool), ("truncated", bool)]
_CACHE_LINE_BYTES = 64


class Table:
    """Maps the array from a file, or without one makes a private array.

    The master writes a row's order before a step, and the worker writes the rest during it.
    """

    def __init__(self, env_info: EnvInfo, workers: int = 1, descriptor: int | None = None) -> None:
        opponents = [shapes | {REWARD: (1,)} for shapes in env_info.opponent_shapes]
        slots = [env_info.shapes, env_info.shapes, *opponents]
        frames = [(str(index), _fields(shapes)) for index, shapes in enumerate(slots)]
        row = np.dtype([("order", _ORDER), ("outcome", _OUTCOME), *frames], align=True)
        row_bytes = row.itemsize + -row.itemsize % _CACHE_LINE_BYTES
        size = workers * row_bytes
        if descriptor is not None and os.fstat(descriptor).st_size < size:
            os.ftruncate(descriptor, size)
        memory = bytearray(size) if descriptor is None else mmap.mmap(descriptor, size)
        rows = np.ndarray(workers, row, memory, strides=(row_bytes,))
        self.orders = rows["order"]
        """The actions for each worker's next step, and the agent's estimate or NaN."""
        self.outcomes = rows["outcome"]
        parts = [{name: rows[str(i)][name] for name in slot} for i, slot in enumerate(slots)]
        self.newest: Parts = parts[0]
        self.final: Parts = parts[1]
        """The last frame of the episode or the life that ended most lately."""
        self.opponents: list[Parts] = parts[2:]
        """The other side's newest frame and reward, for each kind of opponent."""

    def close(self) -> None:
        """Let go of every view, which frees the memory."""
        vars(self).clear()


def rows_of(parts: Parts, index: int | np.ndarray) -> Parts:
    return {name: part[index] for name, part in parts.items()}


def _fields(shapes: Shapes) -> list[tuple]:
    return [(name, DTYPES[name], shape) for name, shape in shapes.items()]
