"""Self-play against training on the CPU alone, on Dojo.

The arms train at the same time, so they share the machine and any drift in its speed treats them
alike. It fails unless the first arm's final agent wins over 60 % of its matches against every
snapshot from its first half. A run that is already in `--out` is not trained again.
"""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from trials import FRESH_SEED, TRAIN_ONLY, retrorig

from retrorig.store.run import Run

ARMS = {
    "self-play": "--self-play",
    "by-win-rate": "--self-play --snapshot-win-rate 0.75 --recent-episodes 40",
    "cpu-only": "--states vs-kaze@1..8 right-vs-kaze@1..8 --matchmaker adaptive",
}
FRESH = ("--seed", FRESH_SEED)


def train(folder: Path, minutes: float) -> None:
    if not folder.exists():
        flags = ARMS[folder.name].split()
        retrorig("train", *flags, *TRAIN_ONLY, "--minutes", minutes, "--out", folder)


def duel(run: Path, opponents: list[Path], matches: int, *flags: str) -> list[float]:
    summary = retrorig("eval", run, "--against", *opponents, "--episodes", matches, *FRESH, *flags)
    for name, row in summary["states"].items():
        low, high = row["win_interval"]
        print(
            run.name,
            *flags,
            f"on {name}: {row['win_rate']:.0%} ({low:.0%}-{high:.0%}),",
            f"{row['identical']} identical",
            flush=True,
        )
    return [row["win_rate"] for row in summary["states"].values()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=["self-play", "cpu-only"])
    parser.add_argument("--minutes", type=float, default=45)
    parser.add_argument("--matches", type=int, default=40, help="per snapshot, and per side")
    parser.add_argument("--out", type=Path, default=Path("runs/league"))
    options = parser.parse_args()
    ours, *others = folders = [options.out / arm for arm in options.arms]
    with ThreadPoolExecutor() as threads:
        list(threads.map(partial(train, minutes=options.minutes), folders))
    for folder in folders:
        print(f"{folder.name}: {Run(folder).read('metrics')[-1]['step']:,} steps", flush=True)
    metrics = Run(ours).read("metrics")
    half = max(row["step"] for row in metrics if row["seconds"] <= metrics[-1]["seconds"] / 2)
    early = [path for path in Run(ours).snapshots() if int(path.stem.split("-")[1]) <= half]
    rates = duel(ours, early, options.matches)
    if others:
        for side in ("left", "right"):
            duel(ours, others, options.matches, "--side", side)
    if min(rates) <= 0.6:
        sys.exit("An early snapshot holds its own.")


if __name__ == "__main__":
    main()
