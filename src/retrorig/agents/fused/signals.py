"""What passes between layers, and the memory that holds it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from torch import Tensor

from retrorig.agents.fused.program import Team, floats, spaced_rows

BLOCK_ROWS = 4
"""Pictures go through the convolutions this many at a time, so that they stay in the cache."""


@dataclass(frozen=True)
class Signal:
    """A layer's output and the loss's gradient by it, each with a row for every observation."""

    value: np.ndarray
    gradient: np.ndarray | None = None
    value_is_scratch: bool = False
    gradient_is_scratch: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        return self.value.shape[1:]

    def values(self, rows: range) -> np.ndarray:
        return _cut(self.value, rows, self.value_is_scratch)

    def gradients(self, rows: range) -> np.ndarray:
        assert self.gradient is not None
        return _cut(self.gradient, rows, self.gradient_is_scratch)

    def view(self, of: Callable[[np.ndarray], np.ndarray]) -> "Signal":
        gradient = None if self.gradient is None else of(self.gradient)
        return replace(self, value=of(self.value), gradient=gradient)

    def __getitem__(self, index: Any) -> "Signal":
        return self.view(lambda array: array[index])

    def reshaped(self, *shape: int) -> "Signal":
        """Return a view in which each row has this shape. It may only split the last axis."""
        return self.view(lambda array: array.reshape(len(array), *shape))


def _cut(array: np.ndarray, rows: range, is_scratch: bool) -> np.ndarray:
    return array[: len(rows)] if is_scratch else array[rows.start : rows.stop]


class Memory:
    """It allocates for one network's layers, and lists the gradients that must start from zero."""

    def __init__(self, team: Team, rows: int, gradients: Mapping[Tensor, np.ndarray]) -> None:
        """`gradients` has an array for each weight, or is empty if the network does not learn."""
        self.team = team
        self.rows = rows
        self.gradients = gradients
        self.learns = bool(gradients)
        self.blocks = -(-rows // BLOCK_ROWS) if self.learns else 0
        self.signals: list[Signal] = []
        self.block_signals: list[Signal] = []

    def signal(self, *shape: int, cleared: bool = True) -> Signal:
        """Return one for the whole batch. If it is not `cleared`, its gradient is overwritten."""
        value = spaced_rows(floats, self.rows, math.prod(shape))
        gradient = spaced_rows(floats, *value.shape) if self.learns else None
        made = Signal(value, gradient).reshaped(*shape)
        self.signals += [made] * cleared
        return made

    def block_signal(self, *shape: int) -> Signal:
        """Return one that only a block's own task sees. The backward pass needs its values kept."""
        scratch = self.team.scratch(BLOCK_ROWS, *shape)
        if not self.learns:
            return Signal(scratch, value_is_scratch=True)
        made = Signal(floats(self.rows, *shape), scratch, gradient_is_scratch=True)
        self.block_signals.append(made)
        return made


def numbers(tensor: Tensor | None) -> np.ndarray:
    """Return a view of a module's own weight or buffer."""
    assert tensor is not None
    return tensor.detach().numpy()
