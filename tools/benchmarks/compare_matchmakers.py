"""Each matchmaker on Dojo's eight levels, and level 8 alone, with one step budget.

Each agent then plays matches on every level. A trial that is already in --out is not repeated.
"""

import argparse
import shutil
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from trials import FRESH_SEED, TRAIN_ONLY, kept, retrorig

LEVELS = [f"level{level}" for level in range(1, 9)]
ARMS = {
    name: ["--states", *LEVELS, "--matchmaker", name]
    for name in ("ladder", "curriculum", "adaptive", "weighted")
} | {"level8": ["--states", "level8"]}


def trial(run: Path, arm: str, seed: int, options: argparse.Namespace) -> dict[str, Any]:
    shutil.rmtree(run, ignore_errors=True)
    budget = ("--steps", options.steps, "--no-save-buffer")
    retrorig("train", *ARMS[arm], *budget, *TRAIN_ONLY, "--seed", seed, "--out", run)
    matches = ("--episodes", options.matches, "--seed", FRESH_SEED + seed)
    return retrorig("eval", run, "--states", *LEVELS, *matches)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=list(ARMS))
    parser.add_argument("--steps", type=int, default=80_000)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--matches", type=int, default=8, help="per level and agent")
    parser.add_argument("--out", type=Path, default=Path("runs/matchmakers"))
    options = parser.parse_args()
    print("Percent won on levels 1 to 8 | on all | by seed | mean return")
    for arm in options.arms:
        runs = [options.out / f"{arm}-{seed}" for seed in range(options.seeds)]
        played = [
            kept(options.out / "trials.json", run.name, partial(trial, run, arm, seed, options))
            for seed, run in enumerate(runs)
        ]
        levels = [fmean(one["states"][level]["win_rate"] for one in played) for level in LEVELS]
        cells = [
            ", ".join(f"{100 * rate:.0f}" for rate in levels),
            f"{100 * fmean(levels):.0f}",
            ", ".join(f"{100 * one['win_rate']:.0f}" for one in played),
            f"{fmean(one['mean_return'] for one in played):.2f}",
        ]
        print(f"| {arm} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
