"""Cuts images into what the video chip takes: 8x8 tiles, maps of them, and sprites."""

from typing import NamedTuple

import numpy as np

from .raster import Array

FLIP_X, FLIP_Y = 0x800, 0x1000


def pack(tile: Array) -> list[int]:
    """Four pixels to a word."""
    a, b, c, d = tile.astype(int).reshape(-1, 4).T
    return (a << 12 | b << 8 | c << 4 | d).tolist()


def sprite_words(image: Array) -> list[int]:
    """A sprite's tiles run down each column in turn."""
    return [word for x in range(0, image.shape[1], 8) for word in pack(image[:, x : x + 8])]


class TileSet:
    """The tiles that stay in video memory. Tile 0 is empty."""

    def __init__(self) -> None:
        self.words: list[int] = []
        self._known: dict[bytes, int] = {}
        self._cell(np.zeros((8, 8), np.uint8))

    def __len__(self) -> int:
        return len(self.words) // 16

    def _cell(self, tile: Array) -> int:
        if tile.tobytes() not in self._known:
            views = tile, tile[:, ::-1], tile[::-1], tile[::-1, ::-1]
            for view, flips in zip(views, (0, FLIP_X, FLIP_Y, FLIP_X | FLIP_Y), strict=True):
                self._known.setdefault(view.tobytes(), len(self) | flips)
            self.words += pack(tile)
        return self._known[tile.tobytes()]

    def cells(self, image: Array, line: int = 0) -> list[int]:
        """The image's map, row by row, in the given palette. Equal tiles are stored once."""
        height, width = image.shape
        return [
            self._cell(image[y : y + 8, x : x + 8]) | line << 13
            for y in range(0, height, 8)
            for x in range(0, width, 8)
        ]

    def sprite(self, image: Array) -> int:
        """Stores a sprite and gives its first tile."""
        first = len(self)
        self.words += sprite_words(image)
        return first


class Piece(NamedTuple):
    x: int
    y: int
    image: Array


def _strips(image: Array, height: int) -> list[Piece]:
    pieces = []
    rows = np.flatnonzero(image.any(axis=1))
    for top in range(rows[0], rows[-1] + 1, height):
        strip = image[top : top + height]
        columns = np.flatnonzero(strip.any(axis=0))
        for left in range(columns[0], columns[-1] + 1, 32):
            ys, xs = np.nonzero(strip[:, left : left + 32])
            if len(ys):
                part = strip[ys.min() : ys.max() + 1, left + xs.min() : left + xs.max() + 1]
                padding = (0, -part.shape[0] % 8), (0, -part.shape[1] % 8)
                pieces.append(Piece(left + xs.min(), top + ys.min(), np.pad(part, padding)))
    return pieces


def cut(image: Array) -> list[Piece]:
    """Covers a figure with sprites of up to 32x32, as cheaply as strips of one height allow."""

    def cost(pieces: list[Piece]) -> int:
        # Placing a sprite takes about as long as uploading two tiles.
        return sum(piece.image.size // 64 + 2 for piece in pieces)

    return min((_strips(image, height) for height in (16, 24, 32)), key=cost)
