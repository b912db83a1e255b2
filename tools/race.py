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
class Test:
    minute: float
    states: list[str]
    episodes: int
    """Per state."""


@dataclass(frozen=True)
class Race:
    game: str
    states: list[str]
    tests: list[Test]


LEVELS = [f"level{n}" for n in range(1, 9)]
RACES = {
    "pong": Race("Pong-Atari2600", ["Start"], [Test(10, ["Start"], 8)]),
    "boxing": Race("Boxing-Atari2600", ["Start"], [Test(30, ["Start"], 8)]),
    "dojo": Race("Dojo-Genesis", LEVELS, [Test(10, LEVELS[:4], 15), Test(45, LEVELS[7:], 50)]),
}


def score(summary: dict[str, Any]) -> float:
    rate = summary["win_rate"]
    return round(summary["mean_return"] if rate is None else 100 * rate, 1)


def curve(games: list[tuple[float, float]]) -> dict[int, float]:
    """The mean return of the games that ended in each minute."""
    minutes = sorted({int(minute) + 1 for minute, _ in games})
    return {n: round(fmean(r for m, r in games if int(m) + 1 == n), 2) for n in minutes}


def ours(race: Race, seed: int) -> dict[str, Any]:
    scores, spent = {}, 0.0
    with tempfile.TemporaryDirectory() as folder:
        ladder = ["--matchmaker", "ladder"] * (len(race.states) > 1)
        start = ["train", "--game", race.game, "--states", *race.states, *ladder, "--seed", seed]
        start += ["--eval-every-steps", 0, "--no-record-best", "--out", folder]
        for test in race.tests:
            retrorig(*(["resume", folder] if spent else start), "--minutes", test.minute - spent)
            exam = ["--states", *test.states, "--episodes", test.episodes]
            summary = retrorig("eval", folder, *exam, "--seed", FRESH_SEED + seed)
            scores[test.minute], spent = score(summary), test.minute
        metrics, games = map(Run(Path(folder)).read, ("metrics", "episodes"))
    clock = np.transpose([(0, 0), *((row["step"], row["seconds"] / 60) for row in metrics)])
    timed = [(np.interp(game["step"], *clock), game["return"]) for game in games]
    return {"steps": metrics[-1]["step"], "scores": scores, "curve": curve(timed)}


def rival(race: Race, algo: str) -> dict[str, Any]:
    """It is tested at the end only."""
    test = race.tests[-1]
    model, games = sb3_rivals.train(algo, race.game, race.states, test.minute)
    summary = sb3_rivals.evaluate(model, race.game, test.states, test.episodes, FRESH_SEED)
    scores = {test.minute: score(summary)}
    return {"steps": model.num_timesteps, "scores": scores, "curve": curve(games)}


def plot(results: dict[str, Any], out: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4.5 * len(results), 3.2), layout="constrained")
    panels = figure.subplots(1, len(results), squeeze=False)[0]
    for axes, (name, entrants) in zip(panels, results.items(), strict=True):
        for entrant, by_seed in entrants.items():
            for index, trial in enumerate(by_seed.values()):
                line = list(map(int, trial["curve"])), list(trial["curve"].values())
                axes.plot(*line, color=COLOURS[entrant], label=None if index else entrant)
        axes.set(title=RACES[name].game, xlabel="minutes", ylabel="return in training", xlim=0)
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
    results = json.loads(path.read_text())
    for name, entrants in results.items():
        for entrant, by_seed in entrants.items():
            for minute in by_seed["0"]["scores"]:
                found = [trial["scores"][minute] for trial in by_seed.values()]
                print(f"{name}, {entrant}, {minute} minutes: median {median(found)} of {found}")
    plot(results, path.with_suffix(".png"))


if __name__ == "__main__":
    main()
