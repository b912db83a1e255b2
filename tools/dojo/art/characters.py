"""How the three fighters are built, dressed and coloured."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .palettes import ACCENT, CLOTH, HAIR, SKIN
from .raster import Array

# A stretch of a limb: where it starts and ends (0 the root, 1 the middle joint, 2 the far end),
# its radius at each, and its material.
Stretch = tuple[float, float, float, float, int]


@dataclass(frozen=True)
class Character:
    head: str  # Facing right. abc skin, hij hair, xyz accent, w the white of an eye, # outline.
    shoulders: float  # From the spine to a shoulder joint.
    trunk: tuple[float, float, float]  # Radii at the hips, the waist and the chest.
    # The material at a place on the trunk: pixels forward of the spine, and 0 (hip) to 1 (neck).
    dress: Callable[[Array, Array], Array]
    arm: tuple[Stretch, ...]
    leg: tuple[Stretch, ...]
    hand: tuple[float, int]  # Radius and material.
    foot: tuple[float, int]
    palettes: tuple[str, str]  # Outline, skin, cloth, accent, hair and white, for each player.
    scarf: bool = False
    braid: bool = False


def _tunic(forward: Array, up: Array) -> Array:
    sash = (up > 0.1) & (up < 0.3)
    opening = np.abs(forward - 3) - (up - 0.5) * 10
    return np.select([sash, opening < 0, opening < 1.6], [ACCENT, SKIN, ACCENT], CLOTH)


def _top_and_shorts(forward: Array, up: Array) -> Array:
    top = (up > 0.53) & (up < 0.84 + np.abs(forward - 2) * 0.025)
    bands = ((up > 0.12) & (up <= 0.25)) | (top & (up < 0.61))
    return np.select([bands, top | (up <= 0.12)], [ACCENT, CLOTH], SKIN)


def _singlet(forward: Array, up: Array) -> Array:
    belt = (up > 0.04) & (up < 0.26)
    strap = np.abs(forward - 1 + (up - 0.6) * 20) < 3
    return np.select([belt, (up < 0.74 - forward * 0.012) | strap], [ACCENT, CLOTH], SKIN)


KAZE = Character(
    head="""
        ...h...h..........
        ...hh..hh..h......
        h..ihhhhhhhhh.....
        ihhihhhhhhhhhhh...
        .iiihhihhhhhhhhh..
        ..jiiiihhihhihhhh.
        jiiiiiiiciicihi.h.
        .jjjiijcbcbabci...
        ..jjjjb###ba###...
        .jjcbjbww#aa#w....
        ...cbcbaw#aa#a....
        ...jccbaaaaaaab...
        ....ccbbaaaaba....
        .....ccbaccca.....
        ......ccbaaab.....
        ........cbbb......
    """,
    shoulders=7.5,
    trunk=(7.5, 6.5, 9.5),
    dress=_tunic,
    arm=(
        (0, 0.2, 4.6, 4.4, SKIN),
        (0.55, 1, 4.2, 3.2, SKIN),
        (1.2, 1.4, 3.8, 3.6, SKIN),
        (1.55, 1.8, 3.7, 3.1, ACCENT),
    ),
    leg=((0, 1, 6, 6, CLOTH), (1, 1.35, 6, 5.6, CLOTH), (1.5, 2, 3.9, 2.9, ACCENT)),
    hand=(3.9, SKIN),
    foot=(2.9, SKIN),
    palettes=(
        "112 776 764 643 777 667 446 375 264 143 777 567 346 777",
        "100 653 542 421 732 621 410 366 245 123 446 335 113 666",
    ),
    scarf=True,
)

VOLTA = Character(
    head="""
        ..................
        .......hhhhh......
        ..xy.ihhhhhhhh....
        ..yzihhhhhhhhhh...
        ...iihhihhhhhhhh..
        ...jiiihhihhhihh..
        ...jiiiiicbaacih..
        ...jjiiicbaaaaih..
        ...jjiib###aa##i..
        ...jjcibww#aa#w...
        ....jcbbaw#aa#a...
        ....jxcbaaaaaaa...
        .....ycbbaaaba....
        .......cbajjaa....
        ........cbaab.....
        ..........bb......
    """,
    shoulders=6.5,
    trunk=(7.5, 5, 7.8),
    dress=_top_and_shorts,
    arm=(
        (0, 0.2, 3.9, 3.7, SKIN),
        (0.5, 1, 3.5, 2.9, SKIN),
        (1.2, 1.6, 3.3, 2.9, SKIN),
        (1.65, 1.8, 3.4, 3.4, CLOTH),
    ),
    leg=(
        (0, 0.35, 6.2, 6.5, CLOTH),
        (0.45, 1, 5.4, 3.8, SKIN),
        (1, 1.3, 3.7, 4.1, SKIN),
        (1.4, 2, 4.4, 2.8, ACCENT),
    ),
    hand=(4.9, ACCENT),
    foot=(2.7, SKIN),
    palettes=(
        "211 776 764 643 773 760 640 677 367 246 767 746 524 777",
        "101 653 532 421 637 526 314 363 252 131 247 136 024 666",
    ),
    braid=True,
)

BRUNO = Character(
    head="""
        ..................
        .......aaaaa......
        .....baaaaaaaa....
        ....bbaaaaaaaaa...
        ...cbbaaaaaaaaa...
        ...cbbbaaaaaaaab..
        ...ccbbjjjjaajjj..
        ...jccbbww#aa#w...
        ..cbcjbbbbaaaaab..
        ..cbcjibaaaabbaab.
        ...cjjiihhhhhhhh..
        ...jjiihhihhhihhh.
        ...jjiiiij###jihh.
        ....jjiiihhhhhi...
        .....jjiihihhhi...
        .......jjiiiii....
        .........jjij.....
    """,
    shoulders=10,
    trunk=(10, 11.5, 12.5),
    dress=_singlet,
    arm=(
        (0, 0.15, 6.4, 6.2, SKIN),
        (0.6, 1, 5.8, 4.4, SKIN),
        (1.2, 1.5, 5.2, 4.5, SKIN),
        (1.65, 1.8, 4.6, 4.2, ACCENT),
    ),
    leg=(
        (0, 0.3, 7.8, 7.8, CLOTH),
        (0.45, 1, 7, 5.2, SKIN),
        (1.35, 1.45, 5.7, 5.5, ACCENT),
        (1.55, 2, 5, 4, ACCENT),
    ),
    hand=(5, SKIN),
    foot=(3.6, ACCENT),
    palettes=(
        "211 776 764 643 677 467 246 775 762 540 752 641 420 777",
        "100 643 532 421 362 251 131 742 631 410 555 333 222 666",
    ),
)

CHARACTERS = (KAZE, VOLTA, BRUNO)
LETTERS = {"abc": SKIN, "hij": HAIR, "xyz": ACCENT}
