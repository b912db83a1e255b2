"""The default settings on eight of ALE's games, with sticky actions and no game's preset.

A score is given as a share of the way from random play to IQN's published score at 2.5 million
steps. In an arm, the flags after `then` are those of a resume. A trial that is already in
--results is not repeated.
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

import sb3_baselines
from trials import DOCS, FRESH_SEED, chosen_arms, curve, kept, scored, scored_trial, trivial_score

REFERENCE = {  # Random play, and the mean of Dopamine's curves.
    "Boxing": (0.1, 89.5),
    "Breakout": (1.7, 102.7),
    "Freeway": (0, 31.6),
    "KungFuMaster": (259, 23_044),
    "MsPacman": (307, 2_524),
    "Pong": (-20.7, 15.2),
    "Seaquest": (68, 4_411),
    "SpaceInvaders": (148, 823),
}
MINUTES = 20
SCREENS = {  # Each undoes one part of the recipe, or tries an idea that is not in it.
    "whole": "",
    "latest_weights": "--no-play-averaged",
    "little_decay": "--weight-decay 0.1",
    "five_steps": "--n-step 5",
    "one_hold": "--search-hold-steps 20",
    "grey": "--grey",
    "no_advantage": "--advantage-learning 0 --double-q",
    "far_horizon": "--gamma 0.99",
    "twice_the_updates": "--train-freq 8",
    "deeper": "--channels 32 16 16 16",
    "larger_picture": "--size 80",
}
ARMS = {
    "default": f"--minutes {MINUTES}",
    "shallow": f"--minutes {MINUTES} --channels 24 16 --buffer-size 200000",
    "hour": "--minutes 60",
    "extended": "--minutes 20 then --minutes 40",
    "two_hours": "--minutes 120",
}
ARMS |= {name: f"--steps 180000 {flags}" for name, flags in SCREENS.items()}
FIGURES = {  # By the end of its file's name, each figure's arms and their colours.
    "": {"default": "tab:blue", "sb3_dqn": "tab:red", "sb3_ppo": "tab:orange"},
    "-long": {"two_hours": "tab:blue", "hour": "tab:green", "extended": "tab:purple"},
}


def ale_name(game: str) -> str:
    """ALE's v5 games have sticky actions of their own."""
    return f"ALE/{game}-v5"


def baseline(algo: str, game: str, episodes: int) -> dict[str, Any]:
    model, games = sb3_baselines.train(algo, ale_name(game), MINUTES)
    played = sb3_baselines.evaluate(model, ale_name(game), episodes, FRESH_SEED)
    return {"steps": model.num_timesteps, **scored(played), "curve": curve(games)}


def plot(results: Path, colours: dict[str, str], picture: Path) -> None:
    """Draw the training returns of some arms against minutes, with a panel for each game."""
    from matplotlib.figure import Figure

    curves: dict[str, list[tuple[str, dict[str, float]]]] = {}
    for name, trial in json.loads(results.read_text()).items():
        arm, game, *_ = name.split("-")
        if arm in colours:
            curves.setdefault(game, []).append((arm, trial["curve"]))
    if not curves:
        return
    columns = min(4, len(curves))
    rows = -(-len(curves) // columns)
    figure = Figure(figsize=(3 + 2.5 * columns, 2.5 * rows), layout="constrained")
    for number, (game, own) in enumerate(curves.items(), 1):
        axes = figure.add_subplot(rows, columns, number)
        for arm, points in own:
            axes.plot(list(map(int, points)), list(points.values()), color=colours[arm], label=arm)
        axes.axhline(REFERENCE[game][1], color="grey", linestyle="--", label="IQN")
        axes.set(title=game, xlabel="minutes", xlim=0)
    lines = {line.get_label(): line for axes in figure.axes for line in axes.lines}
    figure.legend(handles=lines.values(), loc="outside right upper")
    figure.savefig(picture, dpi=80)


def quarters(returns: dict[str, float]) -> dict[int, float]:
    """Average a curve's minutes in each quarter of the run."""
    length = max(map(int, returns))
    return curve([(4 * (int(at) - 1) / length, {"return": mean}) for at, mean in returns.items()])


def report(arm: str, found: dict[str, list[dict[str, Any]]]) -> None:
    shares = []
    for game, seeds in found.items():
        scores, steps = [one["score"] for one in seeds], median(one["steps"] for one in seeds)
        random, published = REFERENCE[game]
        shares.append((median(scores) - random) / (published - random))
        print(f"{arm}, {game}: {scores} after {steps:,.0f} steps, a share of {shares[-1]:.2f}")
        for one in seeds:
            print(f"    in training, by quarters of the run: {quarters(one['curve'])}")
    print(f"{arm}: the median share is {median(shares):.2f}, and the least {min(shares):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", nargs="+", choices=REFERENCE, default=list(REFERENCE))
    known = f"Any of {', '.join(ARMS)}; or your own as NAME=FLAGS."
    parser.add_argument("--arms", nargs="*", default=["default"], help=known)
    parser.add_argument("--baselines", nargs="*", choices=("dqn", "ppo"), default=[])
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--episodes", type=int, default=16)
    parser.add_argument("--at-once", type=int, default=1, help="For arms that stop by steps.")
    parser.add_argument("--out", type=Path, default=Path("runs/recipe"))
    parser.add_argument("--results", type=Path, default=DOCS / "recipe.json")
    options = parser.parse_args()
    games, results, seeds = options.games, options.results, range(options.seeds)
    arms = chosen_arms(options.arms, ARMS)
    with ThreadPoolExecutor(options.at_once) as threads:
        jobs = {
            (arm, game, seed): threads.submit(
                scored_trial,
                options.out / f"{arm}-{game}-{seed}",
                ["--game", ale_name(game), *shlex.split(arms[arm])],
                seed,
                options.episodes,
                results,
            )
            for seed, arm, game in product(seeds, arms, games)
        }
    for arm in arms:
        report(arm, {game: [jobs[arm, game, seed].result() for seed in seeds] for game in games})
    for algo in options.baselines:
        made = {game: partial(baseline, algo, game, options.episodes) for game in games}
        report(f"SB3's {algo}", {g: [kept(results, f"sb3_{algo}-{g}-0", made[g])] for g in games})
    for game in games:
        played = partial(trivial_score, "constant", ["--game", ale_name(game)])
        print(f"The best repeated action, {game}: {kept(results, f'constant-{game}', played)}")
    for ending, colours in FIGURES.items():
        plot(results, colours, results.with_name(f"{results.stem}{ending}.png"))


if __name__ == "__main__":
    main()
