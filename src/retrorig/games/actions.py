"""A game's default actions in training, from the button combinations that stable-retro lists."""

from collections.abc import Sequence
from itertools import product

from retrorig.games.catalog import Game
from retrorig.games.integration import Integration

_MOST_ACTIONS = 40  # Each has a value to learn, and exploring has to try them all.
_DIRECTIONS = frozenset({"UP", "DOWN", "LEFT", "RIGHT"})
_PAUSING = {"START", "SELECT"}
# The directions that buttons are pressed with, the most useful first; and whether chords are too.
_MOVES = [
    (("",), True),
    (("LEFT", "RIGHT"), False),
    (("LEFT", "RIGHT"), True),
    (("DOWN",), False),
    (("UP",), False),
    (("UP", "DOWN"), True),
    (("UP+LEFT", "UP+RIGHT", "DOWN+LEFT", "DOWN+RIGHT"), True),
]


def listed_actions(game: Game, integration: Integration) -> list[str]:
    """`listed` is a scenario's own list, in which even START is a button to play with.

    The console's basic actions keep their order. Each kind of further one is added if all of that
    kind fit.
    """
    console, listed = game.console, integration.scenario.get("actions")
    groups = [
        [console.mask("+".join(one or ["NOOP"])) for one in g] for g in listed or console.actions
    ]
    allowed = {sum(masks) for masks in product(*groups)} | {0}
    pressed = [
        "+".join(button.upper() for button in one)
        for group in listed or console.actions
        for one in group
        if one and not _DIRECTIONS & set(one) and (listed or not _PAUSING & set(one))
    ]

    def new(names: Sequence[str]) -> dict[int, str]:
        masks = {console.mask(name): name for name in names}
        return {m: name for m, name in masks.items() if m in allowed and m not in actions}

    actions: dict[int, str] = {}
    actions |= new(console.basic_actions)
    for moves, chords in _MOVES:
        presses = [buttons for buttons in pressed if chords or "+" not in buttons]
        more = new([f"{move}+{buttons}".lstrip("+") for buttons in presses for move in moves])
        if moves == ("",) or len(actions) + len(more) <= _MOST_ACTIONS:
            actions |= more
    return list(actions.values())
