"""The [fight] table of a profile. Plain dataclasses, so that workers need no pydantic."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar, Literal

Reader = Callable[[int, str], int]
"""Gives the value at an address, of a type in stable-retro's notation."""


class _Table:
    __pydantic_config__: ClassVar = {"extra": "forbid"}


def _require(condition: object, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)


@dataclass(frozen=True)
class Variable(_Table):
    address: int
    type: str = "|u1"

    def __post_init__(self) -> None:
        _require(re.fullmatch(r"[<>|][iud][1-4]", self.type), "type should be like '|u1' or '>i2'")

    def read(self, reader: Reader) -> int:
        return reader(self.address, self.type)


@dataclass(frozen=True)
class Pair(_Table):
    """A variable that each player has, player 1's first."""

    addresses: tuple[int, int]
    type: str = "|u1"

    def __post_init__(self) -> None:
        Variable(0, self.type)

    def read(self, reader: Reader) -> tuple[int, int]:
        return reader(self.addresses[0], self.type), reader(self.addresses[1], self.type)


@dataclass(frozen=True)
class Ram(_Table):
    health: Pair
    x: Pair
    timer: Variable
    y: Pair | None = None
    status: Pair | None = None
    character: Pair | None = None
    human: Pair | None = None
    rounds_won: Pair | None = None
    projectile: Pair | None = None
    projectile_x: Pair | None = None
    ladder: Variable | None = None
    seconds: Variable | None = None
    """The timer as the screen shows it."""


@dataclass(frozen=True)
class Rounds(_Table):
    full_health: int
    knocked_out: int
    """The highest health that is a knock-out."""
    timer_start: int
    """The timer rests here before each round, and falls once the players have control."""
    time_out: int
    """The highest timer value that is a time-out."""
    to_win: int = 2
    most: int = 4
    ladder_matches: int = 1
    scene_limit_frames: int = 7200

    def __post_init__(self) -> None:
        _require(self.full_health > max(self.knocked_out, 0), "full_health should be the higher")
        _require(self.timer_start > max(self.time_out, 0), "timer_start should be above time_out")
        _require(1 <= self.to_win <= self.most, "to_win should be from 1 to most")


@dataclass(frozen=True)
class Character(_Table):
    id: int
    specials: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class ButtonTable(_Table):
    """Where the game keeps a player's own mapping: a byte per attack, in the order of `buttons`."""

    addresses: tuple[int, ...]
    codes: dict[str, int]


@dataclass(frozen=True)
class Generator(_Table):
    address: int
    type: str
    rule: Literal["any", "triple-high"] = "any"
    start: int = 1

    def __post_init__(self) -> None:
        Variable(0, self.type)


@dataclass(frozen=True)
class DifficultyByte(_Table):
    address: int
    values: tuple[int, ...]
    """One per level, easiest first."""

    def __post_init__(self) -> None:
        _require(self.values and all(0 <= v < 256 for v in self.values), "values should be bytes")


@dataclass(frozen=True)
class Signature(_Table):
    address: int
    hex: str

    def __post_init__(self) -> None:
        _require(bytes.fromhex(self.hex), "hex should hold at least one byte")


@dataclass(frozen=True)
class StateLayout(_Table):
    """Where the console's RAM lies within a save state."""

    address: int
    size: int
    offset: int
    word_swapped: bool = False


@dataclass(frozen=True)
class Rules(_Table):
    ram: Ram
    rounds: Rounds
    buttons: dict[str, str]
    """The console's button for each attack."""
    confirmed: bool = False
    """Whether `retrorig doctor` has passed on the real game."""
    part_frames: int = 2
    centre_x: int = 128
    ground_y: int = 128
    statuses: dict[str, int] = field(default_factory=dict)
    characters: dict[str, Character] = field(default_factory=dict)
    button_table: ButtonTable | None = None
    state: StateLayout | None = None
    generator: Generator | None = None
    difficulty: tuple[DifficultyByte, ...] = ()
    """The first is the setting itself, from which a state's level is read."""
    signature: tuple[Signature, ...] = ()

    def __post_init__(self) -> None:
        _require(self.part_frames >= 1, "part_frames should be 1 or more")
        _require(
            self.state or not (self.generator or self.difficulty or self.signature),
            "generator, difficulty and signature need [fight.state]",
        )
        _require(
            len({len(byte.values) for byte in self.difficulty}) <= 1,
            "each difficulty byte needs as many values as the others",
        )

    @property
    def levels(self) -> int:
        return len(self.difficulty[0].values) if self.difficulty else 0

    def character_names(self, reader: Reader) -> tuple[str, str]:
        """Without a character variable, both players are the first character listed."""
        if self.ram.character is None:
            only = next(iter(self.characters), "fighter")
            return only, only
        names = {character.id: name for name, character in self.characters.items()}
        one, two = self.ram.character.read(reader)
        return names.get(one, f"#{one}"), names.get(two, f"#{two}")

    def humans(self, reader: Reader) -> list[int]:
        """The players, 0 and 1, that pads control."""
        flags = self.ram.human.read(reader) if self.ram.human else (1, 0)
        return [player for player in (0, 1) if flags[player]]
