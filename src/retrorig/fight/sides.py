"""A fight's variables from one player's side, whichever pad that player has."""

from dataclasses import dataclass
from typing import Any

from retrorig.config.rules import Reader, Rules

_ENDINGS = ("round_over", "round_won", "round_lost", "match_over", "match_won", "match_lost")
_NO_ENDING = dict.fromkeys(_ENDINGS, False)
_OPTIONAL = ("x", "y", "status", "score", "damage", "lives")
_KEYS = {n: (f"agent_{n}", f"opponent_{n}") for n in ("health", "rounds_won", *_OPTIONAL)}


@dataclass(frozen=True)
class Ending:
    """Keeps the values at a round's end, because the step goes on into the next round."""

    game_variables: dict[str, Any]
    pairs: dict[str, tuple[int, int]]
    round_winner: int | None
    match_over: bool
    match_winner: int | None

    def flags(self, player: int) -> dict[str, bool]:
        sides = (player, 1 - player)
        rounds = (self.round_winner == side for side in sides)
        matches = (self.match_over and self.match_winner == side for side in sides)
        return dict(zip(_ENDINGS, (True, *rounds, self.match_over, *matches), strict=True))


def read_pairs(rules: Rules, reader: Reader, marks: list[int]) -> dict[str, tuple[int, int]]:
    """Read each variable of both players, player 1's first."""
    ram = rules.ram
    one, two = rules.health(reader)
    pairs = {"health": (max(one, 0), max(two, 0)), "rounds_won": (marks[0], marks[1])}
    return pairs | {name: pair.read(reader) for name in _OPTIONAL if (pair := getattr(ram, name))}


def sided(pairs: dict[str, tuple[int, int]], ending: Ending | None, player: int) -> dict[str, Any]:
    values: dict[str, Any] = ending.flags(player) if ending else dict(_NO_ENDING)
    for name, pair in pairs.items():
        own, other = _KEYS[name]
        values[own], values[other] = pair[player], pair[1 - player]
    return values


def mirrored(variables: dict[str, Any]) -> dict[str, Any]:
    """Return the variables as player 2 would name them: each enemy_NAME trades with its twin."""
    swapped = dict(variables)
    for enemy in (name for name in variables if name.startswith("enemy_")):
        stem = enemy.removeprefix("enemy_")
        for own in (name for name in (stem, f"agent_{stem}") if name in variables):
            swapped[own], swapped[enemy] = variables[enemy], variables[own]
    return swapped
