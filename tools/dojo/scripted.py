"""A player of a few rules, to show that Dojo's hardest level can be beaten on an agent's tick.

It plays Kaze, and reads only what the game's profile names: positions, statuses and projectiles.
"""

from retrorig.config.rules import Reader, Rules

THROW_RANGE, UPPERCUT_RANGE, BLOW_RANGE, SHOT_RANGE, FIREBALL_RANGE = 40, 64, 110, 70, 130


def scripted_action(rules: Rules, read: Reader, me: int) -> str:
    ram, statuses, foe = rules.ram, rules.statuses, 1 - me
    x, status = ram.x.read(read), ram.status.read(read)[foe]
    apart = abs(x[me] - x[foe])
    if status in (statuses["stunned"], statuses["thrown"]):
        return "F"
    if ram.y.read(read)[foe] < rules.ground_y:
        return "special2" if apart < UPPERCUT_RANGE else "B"
    if (
        ram.projectile.read(read)[foe]
        and abs(ram.projectile_x.read(read)[foe] - x[me]) < SHOT_RANGE
    ):
        return "DB"
    if apart <= THROW_RANGE:
        return "F+HP"
    if status in (statuses["attacking"], statuses["special"]) and apart < BLOW_RANGE:
        return "DB"
    return "special1" if apart > FIREBALL_RANGE else "F"
