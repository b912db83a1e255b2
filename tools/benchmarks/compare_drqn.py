"""DRQN against DQN on Pong with half the frames blanked, as in the DRQN paper."""

import argparse
from pathlib import Path
from statistics import median

from bench_recipe import trial

ARMS = {"drqn": "--algo drqn", "one-frame": "--frame-stack 1", "four-frames": "--frame-stack 4"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--episodes", type=int, default=8, help="per agent")
    parser.add_argument("--out", type=Path, default=Path("runs/memory"))
    options = parser.parse_args()
    task = ["--game", "ALE/Pong-v5", "--blank-probability", 0.5, "--minutes", options.minutes]
    for arm, flags in ARMS.items():
        scores = [
            trial(options.out / f"{arm}-{n}", [*task, *flags.split()], n, options.episodes)["score"]
            for n in range(options.seeds)
        ]
        print(f"{arm}: median {median(scores)} of {scores}", flush=True)


if __name__ == "__main__":
    main()
