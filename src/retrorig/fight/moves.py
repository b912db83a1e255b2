"""A fighter's actions as macros, in inputs that are relative to the opponent."""

import re
from collections.abc import Sequence

from retrorig.config.rules import Rules
from retrorig.errors import InputError
from retrorig.fight.notation import parse_inputs

UP, DOWN, TOWARDS, AWAY = 1, 2, 4, 8
STICK = UP | DOWN | TOWARDS | AWAY
FIRST_ATTACK = 16
MACRO_LIMIT_FRAMES = 3600

_STRAIGHT = {"U": UP, "D": DOWN, "F": TOWARDS, "B": AWAY}
_DIAGONAL = {v + h: _STRAIGHT[v] | _STRAIGHT[h] for v in "UD" for h in "FB"}
_SLOT = re.compile(r"special([1-9][0-9]?)", re.IGNORECASE)

Macro = tuple[int, ...]
"""What is held on each frame: the stick's bits, and from FIRST_ATTACK up one bit per attack."""


def compile_macro(text: str, rules: Rules) -> Macro:
    attacks = {name: FIRST_ATTACK << index for index, name in enumerate(rules.buttons)}
    try:
        frames = parse_inputs(
            text, _STRAIGHT | _DIAGONAL | attacks, rules.part_frames, MACRO_LIMIT_FRAMES
        )
    except InputError as error:
        raise InputError(f"In the move {text[:80]!r}: {error}") from None
    # The stick stays where a macro leaves it, so a plain direction need not hold up the next.
    plain = "*" not in text and len(set(frames)) == 1 and not frames[0] & ~STICK
    return tuple(frames[:1] if plain else frames)


def special_slots(rules: Rules) -> tuple[str, ...]:
    """As many as the character with the most needs, so that one network can play them all."""
    most = max((len(character.specials) for character in rules.characters.values()), default=0)
    return tuple(f"special{number + 1}" for number in range(most))


def default_actions(rules: Rules) -> tuple[str, ...]:
    crouching = (f"D+{attack}" for attack in rules.buttons)
    stick = ("N", "F", "B", "D", "DB", "U", "UF", "UB")
    return (*stick, *rules.buttons, *crouching, *special_slots(rules))


def move_name(character: str, action: str, rules: Rules) -> str:
    """What a special's slot holds for this character; any other action is its own name."""
    slot, known = _SLOT.fullmatch(action.strip()), rules.characters.get(character)
    names = list(known.specials) if known else []
    return names[(int(slot[1]) - 1) % len(names)] if slot and names else action


def macros_for(character: str, actions: Sequence[str], rules: Rules) -> list[Macro]:
    """A character with fewer specials than slots repeats them; one with none stands still."""
    known = rules.characters.get(character)
    specials = known.specials if known else {}

    def notation(action: str) -> str:
        slot = _SLOT.fullmatch(action.strip())
        if slot and int(slot[1]) > len(special_slots(rules)):
            raise InputError(
                f"There is no {action}: no character has over {len(special_slots(rules))} "
                "specials. Write a move of your own as inputs, such as 'D, DF, F+HP'."
            )
        return specials.get(move_name(character, action, rules), "N") if slot else action

    return [compile_macro(notation(action), rules) for action in actions]
