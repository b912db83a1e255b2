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

    def read(self, ram: Ram) -> int:
        base = max(start for start in ram if start <= self.address)
        return int(decoded(ram[base], np.array([self.address - base]), self.type)[0][0])


def decoded(block: np.ndarray, offsets: np.ndarray, kind: str) -> tuple[np.ndarray, np.ndarray]:
    """The values at the offsets; and whether each is well formed, as a decimal may not be."""
    order, form, size = kind[0], kind[1], int(kind[2])
    value, sound = np.zeros(len(offsets), np.int64), np.ones(len(offsets), bool)
    for place in reversed(range(size)) if order == "<" else range(size):
        byte = block[offsets + place].astype(np.int64)
        for digit in {"d": (byte >> 4, byte & 15), "n": (byte & 15,)}.get(form, ()):
            value, sound = 10 * value + digit, sound & (digit < 10)
        if form in "ui":
            value = value << 8 | byte
    return value - (value >> 8 * size - 1 << 8 * size if form == "i" else 0), sound


def types_of(console: Console) -> list[str]:
    """The likeliest first."""
    usual, other = "><" if console.word_swapped or console.name == "Atari2600" else "<>"
    return ["|u1", "|i1", "|d1", *(order + kind for order in (usual, other) for kind in _WIDE)]


def candidates(
    moments: Sequence[Ram], clues: Sequence[Clue], types: Sequence[str]
) -> Iterator[Candidate]:
    for kind in types:
        for base, block in moments[0].items():
            offsets, before = np.arange(len(block) - int(kind[2]) + 1), np.zeros(0)
            for ram, clue in zip(moments, clues, strict=True):
                values, fits = decoded(ram[base], offsets, kind)
                if clue is not None:
                    fits &= (
                        CHANGES[clue](values, before) if isinstance(clue, str) else values == clue
                    )
                offsets, before = offsets[fits], values[fits]
            yield from (Candidate(base + offset, kind) for offset in offsets.tolist())


def by_place(found: Iterable[Candidate], moments: Sequence[Ram]) -> list[list[Candidate]]:
    """Those whose least byte that varies is the same are readings of one place."""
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
