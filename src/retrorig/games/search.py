"""Narrowing down the places in RAM that a variable could be, by clues about its values."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from retrorig.games.consoles import Console

Ram = Mapping[int, np.ndarray]
"""Blocks of bytes by their first address, in the order in which the game sees them."""
CHANGES = {"fell": np.less, "rose": np.greater, "same": np.equal, "changed": np.not_equal}
Clue = int | str | None
"""A moment's value, or how it compares with the moment before, or nothing."""

_WIDE = ("u2", "i2", "d2", "d3", "u3", "u4", "i4", "d4", "n2", "n3", "n4", "n5", "n6", "n7", "n8")


@dataclass(frozen=True)
class Candidate:
    address: int
    type: str

    @property
    def span(self) -> range:
        return range(self.address, self.address + int(self.type[2]))

    @property
    def least(self) -> int:
        """Return the address of the least significant byte."""
        return self.span[0 if self.type[0] == "<" else -1]

    def read(self, ram: Ram) -> int:
        base = max(start for start in ram if start <= self.address)
        return int(decoded(ram[base], np.array([self.address - base]), self.type)[0][0])


def decoded(block: np.ndarray, offsets: np.ndarray, kind: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the values at the offsets, and whether each is well formed, as decimals may not be."""
    order = kind[0]
    form = kind[1]
    size = int(kind[2])
    value = np.zeros(len(offsets), np.int64)
    sound = np.ones(len(offsets), bool)
    for place in reversed(range(size)) if order == "<" else range(size):
        byte = block[offsets + place].astype(np.int64)
        for digit in {"d": (byte >> 4, byte & 15), "n": (byte & 15,)}.get(form, ()):
            value, sound = 10 * value + digit, sound & (digit < 10)
        if form in "ui":
            value = value << 8 | byte
    return value - (value >> 8 * size - 1 << 8 * size if form == "i" else 0), sound


def types_of(console: Console) -> list[str]:
    """Return the types that a variable may have, the likeliest first."""
    orders = "><" if _usual_order(console) == ">" else "<>"
    return ["|u1", "|i1", "|d1", *(order + kind for order in orders for kind in _WIDE)]


def _usual_order(console: Console) -> str:
    return ">" if console.word_swapped or console.name == "Atari2600" else "<"


def candidates(
    moments: Sequence[Ram], clues: Sequence[Clue], types: Sequence[str]
) -> Iterator[Candidate]:
    for kind in types:
        for base, block in moments[0].items():
            offsets = np.arange(len(block) - int(kind[2]) + 1)
            before = np.zeros(0)
            for ram, clue in zip(moments, clues, strict=True):
                values, fits = decoded(ram[base], offsets, kind)
                if clue is not None:
                    fits &= (
                        CHANGES[clue](values, before) if isinstance(clue, str) else values == clue
                    )
                offsets, before = offsets[fits], values[fits]
            yield from (Candidate(base + offset, kind) for offset in offsets.tolist())


def by_place(found: Iterable[Candidate], moments: Sequence[Ram]) -> list[list[Candidate]]:
    """Group the readings of one place: those whose least byte that varies is the same."""
    varying = {
        base + offset
        for base, block in moments[0].items()
        for ram in moments[1:]
        for offset in np.flatnonzero(ram[base] != block).tolist()
    }
    places: dict[int, list[Candidate]] = {}
    for one in found:
        least_first = one.span if one.type[0] == "<" else one.span[::-1]
        place = next((address for address in least_first if address in varying), least_first[0])
        places.setdefault(place, []).append(one)
    return list(places.values())


def alike(readings: Sequence[Candidate], console: Console) -> list[Candidate]:
    """Return those of a place's readings that differ from the likeliest only in width or sign."""
    first = readings[0]
    order = _usual_order(console) if first.type[0] == "|" else first.type[0]
    forms = "ui" if first.type[1] in "ui" else first.type[1]
    return [
        one
        for one in readings
        if one.type[0] in (order, "|") and one.type[1] in forms and one.least == first.least
    ]


def steadiest(readings: Sequence[Candidate], values: np.ndarray, widest: bool) -> Candidate:
    """Return the widest, or the narrowest, of the readings that jump least.

    `values` has a row for each moment and a column for each reading. One that is too narrow or
    lacks a sign jumps where it wraps around, and one that is too wide where its neighbour changes.
    """
    jumps = np.abs(np.diff(values, axis=0)).max(axis=0, initial=0)

    def rank(column: int) -> tuple[int, bool, int]:
        is_offset = values[0, column] != values[0, 0]  # By a neighbour that never changes.
        return jumps[column], is_offset, len(readings[column].span) * (-1 if widest else 1)

    return readings[min(range(len(readings)), key=rank)]
