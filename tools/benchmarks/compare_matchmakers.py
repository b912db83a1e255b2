"""On Dojo, with one step budget: a ladder, uniform draws, and level 8 alone.

Each agent trains on rounds, and then plays matches on all eight levels.
"""

import argparse
from pathlib import Path
from statistics import fmean

from trials import trials

ARMS = {
    "ladder": "--states level? --matchmaker ladder",
    "uniform": "--states level? --matchmaker weighted",
    "level8": "--states level8",
    "adaptive": "--states level? --matchmaker adaptive",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=list(ARMS)[:3])
    parser.add_argument("--steps", type=int, default=50_000)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--matches", type=int, default=8, help="per level and agent")
    parser.add_argument("--at-once", type=int, default=2)
    parser.add_argument("--out", type=Path, default=Path("runs/matchmakers"))
    options = parser.parse_args()
    arms = {arm: f"{ARMS[arm]} --episode round --steps {options.steps}" for arm in options.arms}
    evaluation = f"--states level? --episode match --episodes {options.matches}"
    print("Percent won on levels 1 to 8 | on all | by seed | mean return")
    for arm, own in trials(arms, evaluation, options).items():
        levels = [fmean(r["states"][f"level{n}"]["win_rate"] for r in own) for n in range(1, 9)]
        cells = [
            *(f"{100 * rate:.0f}" for rate in (*levels, fmean(levels))),
            ", ".join(f"{100 * r['win_rate']:.0f}" for r in own),
            f"{fmean(r['mean_return'] for r in own):.2f}",
        ]
        print(f"| {arm} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
