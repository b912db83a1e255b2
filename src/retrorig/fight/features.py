"""What one player knows of a fight, as numbers of about unit size."""

from typing import TYPE_CHECKING

import numpy as np

from retrorig.config.rules import Reader, Rules, Variable

if TYPE_CHECKING:
    from retrorig.config.env import EnvSpec

Stamps = list[list[float]]
_UNIT_PIXELS = 100
_LONG_MACRO_FRAMES = 60


def _one_hot(name: str, rules: Rules) -> list[float]:
    return [float(name == other) for other in rules.characters]


def _highest(variable: Variable) -> int:
    return {"d": 100, "n": 10}.get(variable.type[1], 256) ** int(variable.type[2])


def identity(rules: Rules, character: str, player: int, busy_frames: int) -> list[float]:
    """Return what a picture does not show, from 0 to 1: side, macro under way, and character."""
    busy = min(1.0, 0.25 + busy_frames / _LONG_MACRO_FRAMES) if busy_frames else 0.0
    return [float(player == 0), float(player == 1), busy, *_one_hot(character, rules)]


def stamps(own: list[float], action: int | None, spec: "EnvSpec") -> Stamps:
    """Return the rows that are written over a picture: the identity, and which move began last.

    Long macros look alike until they end, so without that row they would all get one value.
    """
    actions = range(len(spec.actions) + len(spec.fight.macros))
    return [own, [float(one == action) for one in actions]] if spec.fight.show_move else [own]


def features(
    rules: Rules, reader: Reader, player: int, faces_right: bool, busy_frames: int
) -> np.ndarray:
    """Return a player's features. Horizontal distances count towards the opponent."""
    ram = rules.ram
    names = rules.character_names(reader)
    x = ram.x.read(reader) if ram.x else ()
    scale = (1 if faces_right else -1) / _UNIT_PIXELS
    values = identity(rules, names[player], player, busy_frames)
    values += _one_hot(names[1 - player], rules)
    if x:
        values.append(abs(x[0] - x[1]) / _UNIT_PIXELS)
    if ram.timer:
        values.append(ram.timer.read(reader) / (rules.rounds.timer_start or _highest(ram.timer)))
    for who in (player, 1 - player):
        values.append(max(rules.health(reader)[who], 0) / rules.bar)
        if x:
            values.append((x[who] - rules.centre_x) * scale)
        if ram.lives:
            values.append(ram.lives.read(reader)[who])
        if ram.y:
            values.append((rules.ground_y - ram.y.read(reader)[who]) / _UNIT_PIXELS)
        if ram.status:
            status = ram.status.read(reader)[who]
            values += [float(status == code) for code in rules.statuses.values()]
        if ram.projectile:
            live = bool(ram.projectile.read(reader)[who])
            values.append(live)
            if ram.projectile_x:
                values.append(live * (ram.projectile_x.read(reader)[who] - x[player]) * scale)
    return np.array(values, np.float32)
