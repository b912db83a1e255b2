"""One alphabet of pen strokes, drawn small for labels and large for banners."""

import numpy as np

from .palettes import Ink
from .raster import Array, Grid, Point, outlined, rim, shifted

# Strokes are separated by spaces. A point is two digits: across from 0 to 4, down from 0 to 6.
STROKES = {
    "A": "060110304146 0444",
    "B": "063645443303 06003041423333",
    "C": "4130100105163645",
    "D": "00304145360600",
    "E": "40000646 0333",
    "F": "400006 0333",
    "G": "4130100105164643 4323",
    "H": "0006 4046 0343",
    "I": "1030 2026 1636",
    "J": "204045361605",
    "K": "0006 401346 0313",
    "L": "000646",
    "M": "0600224046",
    "N": "0600 0145 4640",
    "O": "100105163645413010",
    "P": "06003041433404",
    "Q": "100105162644413010 2446",
    "R": "06003041423303 2346",
    "S": "413010010213334445361605",
    "T": "0040 2026",
    "U": "000516364540",
    "V": "0002264240",
    "W": "0006244640",
    "X": "00014546 40410506",
    "Y": "0001234140 2326",
    "Z": "004041050646",
    "0": "100105163645413010",
    "1": "112026 1636",
    "2": "0110304142331304 040646",
    "3": "01103041423323 334445361605",
    "4": "000444 3136",
    "5": "400002324345361605",
    "6": "30100105163645443303",
    "7": "0040422426",
    "8": "13020110304142331304051636454433",
    "9": "43130201103041453616",
    "!": "2023 2626",
    "?": "011030414223 2626",
    ",": "2516",
    ".": "2626",
    "<": "301336",
    ">": "103316",
}
# Signs that the small font draws as arrows, with where each points on the screen.
ARROWS = {"$": (0, 1), "%": (1, 1), "&": (1, 0), "'": (0, -1), "(": (-1, 0), ")": (-1, 1)}
FLAME = (Ink.WHITE, Ink.CREAM, Ink.GOLD, Ink.ORANGE)
BLOOD = (Ink.CREAM, Ink.GOLD, Ink.ORANGE, Ink.RED)


def _pen(grid: Grid, letter: str, corner: Point, scale: Point, radius: float) -> Array:
    mask = np.zeros(grid.x.shape, bool)
    for stroke in STROKES.get(letter, "").split():
        points = [
            (corner[0] + int(x) * scale[0], corner[1] + int(y) * scale[1])
            for x, y in zip(stroke[::2], stroke[1::2], strict=True)
        ]
        mask |= grid.line(points, radius)
    return mask


def _fill(grid: Grid, mask: Array, ramp: tuple[int, ...]) -> Array:
    """Colours letters from top to bottom, dithered where two colours meet."""
    share = (grid.y + grid.checker - 1) / len(mask)
    band = np.clip(share * len(ramp) + 0.2, 0, len(ramp) - 1).astype(int)
    return (np.array(ramp)[band] * mask).astype(np.uint8)


def _arrow(x: int, y: int) -> Array:
    grid = Grid(8, 8, (3.5, 3.5))
    along, across = grid.x * x + grid.y * y, np.abs(grid.x * y - grid.y * x)
    inside = grid.box(-3, -3, 4, 4)
    if x and y:
        return inside & (((along >= 2) & (across <= 4)) | ((across <= 1) & (along >= -5)))
    return inside & np.where(along >= 0, along + across <= 3, across <= 1)


def small(letter: str, colour: int) -> Array:
    """8x8, with a shadow."""
    if letter in ARROWS:
        mask = _arrow(*ARROWS[letter])
    else:
        thin = _pen(Grid(8, 8), letter, (0.5, 0.5), (1.25, 1), 0.56)
        mask = thin | shifted(thin, 1, 0)
    return np.select([mask, shifted(mask, 1, 1)], [colour, Ink.BLACK]).astype(np.uint8)


def large(letter: str) -> Array:
    """16x24."""
    grid = Grid(16, 24)
    image = _fill(grid, _pen(grid, letter, (3, 4), (2.5, 2.5), 2.05), FLAME)
    image = outlined(image, Ink.BLACK)
    image[shifted(image > 0, 0, 1) & (image == 0)] = Ink.BLACK
    return image


def headline(text: str, width: int, height: int) -> Array:
    """A slanted word that fills a picture of the given size."""
    grid = Grid(width, height)
    grid.x = grid.x + (grid.y - height / 2) * 0.2
    radius, margin = height * 0.095, height * 0.1 + 3
    shares = [0.45 if letter in ".!" else 0.85 if letter == "I" else 1 for letter in text]
    pitch = (width - 2 * margin) / sum(shares)
    scale = (pitch - 2 * radius - 2) / 4, (height - 2 * radius - 8) / 6
    mask, left = np.zeros(grid.x.shape, bool), margin
    for letter, share in zip(text, shares, strict=True):
        corner = left + pitch * share / 2 - 2 * scale[0], radius + 3
        mask |= _pen(grid, letter, corner, scale, radius)
        left += pitch * share
    image = _fill(grid, mask, BLOOD)
    image[mask & ~shifted(mask, 1, 1)] = Ink.WHITE
    image[(shifted(mask, 1, 1) | shifted(mask, 2, 2) | rim(mask)) & ~mask] = Ink.MAROON
    return outlined(image, Ink.BLACK)
