"""Reading and changing a fight inside a save state's bytes, with no emulator."""

from functools import cache
from typing import Any, Literal

import numpy as np

from retrorig.config.rules import Generator, Rules, StateLayout
from retrorig.errors import InputError
from retrorig.fight.controller import attack_buttons


def _order(kind: str) -> Literal["little", "big"]:
    return "little" if kind[0] == "<" else "big"


@cache
def generator_values(generator: Generator) -> tuple[int, ...] | range:
    """Return the values that the game's own generator goes through. Others may be dead ends."""
    if generator.rule == "any":
        return range(1, 1 << 8 * int(generator.type[2]))
    seen: dict[int, None] = {}
    value = generator.start
    while value not in seen:
        seen[value] = None
        high = value * 3 >> 8 & 0xFF
        value = high << 8 | (value + high) & 0xFF
    return tuple(seen)


class SavedFight:
    def __init__(self, rules: Rules, payload: bytes, *, two_players: bool = False) -> None:
        if not rules.state:
            raise InputError("The game's profile has no [fight.state], so states cannot be read.")
        self._rules = rules
        self._two_players = two_players
        self.payload = bytearray(payload)

    def _places(self, address: int, count: int) -> list[int]:
        layout = self._layout_of(address, count)
        if (offset := self._offset_of(layout)) is None:
            raise InputError("The state is too short to hold the game's RAM. Get a whole copy.")
        start = address - layout.address
        return [offset + (at ^ layout.word_swapped) for at in range(start, start + count)]

    def _layout_of(self, address: int, count: int) -> StateLayout:
        for layout in self._rules.state:
            if layout.holds(address) and layout.holds(address + count - 1):
                return layout
        raise InputError(f"The profile's address {address:#x} lies outside [fight.state].")

    def _offset_of(self, layout: StateLayout) -> int | None:
        """Return where a block of RAM begins, or None if the state does not hold all of it."""
        label = layout.after.encode()
        found = self.payload.find(label)
        offset = found + len(label) + layout.offset
        return offset if found >= 0 and offset + layout.size <= len(self.payload) else None

    def _bytes(self, address: int, count: int) -> bytes:
        return bytes(self.payload[place] for place in self._places(address, count))

    def read(self, address: int, kind: str) -> int:
        return int.from_bytes(
            self._bytes(address, int(kind[2])), _order(kind), signed=kind[1] == "i"
        )

    def write(self, address: int, kind: str, value: int) -> None:
        size = int(kind[2])
        data = (value % (1 << 8 * size)).to_bytes(size, _order(kind))
        for place, byte in zip(self._places(address, size), data, strict=True):
            self.payload[place] = byte

    @property
    def has_signature(self) -> bool:
        marks = [(mark.address, bytes.fromhex(mark.hex)) for mark in self._rules.signature]
        whole = all(self._offset_of(self._layout_of(at, len(b))) is not None for at, b in marks)
        return whole and bool(marks) and all(self._bytes(at, len(b)) == b for at, b in marks)

    def seed(self, rng: np.random.Generator) -> None:
        if generator := self._rules.generator:
            values = generator_values(generator)
            self.write(generator.address, generator.type, values[rng.integers(len(values))])

    @property
    def difficulty(self) -> int | None:
        return self._rules.level(self.read)

    def set_difficulty(self, level: int) -> None:
        if not self._rules.levels:
            raise InputError("The game's profile lists no difficulty bytes.")
        if not 1 <= level <= self._rules.levels:
            raise InputError(f"There is no difficulty {level}. Use 1 to {self._rules.levels}.")
        for byte in self._rules.difficulty:
            if not (byte.adapts and self.ladder_position):
                self.write(byte.address, "|u1", byte.values[level - 1])

    @property
    def ladder_position(self) -> int:
        """Return how many opponents have been beaten."""
        return self._rules.ram.ladder.read(self.read) if self._rules.ram.ladder else 0

    @property
    def humans(self) -> list[int]:
        return self._rules.humans(self.read, two_players=self._two_players)

    @property
    def buttons(self) -> Literal["default", "remapped", "unknown"]:
        rules = self._rules
        found = [attack_buttons(rules, self.read, player) for player in self.humans]
        if None in found:
            return "unknown"
        return "default" if all(b == list(rules.buttons.values()) for b in found) else "remapped"

    def describe(self) -> dict[str, Any]:
        rules, read = self._rules, self.read
        marks = rules.ram.rounds_won.read(read) if rules.ram.rounds_won else (None, None)
        timer = rules.ram.seconds or rules.ram.timer
        players = {
            f"p{player + 1}": {
                "character": rules.character_names(read)[player],
                "health": rules.health(read)[player],
                "rounds_won": marks[player],
                "human": player in self.humans,
            }
            for player in (0, 1)
        }
        return {
            "difficulty": self.difficulty,
            **players,
            "timer": timer and timer.read(read),
            "ladder_position": self.ladder_position,
            "buttons": self.buttons,
        }
