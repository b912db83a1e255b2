"""A fighter's actions as macros, in inputs that are relative to the opponent."""

import re
from collections.abc import Container, Sequence

from retrorig.config.rules import LONG_NAMES, Rules
from retrorig.errors import InputError
from retrorig.fight.notation import parse_inputs

UP, DOWN, TOWARDS, AWAY, LEFT, RIGHT = 1, 2, 4, 8, 16, 32
STICK = UP | DOWN | TOWARDS | AWAY | LEFT | RIGHT
FIRST_ATTACK = 64
MACRO_LIMIT_FRAMES = 3600

_STRAIGHT = {"U": UP, "D": DOWN, "F": TOWARDS, "B": AWAY}
_DIAGONAL = {v + h: _STRAIGHT[v] | _STRAIGHT[h] for v in "UD" for h in "FB"}
_LONG = {LONG_NAMES[name]: bit for name, bit in _STRAIGHT.items()} | {"LEFT": LEFT, "RIGHT": RIGHT}
_SLOT = re.compile(r"special([1-9][0-9]?)", re.IGNORECASE)

Macro = tuple[int, ...]
"""What is held on each frame: the stick's bits, and from FIRST_ATTACK up one bit per attack."""


def _attacks(rules: Rules) -> dict[str, int]:
    return {name: FIRST_ATTACK << index for index, name in enumerate(rules.buttons)}


def attack_bits(names: Sequence[str], rules: Rules) -> int:
    return sum(bit for name, bit in _attacks(rules).items() if name in names)


def lasting(rules: Rules) -> int:
    """Return the inputs that stay where a macro leaves them."""
    return STICK | attack_bits(rules.held, rules)


def attacks(macro: Macro, rules: Rules) -> bool:
    """Tell whether a macro attacks. Held buttons count only in a game that has no others."""
    idle = STICK if len(rules.held) == len(rules.buttons) else lasting(rules)
    return any(inputs & ~idle for inputs in macro)


def compile_macro(text: str, rules: Rules) -> Macro:
    inputs = _STRAIGHT | _DIAGONAL | _LONG | _attacks(rules)
    try:
        frames = parse_inputs(text, inputs, rules.part_frames, MACRO_LIMIT_FRAMES)
    except InputError as error:
        raise InputError(f"In the move {text[:80]!r}: {error}") from None
    # The stick stays where a macro leaves it, so a mere direction need not hold up the next.
    one_frame = "*" not in text and len(set(frames)) == 1 and not frames[0] & ~lasting(rules)
    return tuple(frames[:1] if one_frame else frames)


def special_slots(rules: Rules) -> tuple[str, ...]:
    """Name enough slots for any character's specials, so that one network can play them all."""
    most = max((len(character.specials) for character in rules.characters.values()), default=0)
    return tuple(f"special{number + 1}" for number in range(most))


def on_stick(directions: str, rules: Rules) -> str:
    """Write a position of the stick, such as DB or D+LEFT, so that no button's name hides it."""
    taken = {name.upper() for name in rules.buttons}
    parts = (
        "+".join(LONG_NAMES[letter] for letter in part) if part in taken - set(_LONG) else part
        for part in directions.split("+")
    )
    return "+".join(parts)


def default_actions(rules: Rules, lacking: Container[str] = ()) -> tuple[str, ...]:
    """Return the actions of a profile that lists none, for a pad without the `lacking` buttons."""
    stick: tuple[str, ...] = ("N", "F", "B", "D", "DB", "U", "UF", "UB")
    if not rules.ram.x:
        stick = ("N", "RIGHT", "LEFT", "D", "D+RIGHT", "D+LEFT", "U", "U+RIGHT", "U+LEFT")
    buttons = [name for name, button in rules.buttons.items() if button.upper() not in lacking]

    def chords(moves: Sequence[str]) -> list[str]:
        return [f"{on_stick(move, rules)}+{button}" for move in moves for button in buttons]

    plain = (*(on_stick(move, rules) for move in stick), *buttons)
    if len(rules.buttons) == len(rules.held) == 1:  # It goes with every direction, as on an Atari.
        return (*plain, *chords(stick[1:]), *special_slots(rules))
    return (*plain, *chords(["D"]), *special_slots(rules), *chords([*stick[1:3], "U"]))


def move_name(character: str, action: str, rules: Rules) -> str:
    """Return the name of a character's special in this slot, or any other action's own."""
    slot = _SLOT.fullmatch(action.strip())
    known = rules.characters.get(character)
    if not (slot and known and known.specials):
        return action
    name = list(known.specials)[(int(slot[1]) - 1) % len(known.specials)]
    return known.specials[name] if known.specials[name] in known.specials else name


def macros_for(character: str, actions: Sequence[str], rules: Rules) -> list[Macro]:
    """Compile a character's actions. Too few specials repeat, and with none it stands still."""
    known = rules.characters.get(character)
    specials = known.specials if known else {}

    def notation(action: str) -> str:
        slot = _SLOT.fullmatch(action.strip())
        if slot and int(slot[1]) > len(special_slots(rules)):
            raise InputError(
                f"There is no {action}: no character has over {len(special_slots(rules))} "
                "specials. Write a move of your own as inputs, such as 'D, DF, F+HP'."
            )
        return specials.get(move_name(character, action, rules), "NOOP") if slot else action

    return [compile_macro(notation(action), rules) for action in actions]
