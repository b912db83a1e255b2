"""Score against minutes: retrorig's presets on three seeds, and Stable-Baselines3 on one.

Trials run one at a time and need an idle machine. Each goes into the results file as it ends, and
one that is there already is not repeated, so delete the entries that a change outdates.
"""

import argparse
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median
from typing import Any

import numpy as np
import sb3_rivals
from trials import retrorig

from retrorig.runs import Run

DOCS = Path(__file__).parents[1] / "docs"
FRESH_SEED = 777
COLOURS = {"retrorig": "tab:blue", "SB3 dqn": "tab:red", "SB3 ppo": "tab:orange"}


@dataclass(frozen=True)
class Race:
    game: str
    minutes: float
    trained_on: list[str]
    tested_on: list[str]
    episodes: int
    """Per state."""


LEVELS = [f"level{n}" for n in range(1, 9)]
RACES = {
    "pong": Race("Pong-Atari2600", 10, ["Start"], ["Start"], 8),
    "boxing": Race("Boxing-Atari2600", 30, ["Start"], ["Start"], 8),
    "dojo-1-4": Race("Dojo-Genesis", 10, LEVELS[:4], LEVELS[:4], 15),
    "dojo-8": Race("Dojo-Genesis", 45, LEVELS, LEVELS[7:], 50),
}


def score(summary: dict[str, Any]) -> float:
    rate = summary["win_rate"]
    return round(summary["mean_return"] if rate is None else 100 * rate, 1)


def curve(games: list[tuple[float, float]]) -> dict[int, float]:
    """The mean return of the games that ended in each minute."""
    minutes = sorted({int(minute) + 1 for minute, _ in games})
    return {n: round(fmean(r for m, r in games if int(m) + 1 == n), 2) for n in minutes}


def ours(race: Race, seed: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        task = ["--game", race.game, "--states", *race.trained_on, "--minutes", race.minutes]
        quiet = ["--eval-every-steps", 0, "--no-record-best"]
        retrorig("train", *task, *quiet, "--seed", seed, "--out", folder)
        exam = ["--states", *race.tested_on, "--episodes", race.episodes]
        summary = retrorig("eval", folder, *exam, "--seed", FRESH_SEED + seed)
        metrics, games = map(Run(Path(folder)).read, ("metrics", "episodes"))
    clock = np.transpose([(0, 0), *((row["step"], row["seconds"] / 60) for row in metrics)])
    timed = [(np.interp(game["step"], *clock), game["return"]) for game in games]
    return {"steps": metrics[-1]["step"], "score": score(summary), "curve": curve(timed)}


def rival(race: Race, algo: str) -> dict[str, Any]:
    model, games = sb3_rivals.train(algo, race.game, race.trained_on, race.minutes)
    summary = sb3_rivals.evaluate(model, race.game, race.tested_on, race.episodes, FRESH_SEED)
    return {"steps": model.num_timesteps, "score": score(summary), "curve": curve(games)}


def plot(results: dict[str, Any], out: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4.5 * len(results), 3.2), layout="constrained")
    panels = figure.subplots(1, len(results), squeeze=False)[0]
    for axes, (name, entrants) in zip(panels, results.items(), strict=True):
        for entrant, by_seed in entrants.items():
            for index, trial in enumerate(by_seed.values()):
                line = list(map(int, trial["curve"])), list(trial["curve"].values())
                axes.plot(*line, color=COLOURS[entrant], label=None if index else entrant)
        axes.set(title=name, xlabel="minutes", ylabel="return in training", xlim=0)
        axes.grid(alpha=0.25)
    panels[0].legend()
    figure.savefig(out, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--races", nargs="*", choices=RACES, default=list(RACES))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--rivals", nargs="*", choices=("dqn", "ppo"), default=["dqn", "ppo"])
    parser.add_argument("--results", type=Path, default=DOCS / "race.json")
    options = parser.parse_args()
    path = options.results
    results = json.loads(path.read_text()) if path.exists() else {}
    for name in options.races:
        entries = [("retrorig", seed) for seed in range(options.seeds)]
        for entrant, seed in entries + [(f"SB3 {algo}", 0) for algo in options.rivals]:
            done, race = results.setdefault(name, {}).setdefault(entrant, {}), RACES[name]
            if str(seed) not in done:
                own = entrant == "retrorig"
                done[str(seed)] = ours(race, seed) if own else rival(race, entrant.split()[1])
                path.write_text(json.dumps(results, indent=1) + "\n")
    for name, entrants in results.items():
        for entrant, by_seed in entrants.items():
            scores = [trial["score"] for trial in by_seed.values()]
            print(f"{name}, {entrant}: median {median(scores)} of {scores}")
    plot(results, path.with_suffix(".png"))


if __name__ == "__main__":
    main()
