"""Writes the art as the C that console/art.h declares: python -m art FILE."""

import re
import sys
from collections.abc import Iterable
from pathlib import Path

from . import lettering, palettes, props, stage
from .characters import CHARACTERS
from .figure import ANCHOR, figure, head
from .palettes import INK_LINE, WHITE, Ink
from .poses import POSES
from .raster import Array
from .tiles import TileSet, cut, sprite_words


def braces(values: Iterable[object]) -> str:
    return "{" + ",".join(braces(v) if isinstance(v, list) else str(v) for v in values) + "}\n"


def words(values: list[int]) -> str:
    return f"(const u16[]){braces(values)}"


def fits(count: int, limit: str) -> str:
    return f'_Static_assert({count} <= {limit}, "the art needs a larger {limit}");'


def pose_names() -> list[str]:
    """In the order of view.h, without the hidden one."""
    header = (Path(__file__).parents[1] / "view.h").read_text()
    return re.findall(r"\bPOSE_(\w+)", header)[1:]


def fighters() -> list[str]:
    table, most = [], 0
    for who in CHARACTERS:
        figures: list[object] = [[0, 0, 0, 0]]
        for name in pose_names():
            pixels: list[int] = []
            pieces = []
            for x, y, image in cut(figure(who, POSES[name])):
                height, width = image.shape
                size = (width // 8 - 1) << 10 | (height // 8 - 1) << 8
                left = x - ANCHOR[0]
                pieces.append([y - ANCHOR[1], size, len(pixels) // 16, [left, -left - width]])
                pixels += sprite_words(image)
            most = max(most, len(pixels) // 16)
            placed = f"(const Piece[]){braces(pieces)}"
            figures.append([words(pixels), placed, len(pixels), len(pieces)])
        table.append(figures)
    colours = [[palettes.words("000 " + text) for text in who.palettes] for who in CHARACTERS]
    return [
        f"const Figure figures[CHARACTERS][POSES] = {braces(table)};",
        f"const u16 fighter_palettes[CHARACTERS][2][16] = {braces(colours)};",
        fits(most, "FIGURE_TILES"),
    ]


def resident() -> list[str]:
    tiles = TileSet()

    def ink(image: Array) -> list[int]:
        return tiles.cells(image, INK_LINE)

    def panel(image: Array, line: int = INK_LINE) -> list[object]:
        return [words(tiles.cells(image, line)), image.shape[1] // 8, image.shape[0] // 8]

    letters = [chr(code) for code in range(ord(" "), ord("Z") + 1)]
    sparks = (Ink.GOLD, Ink.WHITE), (Ink.SKY, Ink.ICE)
    shots = [[props.fire(0), props.fire(1)], [props.wave(0), props.wave(1)], [props.pot()] * 2]
    tables: dict[str, Iterable[object]] = {
        "u16 stage_palette[16]": palettes.words(palettes.STAGE),
        "u16 ink_palette[16]": palettes.words(palettes.INK),
        "u16 courtyard_cells[SCREEN_CELLS]": tiles.cells(stage.courtyard()),
        "u16 menu_cells[SCREEN_CELLS]": ink(stage.menu()),
        "u16 small_letters[TINTS][LETTERS]": [
            [ink(lettering.small(letter, colour))[0] for letter in letters]
            for colour in (Ink.WHITE, Ink.GOLD, Ink.SKY)
        ],
        "u16 large_letters[LETTERS][6]": [ink(lettering.large(letter)) for letter in letters],
        "u16 bar_cells[9][2]": [ink(props.bar(filled)) for filled in range(9)],
        "u16 round_marks[2]": [ink(props.round_mark(won))[0] for won in (False, True)],
        "Panel portraits[CHARACTERS]": [
            panel(props.portrait(head(who), WHITE), 0) for who in CHARACTERS
        ],
        "Panel logo_panel": panel(lettering.headline("DOJO", 176, 56)),
        "Panel fight_panel": panel(lettering.headline("FIGHT!", 160, 40)),
        "Panel knock_out_panel": panel(lettering.headline("K.O.", 112, 40)),
        "Panel versus_panel": panel(lettering.headline("VS", 64, 40)),
        "u16 shot_tiles[3][2]": [[tiles.sprite(image) for image in pair] for pair in shots],
        "u16 spark_tiles[2][3]": [
            [tiles.sprite(props.spark(phase, colours)) for phase in range(3)] for colours in sparks
        ],
        "u16 shadow_tile": [tiles.sprite(props.shadow())],
    }
    return [
        *(f"const {name} = {braces(values)};" for name, values in tables.items()),
        f"const u16 resident_tiles[] = {braces(tiles.words)};",
        f"const u16 resident_words = {len(tiles.words)};",
        fits(len(tiles), "RESIDENT_TILES"),
    ]


if __name__ == "__main__":
    Path(sys.argv[1]).write_text("\n".join(['#include "console/art.h"', *resident(), *fighters()]))
