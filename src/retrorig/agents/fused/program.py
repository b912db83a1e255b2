"""Recording calls of native kernels on NumPy arrays once, and running them many times.

Between runs the arrays' contents change, but never their addresses. A run is one call from Python.
"""

import math
import os
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import torch

from retrorig.agents.fused import library

ADD, RELU, MASK_BLANKS = 1, 2, 4
# These are the structures of native/program.h.
_MATRIX = np.dtype("u8, u8, u8, i4, i4, i8, i8")
_CALL = np.dtype("u8, i4, i4, i4, i4")
_TASK = np.dtype("i4, i4, i4, i4")
_FLOAT_BYTES = 4
_LINE_FLOATS = 16


def floats(*shape: int) -> np.ndarray:
    """Return zeros that begin on a cache line."""
    return torch.zeros(shape, dtype=torch.float32, device="cpu").numpy()


def spaced_rows(allocate: Callable[[int, int], np.ndarray], rows: int, columns: int) -> np.ndarray:
    """Return a matrix whose rows are an odd number of cache lines apart.

    Rows that were a power of two apart would all compete for the same few places in the cache.
    """
    return allocate(rows, _LINE_FLOATS * (-(-columns // _LINE_FLOATS) | 1))[:, :columns]


@dataclass(frozen=True)
class Matrix:
    """Any view of an array is a matrix: its last `column_axes` are columns, and the others rows."""

    array: np.ndarray
    column_axes: int = 1
    repeated: bool = False
    """The first axis is neither: the kernel is called once for each entry of it."""

    @property
    def shape(self) -> tuple[int, int]:
        shape = self.array.shape
        split = self.array.ndim - self.column_axes
        return math.prod(shape[self.repeated : split]), math.prod(shape[split:])

    @property
    def offsets(self) -> tuple[np.ndarray, np.ndarray]:
        """Return where each row begins, and where each column lies in a row."""
        axes = tuple(zip(self.array.shape, self.array.strides, strict=True))
        split = len(axes) - self.column_axes
        return _offsets(axes[self.repeated : split]), _offsets(axes[split:])

    @property
    def transposed(self) -> "Matrix":
        first = int(self.repeated)
        split = self.array.ndim - self.column_axes
        order = (*range(first), *range(split, self.array.ndim), *range(first, split))
        return Matrix(self.array.transpose(order), split - first, self.repeated)


Operand = Matrix | np.ndarray
"""An array's last axis is its columns."""


def each(array: np.ndarray, column_axes: int = 1) -> Matrix:
    return Matrix(array, column_axes, repeated=True)


def _matrix(operand: Operand) -> Matrix:
    return operand if isinstance(operand, Matrix) else Matrix(operand)


@cache  # Programs point into these tables, so they must last.
def _offsets(axes: tuple[tuple[int, int], ...]) -> np.ndarray:
    offsets = np.zeros(1, int)
    for length, stride in axes:
        offsets = np.add.outer(offsets, np.arange(length) * (stride // _FLOAT_BYTES)).ravel()
    if offsets.max() > np.iinfo(np.int32).max:
        raise MemoryError("A layer is too large for the fused learner. Set fused = false.")
    return offsets.astype(np.int32)


class Team:
    """The threads that run programs, one program at a time, and each thread's scratch memory."""

    def __init__(self, threads: int) -> None:
        found = library.installed()
        assert found
        self.library = found
        self.threads = threads
        self.handle = found.native.open_team(threads)
        if not self.handle:
            raise MemoryError
        self._scratch: list[tuple[range, np.ndarray]] = []
        weakref.finalize(self, _close, found, self.handle, os.getpid())

    def scratch(self, *shape: int) -> np.ndarray:
        """Return an array of which each thread has its own. It holds nothing between tasks."""
        size = math.prod(shape)
        copies = floats(self.threads, size + -size % _LINE_FLOATS)
        start = copies.ctypes.data
        self._scratch.append((range(start, start + copies[0].nbytes), copies))
        return copies[0, :size].reshape(shape)

    def thread_step(self, address: int) -> int:
        """Return how far apart the threads' copies are, or 0 for memory that they share."""
        return next((copies.shape[1] for span, copies in self._scratch if address in span), 0)


def _close(kernels: library.Library, handle: int, owner: int) -> None:
    if os.getpid() == owner:  # A forked process has none of the threads.
        kernels.native.close_team(handle)


class Program:
    """Tasks begin in the order of their recording, each on whichever thread is free."""

    def __init__(self, team: Team) -> None:
        self.team = team
        self._tasks: list[list[int]] = []
        self._calls: list[tuple[int, ...]] = []
        self._operands: list[tuple[int, ...]] = []
        self._in_use: list[np.ndarray] = []

    @property
    def tasks(self) -> int:
        return len(self._tasks)

    def begin_task(self, after: int) -> None:
        """Give the calls that follow to a new task, which waits for the first `after` tasks."""
        self._tasks.append([len(self._calls), 0, after, 0])

    def call(self, kernel: str, *operands: Operand | None, flags: int = 0) -> None:
        """Record a call. The C source says what each kernel's operands are."""
        matrices = [None if operand is None else _matrix(operand) for operand in operands]
        (repeats,) = {len(one.array) for one in matrices if one and one.repeated} or {1}
        address = self.team.library.kernel(kernel)
        self._calls.append((address, len(self._operands), len(matrices), repeats, flags))
        self._operands += map(self._described, matrices)
        self._tasks[-1][1] += 1

    def _described(self, matrix: Matrix | None) -> tuple[int, ...]:
        if matrix is None:
            return np.zeros((), _MATRIX).item()
        self._in_use.append(array := matrix.array)
        address = array.ctypes.data
        tables = (table.ctypes.data for table in matrix.offsets)
        repeat_step = matrix.repeated * array.strides[0] // _FLOAT_BYTES
        return address, *tables, *matrix.shape, self.team.thread_step(address), repeat_step

    def matmul(
        self, out: Operand, a: Operand, b: Operand, bias: np.ndarray | None = None, flags: int = 0
    ) -> None:
        """Record `out = a @ b + bias`. Only in `a` may the columns lie apart."""
        rows, inner = _matrix(a).shape
        columns = _matrix(out).shape[1]
        assert (_matrix(out).shape, _matrix(b).shape) == ((rows, columns), (inner, columns))
        assert all(_matrix(one).offsets[1][-1] == columns - 1 for one in (out, b))
        self.call("matmul", out, a, b, bias, flags=flags)

    def sum(self, out: np.ndarray, terms: np.ndarray, flags: int = 0) -> None:
        """Record a sum over the axes that `terms` has between out's rows and its columns."""
        summed = terms.ndim - out.ndim
        assert terms.shape[: out.ndim - 1] + terms.shape[-1:] == out.shape
        self.call("sum", out, Matrix(terms[..., 0], summed), flags=flags)

    def copy(self, out: np.ndarray, source: np.ndarray) -> None:
        """Record a copy between views of any layout."""
        assert out.shape == source.shape
        columns = max(1, out.ndim - 1)
        self.call("copy", Matrix(out, columns), Matrix(source, columns))

    def run(self) -> None:
        tasks, calls, operands = self._addresses
        self.team.library.native.run_program(self.team.handle, tasks, self.tasks, calls, operands)

    @cached_property
    def _addresses(self) -> list[int]:
        tasks = np.array(list(map(tuple, self._tasks)), _TASK)
        tables = [tasks, np.array(self._calls, _CALL), np.array(self._operands, _MATRIX)]
        self._in_use += tables
        return [table.ctypes.data for table in tables]
