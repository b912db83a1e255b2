"""What recording every episode, and drawing from 500 states, cost a pool on Dojo."""

import argparse
import statistics
import tempfile
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
from turns import medians, take_turns, timed

import retrorig
from retrorig.fight.saved import SavedFight
from retrorig.games.catalog import find_game
from retrorig.games.profiles import read_profile
from retrorig.games.states import find_state, pack
from retrorig.matchmaking.assigner import StateAssigner
from retrorig.records import State

WORKERS = 4


def level1_variants(count: int) -> dict[str, State]:
    """They differ in the generator alone, so their episodes are as long as each other's."""
    game, rng = find_game("Dojo-Genesis"), np.random.default_rng(0)
    base = find_state(game, "level1")
    saved, variants = SavedFight(read_profile(game).fight, base.payload), {}
    for name in map(str, range(count)):
        saved.seed(rng)
        variants[name] = replace(base, name=name, packed=pack(bytes(saved.payload)))
    return variants


class SetUp:
    def __init__(self, stack: ExitStack, states: int, record: str | None) -> None:
        variants, self._rng = level1_variants(states), np.random.default_rng(0)
        config = retrorig.Config(states=list(variants), matchmaker="adaptive", workers=WORKERS)
        self._assigner = StateAssigner(config, variants, None, np.random.default_rng(0))
        pool = retrorig.WorkerPool(config.env, WORKERS, self._assigner.first, record=record)
        self._pool = stack.enter_context(pool)
        pool.reset()

    def play(self, steps: int) -> None:
        pool = self._pool
        for actions in self._rng.integers(pool.action_space.n, size=(steps // WORKERS, WORKERS)):
            self._assigner.follow(pool, 0, dict(enumerate(pool.step(actions).info)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=40)
    parser.add_argument("--steps", type=int, default=400, help="per turn")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        set_ups = {
            "one state": SetUp(stack, 1, None),
            "recording": SetUp(stack, 1, folder),
            "500 states": SetUp(stack, 500, None),
        }
        turns = {name: timed(set_up.play, options.steps) for name, set_up in set_ups.items()}
        rates = take_turns(turns, options.turns)
    for name, speed in medians(rates).items():
        ratios = [own / plain for own, plain in zip(rates[name], rates["one state"], strict=True)]
        error = statistics.stdev(ratios) / len(ratios) ** 0.5
        print(f"{name:11}{speed:5.0f} steps/s   {statistics.fmean(ratios):.3f} ± {error:.3f}")


if __name__ == "__main__":
    main()
