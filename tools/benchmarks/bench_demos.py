"""Steps until 80 % are won on Dojo's level 8, with 20 of an agent's matches and without."""

import argparse
import math
from pathlib import Path
from statistics import median

from trials import FRESH_SEED, retrorig

import retrorig as library
from retrorig.runs import Run


def steps_needed(run: Path, options: argparse.Namespace, **settings: object) -> float:
    """By evaluations of 30 matches. A trial that is already in --out is not repeated."""
    if not run.exists():
        rates = [0.0]
        library.train(
            {"states": "level8", "eval_episodes": 30, "record_best": False} | settings,
            steps=options.steps,
            eval_every_steps=options.every,
            out=run,
            on_evaluation=lambda figures: rates.append(figures["win_rate"]),
            stop_when=lambda _: max(rates) >= 0.8,
        )
    good = (row["step"] for row in Run(run).rows("evaluations") if row["win_rate"] >= 0.8)
    return next(good, math.inf)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--teacher", help="A run, or an exported agent. [the first without]")
    parser.add_argument("--steps", type=int, default=500_000, help="At most.")
    parser.add_argument("--every", type=int, default=20_000)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--out", type=Path, default=Path("runs/demos"))
    options = parser.parse_args()

    def arm(name: str, *demos: Path) -> None:
        found = [
            steps_needed(options.out / f"{name}-{seed}", options, demos=demos, seed=seed)
            for seed in range(options.seeds)
        ]
        print(f"{name}: median {median(found):,} of {found}", flush=True)

    arm("without")
    if not (recorded := options.out / "recorded").exists():
        teacher = options.teacher or options.out / "without-0"
        matches = ("--states", "level8", "--episodes", 20, "--seed", FRESH_SEED)
        rate = retrorig("eval", teacher, *matches, "--out", recorded)["win_rate"]
        print(f"The teacher won {rate:.0%}.")
    arm("with", recorded)


if __name__ == "__main__":
    main()
