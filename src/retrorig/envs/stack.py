"""The latest frames of several environments, as one batch."""

from typing import Any

import numpy as np
from gymnasium import spaces

from retrorig.observations import DTYPES, Parts, Shapes, as_public, space_of

Index = int | np.ndarray
"""An index names one environment or, as an array, several. Their frames then come as a batch."""


def stacked_shapes(shapes: Shapes, depth: int) -> Shapes:
    return {name: (depth * shape[0], *shape[1:]) for name, shape in shapes.items()}


def unstacked_shapes(shapes: Shapes, depth: int) -> Shapes:
    return {name: (shape[0] // depth, *shape[1:]) for name, shape in shapes.items()}


class FrameStack:
    """Stacks frames, and hands out copies. An episode's first, or zeros, fill its first stacks.

    Each environment has a ring, so a new frame moves none of the others.
    """

    def __init__(self, shapes: Shapes, depth: int, count: int, padding: str = "repeat") -> None:
        self._pads_with_zeros = padding == "zeros"
        self._rings: Parts = {
            name: np.zeros((count, depth, *shape), DTYPES[name]) for name, shape in shapes.items()
        }
        self._places = np.tile(np.arange(depth), (count, 1))
        """Each ring's places, from the oldest frame's to the newest's."""
        self._turn = np.roll(np.arange(depth), -1)
        self._everyone = np.arange(count)
        self.shapes = stacked_shapes(shapes, depth)

    @property
    def space(self) -> spaces.Space:
        """The space of one environment's stack."""
        return space_of(self.shapes)

    @property
    def frames(self) -> Parts:
        """A copy of all the frames, (count, depth, ...), oldest first."""
        where = self._everyone[:, None], self._places
        return {name: ring[where] for name, ring in self._rings.items()}

    @frames.setter
    def frames(self, frames: Parts) -> None:
        self._places.sort()
        for name, ring in self._rings.items():
            ring[...] = frames[name]

    def start(self, index: int, frame: Parts) -> None:
        for name, ring in self._rings.items():
            ring[index] = frame[name]
            if self._pads_with_zeros:
                ring[index, self._places[index, :-1]] = 0

    def push(self, index: Index, frame: Parts) -> None:
        places = self._places[index] = self._turn[self._places[index]]
        for name, ring in self._rings.items():
            ring[index, places.T[-1]] = frame[name]

    def ends_with(self, index: int, frame: Parts) -> bool:
        newest = index, self._places[index, -1]
        return all(np.array_equal(ring[newest], frame[name]) for name, ring in self._rings.items())

    def one(self, index: int) -> Any:
        places = self._places[index]
        return as_public(
            {
                n: ring[index].take(places, 0).reshape(self.shapes[n])
                for n, ring in self._rings.items()
            }
        )

    def some(self, indices: np.ndarray) -> Any:
        where = (indices[:, None], self._places[indices])
        count = len(indices)
        return as_public(
            {n: ring[where].reshape(count, *self.shapes[n]) for n, ring in self._rings.items()}
        )

    def all(self) -> Any:
        return self.some(self._everyone)
