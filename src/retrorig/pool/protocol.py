"""What passes between the master and a worker.

The master sends `(command, *arguments)` and the worker answers `(status, value)`, both pickled.
Frames go through a shared file without a name, which the system frees however its users end.
"""

import mmap
import os
import tempfile
from dataclasses import dataclass

import numpy as np

from retrorig.records import DTYPES, Parts, Shapes

OK = "ok"
BAD_INPUT = "bad input"
FAILED = "failed"

_HEADER_BYTES = 64


@dataclass(frozen=True)
class Greeting:
    """A worker's first answer."""

    shapes: Shapes
    action_names: tuple[str, ...]


def new_shared_file() -> int:
    if hasattr(os, "memfd_create"):
        descriptor = os.memfd_create("retrorig")
    else:
        with tempfile.TemporaryFile() as file:
            descriptor = os.dup(file.fileno())
    os.ftruncate(descriptor, _HEADER_BYTES)
    return descriptor


def frame_counter(descriptor: int) -> memoryview:
    """One integer that rises while the worker emulates. Deadlines watch it."""
    return memoryview(mmap.mmap(descriptor, 8)).cast("Q")


def frame_slots(descriptor: int, shapes: Shapes) -> tuple[Parts, Parts]:
    """Room for the newest frame, and for the last frame of an episode that just ended."""
    layout = np.dtype([(name, DTYPES[name], shape) for name, shape in shapes.items()], align=True)
    size = _HEADER_BYTES + 2 * layout.itemsize
    os.ftruncate(descriptor, size)
    slots = np.ndarray(2, layout, mmap.mmap(descriptor, size), _HEADER_BYTES)
    return {name: slots[name][0] for name in shapes}, {name: slots[name][1] for name in shapes}
