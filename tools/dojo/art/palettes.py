"""The four palettes: the stage, each player, and everything else.

A colour is three digits, red, green and blue, each from 0 to 7. Agents see the game in grey, so
the stage is dark, player 2 of middle brightness and player 1 bright, whoever they play.
"""

from enum import IntEnum

STAGE_LINE, INK_LINE = 0, 3


class Stage(IntEnum):
    NIGHT = 0
    INDIGO = 1
    PLUM = 2
    WINE = 3
    ROSE = 4
    EMBER = 5
    BLACK = 6
    SLATE = 7
    STONE = 8
    WOOD = 9
    DARK_WOOD = 10
    PAPER = 11
    PINE = 12
    TILE = 13
    LAMP = 14
    MAUVE = 15


class Ink(IntEnum):
    BLACK = 1
    WHITE = 2
    CREAM = 3
    GOLD = 4
    ORANGE = 5
    RED = 6
    MAROON = 7
    ICE = 8
    SKY = 9
    BLUE = 10
    NAVY = 11
    SAND = 12
    CLAY = 13
    UMBER = 14
    GREY = 15


STAGE = "001 102 202 312 412 521 000 112 111 211 100 310 011 223 631 212"
INK = "001 000 777 773 750 730 600 200 577 257 113 002 764 642 420 445"

# A fighter's palette. Each material is a ramp of three entries, from light to dark.
OUTLINE, SKIN, CLOTH, ACCENT, HAIR, WHITE = 1, 2, 5, 8, 11, 14


def words(colours: str) -> list[int]:
    """As the console stores it: four bits each of blue, green and red, the lowest unused."""
    values = [int(colour[::-1], 16) << 1 for colour in colours.split()]
    return values + [0] * (16 - len(values))
