"""Fast frames against whole ones: the speed of a pool and of training on Dojo, and their sameness.

`same` plays a pool of each kind in step, with random actions, and fails at the first difference.
"""

import argparse
import statistics
import sys
import tempfile
import time
import zlib
from contextlib import ExitStack
from functools import partial

import gymnasium
import numpy as np
from turns import Turn, medians, take_turns, timed

import retrorig

WAYS = {"whole": False, "fast": True}
WORKERS = 8


def pool_turn(stack: ExitStack, fast: bool) -> Turn:
    pool = stack.enter_context(retrorig.WorkerPool(retrorig.EnvSpec(fast_frames=fast), WORKERS))
    rng = np.random.default_rng(0)
    pool.reset()

    def play(steps: int) -> None:
        for actions in rng.integers(pool.action_space.n, size=(steps // WORKERS, WORKERS)):
            pool.step(actions)

    return timed(play, 800)


def train_turn(stack: ExitStack, fast: bool) -> Turn:
    """The presets' settings, timed while the agent learns."""
    settings = {"steps": 6144, "learning_starts": 1024, "log_every_steps": 2048}

    def turn() -> float:
        times = []
        out = stack.enter_context(tempfile.TemporaryDirectory())
        clock = {"on_progress": lambda row: times.append((row["step"], time.perf_counter()))}
        retrorig.train(settings, fast_frames=fast, record_best=False, out=out, **clock)
        steps, seconds = np.subtract(times[-1], times[0])
        return steps / seconds

    return turn


def time_both(what: str, rounds: int) -> None:
    with ExitStack() as stack:
        make = partial({"pool": pool_turn, "train": train_turn}[what], stack)
        rates = take_turns({name: make(fast) for name, fast in WAYS.items()}, rounds)
    ratio = statistics.median(np.divide(rates["fast"], rates["whole"]))
    speeds = ", ".join(f"{name} {speed:.0f}" for name, speed in medians(rates).items())
    print(f"{what}: {ratio:.2f} times as fast; steps a second: {speeds}")


class RamSum(gymnasium.Wrapper):
    def step(self, action: int) -> tuple:
        *rest, info = self.env.step(action)
        return *rest, info | {"ram": zlib.crc32(self.unwrapped.get_ram())}


def compare(game: str, steps: int, workers: int = 2) -> None:
    rng, episodes = np.random.default_rng(0), 0
    spec = retrorig.EnvSpec(game=game, wrappers=[RamSum])
    with ExitStack() as stack:
        specs = (spec.replace(fast_frames=fast) for fast in WAYS.values())
        pools = [stack.enter_context(retrorig.WorkerPool(one, workers)) for one in specs]
        np.testing.assert_equal(*(pool.reset() for pool in pools))
        for step in range(workers, steps + 1, workers):
            actions = rng.integers(pools[0].action_space.n, size=workers)
            for pool in pools:
                pool.send(actions)
            whole, fast = (pool.receive() for pool in pools)
            arrays = ("obs", "reward", "terminated", "truncated")
            pairs = [(getattr(whole, name), getattr(fast, name)) for name in arrays]
            pairs += zip(whole.final_obs, fast.final_obs, strict=True)
            if whole.info != fast.info or not all(np.array_equal(*pair) for pair in pairs):
                sys.exit(f"{game} differs at step {step:,}.")
            episodes += sum("result" in info for info in whole.info)
            if step % 10_000 == 0 or step == steps:
                print(f"{game}: the same for {step:,} steps and {episodes} endings", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["pool", "train", "same"])
    parser.add_argument("--rounds", type=int, default=15, help="of turns")
    parser.add_argument("--game", default="Dojo-Genesis", help="for same")
    parser.add_argument("--steps", type=int, default=1_000_000, help="for same")
    options = parser.parse_args()
    if options.what == "same":
        compare(options.game, options.steps)
    else:
        time_both(options.what, options.rounds)


if __name__ == "__main__":
    main()
