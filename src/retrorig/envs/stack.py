"""The latest frames of several environments, as one batch."""

from typing import Any

import numpy as np
from gymnasium import spaces

from retrorig.observations import DTYPES, Parts, Shapes, as_public, space_of


def stacked_shapes(shapes: Shapes, depth: int) -> Shapes:
    return {name: (depth * shape[0], *shape[1:]) for name, shape in shapes.items()}


class FrameStack:
    """Stacks frames, and hands out copies. An episode's first stands in for those before it."""

    def __init__(self, shapes: Shapes, depth: int, count: int) -> None:
        self.frames: Parts = {
            name: np.zeros((count, depth, *shape), DTYPES[name]) for name, shape in shapes.items()
        }
        self.shapes = stacked_shapes(shapes, depth)

    @property
    def space(self) -> spaces.Space:
        """The space of one environment's stack."""
        return space_of(self.shapes)

    def start(self, index: int, frame: Parts) -> None:
        for name, frames in self.frames.items():
            frames[index] = frame[name]

    def push(self, index: int, frame: Parts) -> None:
        for name, frames in self.frames.items():
            frames[index, :-1] = frames[index, 1:]
            frames[index, -1] = frame[name]

    def ends_with(self, index: int, frame: Parts) -> bool:
        return all(np.array_equal(f[index, -1], frame[name]) for name, f in self.frames.items())

    def one(self, index: int) -> Any:
        return as_public(
            {n: f[index].reshape(self.shapes[n]).copy() for n, f in self.frames.items()}
        )

    def all(self) -> Any:
        return as_public({n: f.reshape(-1, *self.shapes[n]).copy() for n, f in self.frames.items()})
