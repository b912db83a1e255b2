"""DRQN against DQN on Pong with half the frames blanked, as in the DRQN paper.

A seed's arms train at the same time, so any drift in the machine's speed treats them alike. All
have Pong's preset, and learn from as many samples a step.
"""

import argparse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any

from trials import DOCS, scored_trial

ARMS = {
    "drqn": "--algo drqn --batch-size 16",
    "one-frame": "--frame-stack 1",
    "four-frames": "--frame-stack 4",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--episodes", type=int, default=4, help="per agent")
    parser.add_argument("--out", type=Path, default=Path("runs/memory"))
    parser.add_argument("--results", type=Path, default=DOCS / "recipe.json")
    options = parser.parse_args()
    task = ["--game", "Pong-Atari2600", "--blank-probability", 0.5, "--minutes", options.minutes]

    def one(arm: str, seed: int) -> dict[str, Any]:
        run = options.out / f"{arm}-FlickeringPong-{seed}"
        return scored_trial(
            run, [*task, *ARMS[arm].split()], seed, options.episodes, options.results
        )

    with ThreadPoolExecutor(len(ARMS)) as threads:
        by_seed = [list(threads.map(one, ARMS, [n] * len(ARMS))) for n in range(options.seeds)]
    for arm, found in zip(ARMS, zip(*by_seed, strict=True), strict=True):
        scores, steps = ([result[key] for result in found] for key in ("score", "steps"))
        print(f"{arm}: median {median(scores)} of {scores}, after {steps} steps")


if __name__ == "__main__":
    main()
