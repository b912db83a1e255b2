"""Shapes as masks over a grid of pixels. Images hold palette indices, and 0 is see-through."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

Point = tuple[float, float]
Array = np.ndarray


class Grid:
    """The coordinates of each pixel's centre."""

    def __init__(self, width: int, height: int, origin: Point = (0, 0), up: bool = False) -> None:
        rows, columns = np.indices((height, width))
        self.x = columns + 0.5 - origin[0]
        self.y = (rows + 0.5 - origin[1]) * (-1 if up else 1)
        self.row, self.column = rows, columns
        self.checker = (rows + columns) % 2 == 0

    def blank(self) -> Array:
        return np.zeros(self.x.shape, np.uint8)

    def box(self, left: float, top: float, right: float, bottom: float) -> Array:
        return (self.x >= left) & (self.x < right) & (self.y >= top) & (self.y < bottom)

    def ellipse(self, x: float, y: float, half_width: float, half_height: float) -> Array:
        u, v = (self.x - x) / half_width, (self.y - y) / half_height
        return u * u + v * v <= 1

    def polygon(self, *corners: Point) -> Array:
        inside = np.zeros(self.x.shape, bool)
        for (x0, y0), (x1, y1) in pairwise([*corners, corners[0]]):
            if y0 != y1:
                crossing = x0 + (self.y - y0) * (x1 - x0) / (y1 - y0)
                inside ^= ((y0 > self.y) != (y1 > self.y)) & (self.x < crossing)
        return inside

    def offsets(self, start: Point, end: Point) -> tuple[Array, Array, Array]:
        """How far along the segment each pixel's nearest point is, and the step from there."""
        dx, dy = end[0] - start[0], end[1] - start[1]
        x, y = self.x - start[0], self.y - start[1]
        along = np.clip((x * dx + y * dy) / (dx * dx + dy * dy or 1), 0, 1)
        return along, x - along * dx, y - along * dy

    def line(self, points: Sequence[Point], radius: float) -> Array:
        mask = np.zeros(self.x.shape, bool)
        for start, end in pairwise(points):
            _, x, y = self.offsets(start, end)
            mask |= x * x + y * y <= radius * radius
        return mask


def shifted(image: Array, right: int, down: int) -> Array:
    margin = max(abs(right), abs(down))
    height, width = image.shape
    return np.pad(image, margin)[margin - down :, margin - right :][:height, :width]


def rim(mask: Array) -> Array:
    """The pixels just outside a mask."""
    grown = shifted(mask, 1, 0) | shifted(mask, -1, 0) | shifted(mask, 0, 1) | shifted(mask, 0, -1)
    return grown & ~mask


def outlined(image: Array, colour: int) -> Array:
    return np.where(rim(image > 0), colour, image).astype(np.uint8)
