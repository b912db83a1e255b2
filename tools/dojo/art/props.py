"""The small things: projectiles, pots, sparks, shadows, health bars and round marks."""

import numpy as np

from .palettes import Ink
from .raster import Array, Grid, outlined

G = Grid(32, 32, (16, 16))


def fire(phase: int) -> Array:
    image = G.blank()
    flick = 2 if phase else -2
    for colour, radius in ((Ink.ORANGE, 12), (Ink.GOLD, 11), (Ink.CREAM, 9), (Ink.WHITE, 6.5)):
        image[G.ellipse(3, 0, radius, radius)] = colour
        for y, tail in ((-0.6, 1.3 + flick * 0.1), (0, 1.6), (0.6, 1.3 - flick * 0.1)):
            tip = 3 - radius * tail, radius * y * 1.3 + flick * (y == 0)
            image[G.polygon((3, radius * (y - 0.4)), tip, (3, radius * (y + 0.4)))] = colour
    return image


def wave(phase: int) -> Array:
    """A ball of lightning."""
    image = G.blank()
    for colour, radius in ((Ink.SKY, 12), (Ink.ICE, 10.5), (Ink.WHITE, 7 + phase)):
        image[G.ellipse(3, 0, radius, radius)] = colour
    flip = 1 if phase else -1
    for y in (-8, 0, 8):
        bolt = [(0, y), (-7, y + 2 * flip), (-9, y - 2 * flip), (-15, y + flip)]
        image[G.line(bolt, 1.7) & (image == 0)] = Ink.SKY
        image[G.line(bolt, 0.9)] = Ink.WHITE
    return image


def pot() -> Array:
    image = G.blank()
    body = G.ellipse(0, 2, 11, 10) | G.box(-4, -11, 4, 0) | G.box(-7, -12, 7, -9)
    image[body] = Ink.UMBER
    image[body & G.ellipse(-2, -2, 11, 12)] = Ink.CLAY
    image[body & G.ellipse(-4, -3, 7, 9)] = Ink.SAND
    image[body & (np.abs(G.y - np.abs(G.x % 6 - 3) - 1) < 1.2)] = Ink.BLUE
    image[G.ellipse(-5, -3, 1.6, 1.6)] = Ink.WHITE
    return outlined(image, Ink.BLACK)


def spark(phase: int, colours: tuple[int, int]) -> Array:
    """A star that grows, then hollows out."""
    image = G.blank()
    rays = (1, 0.2), (0.6, 0.6), (-0.2, 1), (-0.6, 0.5)
    for colour, size in zip(colours, (1, 0.65), strict=True):
        reach = (11, 15, 16)[phase] * size
        for x, y in rays:
            side = (-y * reach * 0.24, x * reach * 0.24)
            tip = (x * reach, y * reach)
            image[G.polygon(tip, side, (-tip[0], -tip[1]), (-side[0], -side[1]))] = colour
    if phase == 2:
        image[G.ellipse(0, 0, 8, 8)] = 0
    return image


def shadow() -> Array:
    """The left half."""
    grid = Grid(24, 8)
    solid = grid.ellipse(24, 4, 19, 3) | (grid.ellipse(24, 4, 23, 4) & grid.checker)
    return (solid * Ink.BLACK).astype(np.uint8)


def bar(filled: int) -> Array:
    """8x16 of player 1's health bar, which empties from the left."""
    edge, frame = [0, 0, Ink.BLACK, Ink.GREY, Ink.BLACK], [Ink.BLACK, Ink.GREY, Ink.BLACK]
    full = [Ink.WHITE, *[Ink.CREAM] * 3, *[Ink.GOLD] * 3, Ink.ORANGE]
    columns = [edge + (full if x >= 8 - filled else [Ink.MAROON] * 8) + frame for x in range(8)]
    return np.array(columns, np.uint8).T


def round_mark(won: bool) -> Array:
    grid = Grid(8, 8, (4, 4))
    image = grid.blank()
    image[grid.ellipse(0, 0, 4, 4)] = Ink.GOLD if won else Ink.GREY
    image[grid.ellipse(0, 0, 3, 3)] = Ink.CREAM if won else Ink.BLACK
    return image


def portrait(head: Array, border: int) -> Array:
    """A head in a 24x24 frame."""
    image = np.pad(np.ones((22, 22), np.uint8), 1, constant_values=border)
    height, width = head.shape
    top, left = 23 - height, 12 - width // 2
    np.copyto(image[top : top + height, left : left + width], head, where=head > 0)
    return image
