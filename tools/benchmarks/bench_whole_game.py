"""One agent on all 18 of Dojo's match-ups, judged at level 8 on fresh seeds.

A trial that is already in --out is not repeated.
"""

import argparse
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean
from typing import Any

from trials import FRESH_SEED, chosen_arms, kept, retrorig

ARMS = {"default": "--minutes 20"}
EVERYBODY = ("--character", "all", "--side", "either")


def judged(agent: object, episodes: int, *flags: object) -> dict[str, float]:
    """Return the percentage won in all, by character and by side, and the mean return."""
    played = retrorig("eval", agent, "--episodes", episodes, "--seed", FRESH_SEED, *flags)
    rates: dict[str, list[float]] = {"won": []}
    for key in ("character", "side"):
        for row in sorted(played["matchups"], key=lambda row: row[key]):
            rates.setdefault(row[key], []).append(row["win_rate"])
    rates["won"] = [row["win_rate"] for row in played["matchups"]]
    percentages = {name: round(100 * fmean(own)) for name, own in rates.items()}
    return percentages | {"return": round(played["mean_return"], 2)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arms", nargs="*", default=list(ARMS), metavar="NAME=FLAGS")
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--episodes", type=int, default=8, help="For each match-up.")
    parser.add_argument("--at-once", type=int, default=1, help="For arms that stop by --steps.")
    parser.add_argument("--trivial", action="store_true", help="Play the trivial players too.")
    parser.add_argument("--out", type=Path, default=Path("runs/whole-game"))
    options = parser.parse_args()
    arms = chosen_arms(options.arms, ARMS)

    def trial(arm: str, seed: int) -> None:
        run = options.out / f"{arm}-{seed}"

        def made() -> dict[str, Any]:
            own = (*shlex.split(arms[arm]), "--seed", seed, "--out", run)
            steps = retrorig("train", *EVERYBODY, *own)["steps"]
            return {"steps": steps} | judged(run, options.episodes, "--trust-code")

        print(run.name, kept(options.out / "trials.json", run.name, made), flush=True)

    with ThreadPoolExecutor(options.at_once) as threads:
        seeds = range(options.seeds)
        for job in [threads.submit(trial, arm, seed) for seed in seeds for arm in arms]:
            job.result()
    for player, episodes in {"random": options.episodes, "constant": 2}.items():
        if options.trivial:
            print(player, judged(player, episodes, *EVERYBODY, "--difficulty", 8), flush=True)


if __name__ == "__main__":
    main()
