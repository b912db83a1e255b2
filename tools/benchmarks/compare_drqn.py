"""DRQN against DQN on Pong with half the frames blanked, as in the DRQN paper."""

import argparse
from pathlib import Path
from statistics import median

from bench_recipe import trial
from trials import DOCS

ARMS = {"drqn": "--algo drqn", "one-frame": "--frame-stack 1", "four-frames": "--frame-stack 4"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--episodes", type=int, default=8, help="per agent")
    parser.add_argument("--out", type=Path, default=Path("runs/memory"))
    parser.add_argument("--results", type=Path, default=DOCS / "recipe.json")
    options = parser.parse_args()
    task = ["--game", "ALE/Pong-v5", "--blank-probability", 0.5, "--minutes", options.minutes]
    for arm, flags in ARMS.items():
        runs = [options.out / f"{arm}-FlickeringPong-{n}" for n in range(options.seeds)]
        scores = [
            trial(run, [*task, *flags.split()], seed, options.episodes, options.results)["score"]
            for seed, run in enumerate(runs)
        ]
        print(f"{arm}: median {median(scores)} of {scores}", flush=True)


if __name__ == "__main__":
    main()
