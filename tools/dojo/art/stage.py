"""The backdrops: a dojo's courtyard at dusk, and the pattern behind the menus.

The top 16 rows of each are the plain background colour, since the screen may still be switched off
for an upload when the beam crosses them.
"""

import numpy as np

from .palettes import Ink
from .palettes import Stage as C
from .raster import Array, Grid, shifted

G = Grid(256, 224)
MIRROR = Grid(256, 224, (128, 0))  # What is drawn on this appears on both sides of the centre.
MIRROR.x = np.abs(MIRROR.x)
FLOOR = 168
BAYER = np.array([[0, 2], [3, 1]])[G.row % 2, G.column % 2]


def _sky(image: Array) -> None:
    for top, colour in ((16, C.INDIGO), (36, C.PLUM), (52, C.WINE), (68, C.ROSE), (84, C.EMBER)):
        image[G.row - top >= BAYER * 2 + 1] = colour
    image[G.ellipse(214, 86, 15, 15) & ~((G.row > 78) & (G.row % 4 == 0))] = C.LAMP
    for x, y, reach in ((200, 68, 30), (240, 76, 22), (64, 62, 26), (150, 56, 20)):
        cloud = G.ellipse(x, y, reach, 1.6) | G.ellipse(x + 7, y - 2, reach * 0.5, 2)
        image[shifted(cloud, -2, 1)] = C.EMBER
        image[cloud] = C.PLUM
    far = (0, 92), (22, 84), (50, 95), (76, 82), (170, 84), (190, 94), (208, 90), (230, 95)
    image[G.polygon(*far, (256, 82), (256, 140), (0, 140))] = C.MAUVE
    near = (0, 104), (30, 98), (60, 108), (200, 110), (226, 102), (256, 108)
    image[G.polygon(*near, (256, 140), (0, 140))] = C.INDIGO


def _pagoda(image: Array) -> None:
    image[G.box(23, 50, 25, 70)] = C.NIGHT
    for storey in range(4):
        y, half = 68 + storey * 14, 12 + storey * 2
        eaves = (24 + half + 2, y - 1), (24 + half - 2, y + 3), (26 - half, y + 3)
        image[G.polygon((24, y - 7), (30, y - 2), *eaves, (22 - half, y - 1), (18, y - 2))] = (
            C.NIGHT
        )
        image[G.box(31 - half, y, 17 + half, y + 14)] = C.NIGHT
        image[G.box(23, y + 5, 25, y + 8)] = C.EMBER


