"""The [fight] table of a profile. Plain dataclasses, so that workers need no pydantic."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar, Literal

Reader = Callable[[int, str], int]
"""Gives the value at an address, of a type in stable-retro's notation."""
LONG_NAMES = {"N": "NOOP", "U": "UP", "D": "DOWN", "F": "FORWARD", "B": "BACK"}
"""Each direction's second name, for a game in which a button has its first."""
_USUAL_BAR = 100


class _Table:
    __pydantic_config__: ClassVar = {"extra": "forbid"}


def _require(condition: object, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)


def _value(reader: Reader, address: int, kind: str) -> int:
    """The core would wrap a decimal's digit above 9, as in Boxing's sign for a knock-out."""
    if kind[1] not in "dn":
        return reader(address, kind)
    bits = 4 if kind[1] == "d" else 8
    value = reader(address, f"{kind[0]}u{kind[2]}")
    return sum(
        (value >> bits * place & 15) * 10**place for place in range(8 * int(kind[2]) // bits)
    )


@dataclass(frozen=True)
class Variable(_Table):
    address: int
    type: str = "|u1"

    def __post_init__(self) -> None:
        known = re.fullmatch(r"[<>|][iudn][1-8]", self.type)
        _require(known, "type should be like '|u1' or '>i2'")

    def read(self, reader: Reader) -> int:
        return _value(reader, self.address, self.type)


@dataclass(frozen=True, kw_only=True)
class RamValue(Variable):
    """A condition on a variable. Every comparison that is given must hold."""

    equals: int | None = None
    above: int | None = None
    below: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _require({self.equals, self.above, self.below} != {None}, "needs equals, above or below")

    def __str__(self) -> str:
        bounds = {"": self.equals, "above ": self.above, "below ": self.below}
        said = " and ".join(f"{word}{n}" for word, n in bounds.items() if n is not None)
        return f"the value {said} at {self.address:#x}"

    def holds(self, reader: Reader) -> bool:
        value = self.read(reader)
        return (
            self.equals in (None, value)
            and (self.above is None or value > self.above)
            and (self.below is None or value < self.below)
        )


@dataclass(frozen=True)
class Pair(_Table):
    """A variable that each player has, player 1's first."""

    addresses: tuple[int, int]
    type: str = "|u1"
    second_type: str = ""
    """Where player 2's differs."""

    def __post_init__(self) -> None:
        Variable(0, self.type)
        Variable(0, self.second_type or self.type)

    def read(self, reader: Reader) -> tuple[int, int]:
        one, two = self.addresses
        return _value(reader, one, self.type), _value(reader, two, self.second_type or self.type)


@dataclass(frozen=True)
class Ram(_Table):
    health: Pair | None = None
    damage: Pair | None = None
    """What each player has taken, counting up."""
    score: Pair | None = None
    lives: Pair | None = None
    x: Pair | None = None
    timer: Variable | None = None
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
    partner_health: tuple[tuple[Variable, ...], tuple[Variable, ...]] = ((), ())
    """The health of each side's further fighters. Damage to them is damage to their side."""

    def __post_init__(self) -> None:
        given = [pair for pair in (self.health, self.damage, self.score) if pair]
        _require(len(given) == 1, "should have one of health, damage and score")

    @property
    def addresses(self) -> list[int]:
        parts = (*vars(self).values(), *self.partner_health[0], *self.partner_health[1])
        paired = (at for part in parts if isinstance(part, Pair) for at in part.addresses)
        return [*paired, *(part.address for part in parts if isinstance(part, Variable))]


@dataclass(frozen=True)
class Rounds(_Table):
    full_health: int | None = None
    """Or the damage, or the score, that ends a round."""
    knocked_out: int = 0
    """The highest health that is a knock-out."""
    timer_start: int | None = None
    """The timer rests here before each round, and falls once the players have control."""
    time_out: int = 0
    """The highest timer value that is a time-out."""
    by_counter: bool = False
    """A round lasts until `rounds_won` rises, whatever the health."""
    last_life: int = 0
    """What `lives` shows once a player has none."""
    to_win: int = 2
    most: int = 4
    ladder_matches: int = 1
    scene_limit_frames: int = 7200
    live: RamValue | None = None
    """A round starts only while this holds, which tells a fight from a menu."""

    def __post_init__(self) -> None:
        full, start = self.full_health, self.timer_start
        _require(
            full is None or full > max(self.knocked_out, 0), "full_health should be the higher"
        )
        _require(
            start is None or start > max(self.time_out, 0), "timer_start should be above time_out"
        )
        _require(1 <= self.to_win <= self.most, "to_win should be from 1 to most")


@dataclass(frozen=True)
class Match(_Table):
    """What the game itself says of a match's end. No count of rounds or lives then ends one."""

    won: tuple[RamValue, RamValue]
    """What holds if player 1 has won, and if player 2 has. Both or neither is a draw."""
    over: RamValue | None = None
    """Without it, a match is over as soon as one of `won` holds."""

    def is_over(self, reader: Reader) -> bool:
        return any(one.holds(reader) for one in ([self.over] if self.over else self.won))

    def winner(self, reader: Reader) -> int | None:
        one, two = (condition.holds(reader) for condition in self.won)
        return None if one == two else int(two)


@dataclass(frozen=True)
class Character(_Table):
    id: int
    specials: dict[str, str] = field(default_factory=dict)
    """The inputs of each special, or the name of another that takes its slot."""
    settled: bool = False
    """Whether the specials are played as they are written, and never tried first."""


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
    adapts: bool = False
    """Whether the game changes it along the ladder. Then it is set for the first opponent only."""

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
    """Where one block of the console's RAM lies within a save state."""

    address: int
    size: int
    offset: int
    word_swapped: bool = False
    after: str = ""
    """The label with which the core begins the block. `offset` counts from its end."""

    def holds(self, address: int) -> bool:
        return 0 <= address - self.address < self.size


@dataclass(frozen=True)
class MenuStep(_Table):
    press: str = "N"
    """Inputs in the console's buttons. With `until` they repeat, and may not be played at all."""
    until: Literal["character", "opponent", "fight"] | RamValue | None = None
    """The wanted character's or opponent's id in RAM, a round's start, or any value in RAM."""
    roster: tuple[tuple[str, ...], ...] = ()
    """The rows of a select screen that comes somewhere among this step's presses."""

    def __post_init__(self) -> None:
        _require(self.until == "fight" or not self.roster, 'a roster needs until = "fight"')


@dataclass(frozen=True)
class Menus(_Table):
    """The ways from power-on to a fight."""

    one_player: tuple[MenuStep, ...] = ()
    """For the right side, the same steps are played on the second pad."""
    two_players: tuple[MenuStep, ...] = ()
    tap_frames: int = 4
    """How long each part of `press` lasts, unless it says."""

    def __post_init__(self) -> None:
        _require(self.tap_frames >= 1, "tap_frames should be 1 or more")
        early = (*self.one_player[:-1], *self.two_players[:-1])
        _require(all(step.until != "fight" for step in early), "only a last step ends in a fight")

    def steps(self, humans: int) -> tuple[MenuStep, ...]:
        return self.two_players if humans == 2 else self.one_player


@dataclass(frozen=True)
class QuickWin(_Table):
    """How to win a round by writing to RAM, on the way to a later opponent."""

    timer: int = 0
    """The timer just before it runs out. Without it, the opponent is knocked out instead."""
    health_copy: Pair | None = None
    """A second place where the game keeps the health."""


@dataclass(frozen=True)
class Rules(_Table):
    ram: Ram
    buttons: dict[str, str]
    """The console's button for each attack."""
    rounds: Rounds = Rounds()
    match: Match | None = None
    held: tuple[str, ...] = ()
    """Those of `buttons` that stay down from one action to the next, as a block must."""
    held_in_versus: tuple[str, ...] = ()
    """Those of `buttons` that are always down when two humans play, such as one that serves."""
    second_player: dict[str, str] = field(default_factory=dict)
    """What the core takes for each of player 2's buttons: one of pad 1's, or 2:NAME."""
    confirmed: bool = False
    """Whether `retrorig doctor` has passed on the real game."""
    checked_on_states: bool = False
    """Whether the addresses fit the bytes of the game's save states."""
    part_frames: int = 2
    centre_x: int = 128
    ground_y: int = 128
    statuses: dict[str, int] = field(default_factory=dict)
    characters: dict[str, Character] = field(default_factory=dict)
    button_table: ButtonTable | None = None
    state: tuple[StateLayout, ...] = ()
    """By default, the console's."""
    generator: Generator | None = None
    difficulty: tuple[DifficultyByte, ...] = ()
    """The first is the setting itself, from which a state's level is read."""
    signature: tuple[Signature, ...] = ()
    menus: Menus | None = None
    quick_win: QuickWin | None = None

    def __post_init__(self) -> None:
        ram, rounds = self.ram, self.rounds
        _require(self.part_frames >= 1, "part_frames should be 1 or more")
        _require(set(self.held) <= set(self.buttons), "held should name some of buttons")
        _require(
            set(self.held_in_versus) <= set(self.buttons), "held_in_versus should name some buttons"
        )
        _require(ram.rounds_won or not rounds.by_counter, "by_counter needs ram.rounds_won")
        _require(ram.timer or not rounds.timer_start, "timer_start needs ram.timer")
        _require(ram.health or not self.quick_win, "quick_win needs ram.health")
        _require(self.state or not self.menus, "menus need [fight.state]")
        _require(
            not self.menus or ram.character or len(self.characters) < 2,
            "menus need ram.character, to check which of the characters they lead to",
        )
        taken = {name.upper() for name in self.buttons}
        for short, long in LONG_NAMES.items():
            _require({short, long} - taken, f"buttons cannot be named both {short} and {long}")
        _require(ram.x or not ram.projectile_x, "ram.projectile_x needs ram.x")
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

    def level(self, reader: Reader) -> int | None:
        for setting in self.difficulty[:1]:
            if (value := reader(setting.address, "|u1")) in setting.values:
                return setting.values.index(value) + 1
        return None

    @property
    def reads_matchups(self) -> bool:
        """Tell whether a state's bytes say who fights, or at which level."""
        return bool(self.state and (self.ram.character or self.levels or self.menus))

    @property
    def cast(self) -> list[str]:
        """Return the characters' names. A game that lists none has one."""
        return list(self.characters) or ["fighter"]

    @property
    def evidence(self) -> str:
        if self.confirmed:
            return "run on the ROM"
        return "checked on states" if self.checked_on_states else "unchecked"

    @property
    def bar(self) -> int:
        """A whole health bar, or what stands for one."""
        return self.rounds.full_health or _USUAL_BAR

    def health(self, reader: Reader) -> tuple[int, int]:
        """Damage, or the opponent's score, is taken off a whole bar."""
        ram = self.ram
        if ram.health:
            return ram.health.read(reader)
        one, two = ram.damage.read(reader) if ram.damage else ram.score.read(reader)[::-1]  # type: ignore[union-attr]
        return self.bar - one, self.bar - two

    def character_names(self, reader: Reader) -> tuple[str, str]:
        """Without a character variable, both players are the first character listed."""
        if self.ram.character is None:
            return self.cast[0], self.cast[0]
        names = {character.id: name for name, character in self.characters.items()}
        one, two = self.ram.character.read(reader)
        return names.get(one, f"#{one}"), names.get(two, f"#{two}")

    def humans(self, reader: Reader | None, *, two_players: bool) -> list[int]:
        """Return the players, 0 and 1, that pads control: by RAM, or else by `two_players`."""
        named = (1, two_players)
        flags = self.ram.human.read(reader) if self.ram.human and reader else named
        return [player for player in (0, 1) if flags[player]]
