"""Measures how hard each of Dojo's levels is, and fails if one is outside its limits."""

import argparse
import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from gymnasium import Space
from native import NativeDojo
from scripted import scripted_action

from retrorig.config.env import EnvSpec
from retrorig.emulator.core import Emulator
from retrorig.envs.backends.fight import FightBackend
from retrorig.envs.base_env import BaseEnv
from retrorig.games.states import find_state
from retrorig.tasks.opening import open_game

LEVELS = range(1, 9)
RANDOM_LIMITS = {1: (25, 60), 8: (0, 2)}
"""The least and the most that random play may win, in percent."""
REPEAT_LIMITS = {4: 50, 8: 15}
SCRIPTED_LEAST = 50

Player = Callable[[], int]


@dataclass(frozen=True)
class Result:
    won_percent: float
    round_frames: float
    """The mean length of a round that somebody won."""


class BlindBackend(FightBackend):
    """No player here looks at an observation, so none is made."""

    def space_of(self, spec: EnvSpec) -> Space:
        return Space()

    def observe(self) -> None:
        return None


class Arena:
    """Matches as an agent meets them, with the game's default settings."""

    def __init__(self, matches: int, emulate: bool = False) -> None:
        spec = EnvSpec(game="Dojo-Genesis", observation="features", try_specials=False)
        self._build_spec = build_spec = open_game(spec).build_spec
        self._console = (
            Emulator(build_spec.game, build_spec.rom, build_spec.integration)
            if emulate
            else NativeDojo(build_spec.game)
        )
        self._backend = BlindBackend(self._console, build_spec.spec, build_spec.rules)
        self._matches = matches
        self.actions = self._backend.action_names

    def play(self, level: int, player: Player) -> Result:
        spec = self._build_spec.spec
        env = BaseEnv(self._backend, spec, find_state(self._build_spec.game, f"level{level}"))
        wins = rounds = steps = 0
        for match in range(self._matches):
            env.reset(seed=match)
            while not any(env.step(player())[2:4]):
                steps += 1
            outcome = self._backend.outcome()
            wins += bool(outcome["won"])
            rounds += outcome["rounds_won"] + outcome["rounds_lost"]
        return Result(100 * wins / self._matches, steps * spec.frame_skip / max(rounds, 1))

    def random(self) -> Player:
        rng = np.random.default_rng(0)
        return lambda: int(rng.integers(len(self.actions)))

    def repeating(self, action: str) -> Player:
        index = self.actions.index(action)
        return lambda: index

    def scripted(self) -> Player:
        rules, read = self._build_spec.rules, self._console.read
        return lambda: self.actions.index(scripted_action(rules, read, self._backend.player))

    def close(self) -> None:
        self._backend.close()


def measure_random(arena: Arena) -> list[str]:
    """Like the other two, it prints its figures and returns what is outside the limits."""
    won = {}
    for level in LEVELS:
        result = arena.play(level, arena.random())
        won[level] = result.won_percent
        print(
            f"random, level {level}: {won[level]:.1f} %, {result.round_frames:.0f} frames a round"
        )
    faults = [
        f"Random play should win {least} to {most} % at level {level}."
        for level, (least, most) in RANDOM_LIMITS.items()
        if not least <= won[level] <= most
    ]
    easier = [level for level in LEVELS[1:] if won[level] > won[level - 1]]
    return faults + [f"Level {level} is easier than level {level - 1}." for level in easier]


def measure_repeats(arena: Arena) -> list[str]:
    faults = []
    for level, most in REPEAT_LIMITS.items():
        won = {name: arena.play(level, arena.repeating(name)).won_percent for name in arena.actions}
        winners = [f"{name} {won[name]:.1f} %" for name in arena.actions if won[name]]
        print(f"one action, level {level}: {'; '.join(winners) or 'none wins'}")
        faults += [
            f"{name} wins over {most} % at level {level}." for name in won if won[name] > most
        ]
    return faults


def measure_scripted(arena: Arena) -> list[str]:
    for level in LEVELS:
        result = arena.play(level, arena.scripted())
        won = result.won_percent
        print(f"scripted, level {level}: {won:.1f} %, {result.round_frames:.0f} frames a round")
    return [] if won > SCRIPTED_LEAST else ["The scripted player does not beat the last level."]


MEASURES = {"random": measure_random, "repeats": measure_repeats, "scripted": measure_scripted}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--matches", type=int, default=200, help="for each player at each level")
    parser.add_argument("--only", choices=MEASURES, help="measure one kind of player")
    parser.add_argument("--emulator", action="store_true", help="play the ROM, which is slower")
    options = parser.parse_args()
    if options.matches < 1:
        parser.error("--matches must be at least 1")
    arena = Arena(options.matches, options.emulator)
    try:
        names = [options.only] if options.only else MEASURES
        faults = [fault for name in names for fault in MEASURES[name](arena)]
    finally:
        arena.close()
    print("\n".join(faults) or "All within the limits.")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
