"""An agent for Dojo: the level-8 ladders that it clears, and how a fresh agent fares against it.

A trial that is already in --out is not repeated.
"""

import argparse
from functools import partial
from pathlib import Path

from bench_whole_game import EVERYBODY
from trials import FRESH_SEED, TRAIN_ONLY, kept, retrorig

MATCHES = 40


def ladders(agent: str, count: int) -> dict[str, int]:
    """Return how many each character clears from each side."""
    task = (*EVERYBODY, "--opponent", "Volta", "--difficulty", 8, "--episode", "ladder")
    played = retrorig("eval", agent, *task, "--episodes", count, "--seed", FRESH_SEED)
    return {f"{row['character']} {row['side']}": row["cleared"] for row in played["ladders"]}


def exploiters_wins(agent: str, run: Path, seed: int, steps: int) -> int:
    against = ("--against", agent)
    retrorig("train", *against, *TRAIN_ONLY, "--steps", steps, "--seed", seed, "--out", run)
    played = retrorig("eval", run, *against, "--episodes", MATCHES, "--seed", FRESH_SEED)
    return round(MATCHES * played["win_rate"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", nargs="?", default="dojo")
    parser.add_argument("--ladders", type=int, default=10, help="For each character and side.")
    parser.add_argument("--seeds", type=int, default=2, help="Of the fresh agent.")
    parser.add_argument("--steps", type=int, default=100_000)
    parser.add_argument("--out", type=Path, default=Path("runs/shipped"))
    options = parser.parse_args()
    agent, results = options.agent, options.out / "trials.json"
    options.out.mkdir(parents=True, exist_ok=True)
    if options.ladders:
        cleared = kept(results, "ladders", partial(ladders, agent, options.ladders))
        print(f"Ladders cleared, of {options.ladders}: {cleared}", flush=True)
    for seed in range(options.seeds):
        run = options.out / f"exploiter-{seed}"
        wins = kept(results, run.name, partial(exploiters_wins, agent, run, seed, options.steps))
        print(f"A fresh agent with seed {seed} wins {wins} of {MATCHES}.", flush=True)


if __name__ == "__main__":
    main()
