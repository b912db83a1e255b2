"""The default settings on eight games, with sticky actions and no game's preset.

An Atari score is given as a share of the way from random play to QR-DQN's published score at
750,000 to a million steps. A trial that is already in --results is not repeated.
"""

import argparse
import json
import shlex
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median
from typing import Any

import tomli_w
from trials import DOCS, kept, scored_trial, trivial_score

from retrorig.games.catalog import find_game
from retrorig.games.profiles import profile_table

REFERENCE = {  # Random play, and the mean of Dopamine's curves.
    "Boxing": (0.1, 45.4),
    "Breakout": (1.7, 32.1),
    "Freeway": (0, 31.7),
    "Pong": (-20.7, 1.6),
    "Seaquest": (68, 624),
    "SpaceInvaders": (148, 589),
}
RETRO = {"Airstriker": "Level1", "Dojo": "level4"}


def task(game: str, out: Path) -> list[object]:
    """ALE's v5 games have sticky actions of their own."""
    if game in REFERENCE:
        return ["--game", f"ALE/{game}-v5"]
    folder, found = out / f"{game}-Genesis", find_game(f"{game}-Genesis")
    folder.mkdir(parents=True, exist_ok=True)
    table = profile_table(found.file("profile.toml"))
    rules = {"fight": table["fight"]} if "fight" in table else {}
    (folder / "profile.toml").write_text(tomli_w.dumps(rules))  # It hides the game's own.
    return ["--game", folder, "--states", RETRO[game], "--sticky-probability", 0.25]


def plot(results: Path) -> None:
    """The arms that differ from the defaults only in length, beside the results file."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter

    found: dict[str, list[dict[str, Any]]] = {}
    for name, one in json.loads(results.read_text()).items():
        if name.startswith(("default-", "short-")):
            found.setdefault(name.split("-")[1], []).append(one)
    rows = max(1, -(-len(found) // 3))
    figure = Figure(figsize=(10, 2.6 * rows), layout="constrained")
    for number, (game, seeds) in enumerate(found.items(), 1):
        axes = figure.add_subplot(rows, 3, number)
        for one in seeds:
            axes.plot(list(map(int, one["curve"])), list(one["curve"].values()), "C0.-")
        if game in REFERENCE:
            axes.axhline(REFERENCE[game][1], color="grey", linestyle="--")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.set(title=f"{game}, % won" if game == "Dojo" else game, xlabel="steps", xlim=0)
    figure.savefig(results.with_suffix(".png"), dpi=80)


def report(arm: str, found: dict[str, list[dict[str, Any]]]) -> None:
    shares = []
    for game, seeds in found.items():
        scores, steps = [one["score"] for one in seeds], median(one["steps"] for one in seeds)
        line = f"{arm}, {game}: median {median(scores)} of {scores} after {steps:,.0f} steps"
        if game in REFERENCE:
            random, published = REFERENCE[game]
            shares.append((median(scores) - random) / (published - random))
            line += f", a share of {shares[-1]:.2f}"
        print(line)
    if shares:
        print(f"{arm}: the median share is {median(shares):.2f}, and the least {min(shares):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", nargs="+", choices=[*REFERENCE, *RETRO])
    parser.add_argument(
        "--arms", nargs="+", default=["default=--steps 360000"], metavar="NAME=FLAGS"
    )
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--episodes", type=int, default=16)
    parser.add_argument("--at-once", type=int, default=1, help="For arms that stop by steps.")
    parser.add_argument("--out", type=Path, default=Path("runs/recipe"))
    parser.add_argument("--results", type=Path, default=DOCS / "recipe.json")
    options = parser.parse_args()
    tasks = {game: task(game, options.out) for game in options.games or [*REFERENCE, *RETRO]}
    arms, seeds = dict(arm.split("=", 1) for arm in options.arms), range(options.seeds)
    with ThreadPoolExecutor(options.at_once) as threads:
        jobs = {
            (arm, game, seed): threads.submit(
                scored_trial,
                options.out / f"{arm}-{game}-{seed}",
                [*tasks[game], *shlex.split(arms[arm])],
                seed,
                options.episodes,
                options.results,
            )
            for seed, arm, game in product(seeds, arms, tasks)
        }
    for arm in arms:
        report(arm, {game: [jobs[arm, game, seed].result() for seed in seeds] for game in tasks})
    plot(options.results)
    for game, player in product(tasks, ("random", "constant")):
        if game in RETRO or player == "constant":
            played = partial(trivial_score, player, tasks[game])
            print(f"{player}, {game}: {kept(options.results, f'{player}-{game}', played)}")


if __name__ == "__main__":
    main()
