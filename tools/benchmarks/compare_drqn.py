"""DRQN against single-frame DQN on Dojo's level 4, with half the frames blanked at random."""

import argparse
from pathlib import Path
from statistics import fmean

from trials import trials


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=60_000)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--matches", type=int, default=30, help="per agent")
    parser.add_argument("--at-once", type=int, default=2)
    parser.add_argument("--out", type=Path, default=Path("runs/memory"))
    options = parser.parse_args()
    shared = f"--states level4 --frame-stack 1 --blank-probability 0.5 --steps {options.steps}"
    arms = {"drqn": f"--algo drqn --batch-size 8 --train-freq 24 {shared}", "dqn": shared}
    print("Percent won | by seed | mean return | by seed")
    for algo, own in trials(arms, f"--episodes {options.matches}", options).items():
        cells = [
            f"{100 * fmean(r['win_rate'] for r in own):.0f}",
            ", ".join(f"{100 * r['win_rate']:.0f}" for r in own),
            f"{fmean(r['mean_return'] for r in own):.2f}",
            ", ".join(f"{r['mean_return']:.2f}" for r in own),
        ]
        print(f"| {algo} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
