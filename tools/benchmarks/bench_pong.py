"""Pong with its preset, and DRQN against DQN with half the frames blanked, as in the DRQN paper.

A trial that is already in --results is not repeated.
"""

import argparse
import shlex
from pathlib import Path

from trials import DOCS, chosen_arms, scored_trial

FLICKERING = "--blank-probability 0.5 --minutes 15 --actions BUTTON UP+BUTTON DOWN+BUTTON"
ARMS = {
    "preset": "--minutes 4",
    "flickering_drqn": f"{FLICKERING} --algo drqn --batch-size 16",  # As many samples as DQN.
    "flickering_dqn": FLICKERING,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    known = f"Any of {', '.join(ARMS)}; or your own as NAME=FLAGS."
    parser.add_argument("--arms", nargs="+", default=list(ARMS), help=known)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--episodes", type=int, default=8)
    parser.add_argument("--out", type=Path, default=Path("runs/pong"))
    parser.add_argument("--results", type=Path, default=DOCS / "recipe.json")
    options = parser.parse_args()
    for name, own in chosen_arms(options.arms, ARMS).items():
        flags = ["--game", "Pong-Atari2600", *shlex.split(own)]
        for seed in range(options.seeds):
            run = options.out / f"{name}-RetroPong-{seed}"
            found = scored_trial(run, flags, seed, options.episodes, options.results)
            print(f"{name}, seed {seed}: {found['score']} after {found['steps']:,} steps")


if __name__ == "__main__":
    main()