def _walls(image: Array) -> None:
    image[G.box(0, 128, 256, FLOOR)] = C.SLATE
    image[G.box(0, 120, 256, 128)] = C.NIGHT
    image[G.box(0, 121, 256, 127) & (G.column % 4 < 2)] = C.SLATE
    image[G.box(0, 128, 256, 132) & G.checker] = C.NIGHT
    image[G.box(0, 152, 256, FLOOR)] = C.STONE
    joints = (G.row % 8 == 0) | ((G.column + G.row // 8 * 8) % 16 == 0)
    image[G.box(0, 152, 256, FLOOR) & joints] = C.NIGHT


def _pine(image: Array) -> None:
    image[G.line([(250, 166), (246, 140), (252, 118), (244, 104)], 3)] = C.DARK_WOOD
    image[G.line([(247, 136), (232, 124)], 1.5)] = C.DARK_WOOD
    for x, y, reach in ((248, 100, 15), (228, 120, 15), (254, 116, 12)):
        crown = G.ellipse(x, y, reach, 4) | G.ellipse(x - 4, y - 3, 6, 4)
        crown |= G.ellipse(x + 5, y - 3, 5, 3)
        image[shifted(crown, 0, 2)] = C.BLACK
        image[crown] = C.PINE


def _roof(image: Array, ridge: int, eaves: int, top: int, bottom: int) -> None:
    """A tiled roof between two rows, `top` and `bottom` pixels to each side, with lifted tips."""
    m = MIRROR
    fall = (m.y - ridge) / (eaves - ridge)
    tip = np.maximum(m.x - bottom + 24, 0) / 24
    edge = eaves - tip * tip * 6
    roof = (fall >= 0) & (m.y < edge) & (m.x < top + (bottom - top) * fall * (fall + 0.8))
    roof &= m.x < bottom
    image[shifted(roof, 0, 3)] = C.BLACK
    image[roof] = C.SLATE
    image[roof & (m.x % 4 < 1)] = C.NIGHT
    image[roof & (m.x % 4 > 2) & (m.x % 4 < 3) & (G.row % 4 > 0) & (fall < 0.6)] = C.TILE
    image[roof & ~shifted(roof, 0, 1)] = C.TILE
    image[roof & (m.y > edge - 2) & (m.x % 4 > 2)] = C.TILE


def _hall(image: Array) -> None:
    m = MIRROR
    image[m.box(0, 104, 76, 160)] = C.DARK_WOOD
    screens = m.box(0, 120, 72, 152)
    image[screens] = C.PAPER
    image[screens & (m.y > 136) & G.checker] = C.WOOD
    image[screens & (m.y > 144)] = C.WOOD
    image[screens & ((m.x % 8 < 1) | (G.row % 8 == 0))] = C.DARK_WOOD
    image[m.box(0, 120, 22, 160)] = C.NIGHT
    crest = m.ellipse(0, 137, 11, 11) & ~m.ellipse(0, 137, 9, 9)
    petals = m.ellipse(4, 137, 3, 2.5) | m.ellipse(0, 133, 2.5, 3) | m.ellipse(0, 141, 2.5, 3)
    image[crest | (petals & ~m.ellipse(0, 137, 2, 2))] = C.PLUM
    image[m.box(0, 113, 76, 116)] = C.WOOD
    for x in (22, 70):
        image[m.box(x, 108, x + 6, 160)] = C.DARK_WOOD
        image[m.box(x + 1, 108, x + 4, 160)] = C.WOOD
    image[m.box(0, 157, 84, FLOOR)] = C.BLACK
    image[m.box(0, 157, 84, 160) | (m.box(0, 160, 84, FLOOR) & (m.x % 16 < 3))] = C.WOOD
    for step in range(3):
        image[m.box(0, 159 + step * 3, 24 + step * 3, 162 + step * 3)] = C.STONE
        image[m.box(0, 159 + step * 3, 24 + step * 3, 160 + step * 3)] = C.MAUVE
    _roof(image, 88, 107, 52, 94)
    image[m.box(0, 76, 44, 88)] = C.DARK_WOOD
    image[m.box(0, 83, 40, 87) & (m.x % 8 > 3)] = C.PAPER
    _roof(image, 62, 79, 30, 62)
    image[m.box(0, 60, 32, 63) | m.line([(31, 61), (34, 56)], 1.5)] = C.NIGHT
    image[m.ellipse(48, 116, 4.5, 5.5)] = C.ROSE
    image[m.ellipse(48, 116, 2.5, 4.5) & (G.row % 3 > 0)] = C.EMBER


def _stone_lanterns(image: Array) -> None:
    m, x = MIRROR, 104
    stone = m.box(x - 2, 154, x + 2, 170) | m.box(x - 6, 168, x + 6, 172)
    stone |= m.box(x - 6, 152, x + 6, 155) | m.box(x - 4, 144, x + 4, 152)
    stone |= m.polygon((x, 136), (x + 9, 145), (x - 9, 145))
    image[shifted(stone, 1, 1) | shifted(stone, -1, 1)] = C.BLACK
    image[stone] = C.MAUVE
    image[m.box(x - 2, 146, x + 2, 151)] = C.EMBER


def _floor(image: Array) -> None:
    m = MIRROR
    course = np.digitize(G.row, (173, 180, 189, 200, 216))
    slab = np.floor(m.x * 3.2 / np.maximum(m.y - 88, 1) + course % 2 * 0.5)
    floor = G.row >= FLOOR
    image[floor] = C.SLATE
    image[floor & ((slab + course * 2) % 3 == 0) & G.checker] = C.MAUVE
    seam = course != shifted(course, 0, 1)
    upright = slab != np.floor((m.x + 1) * 3.2 / np.maximum(m.y - 88, 1) + course % 2 * 0.5)
    image[floor & shifted(seam, 0, 1)] = C.MAUVE
    image[floor & (seam | upright)] = C.INDIGO
    image[G.box(0, FLOOR, 256, FLOOR + 2)] = C.NIGHT
    image[G.row - 209 > BAYER * 2] = C.NIGHT


def courtyard() -> Array:
    image = G.blank()
    for layer in (_sky, _pagoda, _walls, _pine, _hall, _floor, _stone_lanterns):
        layer(image)
    return image


def menu() -> Array:
    """A lattice above a strip of floor, in the palette that the fighters leave free."""
    image = G.blank()
    diamond = np.abs(G.x % 32 - 16) + np.abs(G.y % 32 - 16)
    image[G.box(0, 16, 256, 176) & (G.row - 16 > BAYER * 4)] = Ink.NAVY
    image[G.box(0, 112, 256, 176) & ((diamond == 16) | (diamond == 12) | (diamond < 3))] = Ink.BLUE
    image[G.box(0, 176, 256, 204)] = Ink.MAROON
    image[G.box(0, 176, 256, 177) | G.box(0, 202, 256, 204)] = Ink.UMBER
    return image
