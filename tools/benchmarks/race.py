"""Score against minutes: retrorig's presets on three seeds, and Stable-Baselines3 on one.

Trials run one at a time and need an idle machine. Each goes into the results file as it ends, and
one that is there already is not repeated, so delete the entries that a change outdates.
"""

import argparse
import json
import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import sb3_baselines
from trials import DOCS, FRESH_SEED, TRAIN_ONLY, curve, kept, retrorig, score, training_curve

COLOURS = {"retrorig": "tab:blue", "SB3 dqn": "tab:red", "SB3 ppo": "tab:orange"}


@dataclass(frozen=True)
class Evaluation:
    name: str
    minutes: float
    """Of training, in all."""
    states: list[str]
    episodes: int
    """Per state."""


@dataclass(frozen=True)
class Race:
    game: str
    state: str
    evaluations: list[Evaluation]
    """The baselines train until the first."""
    flags: str = ""

    @property
    def by_wins(self) -> bool:
        return self.game.startswith("Dojo")


EASY_LEVELS = [f"level{n}" for n in range(1, 5)]
RACES = {
    "pong": Race("Pong-Atari2600", "Start", [Evaluation("mean", 4, ["Start"], 8)]),
    "pong-float32": Race(
        "Pong-Atari2600",
        "Start",
        [Evaluation(f"{minutes} minutes", minutes, ["Start"], 8) for minutes in (7, 10)],
        "--precision float32",
    ),
    "boxing": Race("Boxing-Atari2600", "Start", [Evaluation("mean", 10, ["Start"], 8)]),
    "dojo": Race(
        "Dojo-Genesis",
        "level8",
        [Evaluation("levels 1-4", 5, EASY_LEVELS, 12), Evaluation("level 8", 10, ["level8"], 48)],
    ),
}


def ours(race: Race, seed: int, stretch: float, run: Path) -> dict[str, Any]:
    shutil.rmtree(run, ignore_errors=True)
    scores, spent = {}, 0.0
    task = ["--game", race.game, "--states", race.state, "--seed", seed, *race.flags.split()]
    for evaluation in race.evaluations:
        command = ["resume", run] if spent else ["train", *task, *TRAIN_ONLY, "--out", run]
        steps = retrorig(*command, "--minutes", stretch * (evaluation.minutes - spent))["steps"]
        games = ["--states", *evaluation.states, "--episodes", evaluation.episodes]
        played = retrorig("eval", run, *games, "--seed", FRESH_SEED + seed)
        scores[evaluation.name], spent = score(played, race.by_wins), evaluation.minutes
    points = training_curve(run, race.by_wins)
    return {"stretch": stretch, "steps": steps, "scores": scores, "curve": points}


def baseline(race: Race, algo: str, stretch: float) -> dict[str, Any]:
    first = race.evaluations[0]
    model, games = sb3_baselines.train(algo, race.game, race.state, stretch * first.minutes)
    played = sb3_baselines.evaluate(model, race.game, first.states, first.episodes, FRESH_SEED)
    scores, points = {first.name: score(played, race.by_wins)}, curve(games)
    return {"stretch": stretch, "steps": model.num_timesteps, "scores": scores, "curve": points}


def by_race(path: Path) -> dict[str, dict[str, list[dict[str, Any]]]]:
    """Each race's trials, by entrant."""
    results = {}
    for key, trial in json.loads(path.read_text()).items():
        name, entrant, _ = key.split("/")
        results.setdefault(name, {}).setdefault(entrant, []).append(trial)
    return results


def plot(results: dict[str, Any], out: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3 * -(-len(results) // 2)), layout="constrained")
    for number, (name, entrants) in enumerate(results.items(), 1):
        axes = figure.add_subplot(-(-len(results) // 2), 2, number)
        for entrant, trials in entrants.items():
            for index, trial in enumerate(trials):
                line = list(map(int, trial["curve"])), list(trial["curve"].values())
                axes.plot(*line, ".-", color=COLOURS[entrant], label=None if index else entrant)
        measure = "% won on level 8" if RACES[name].by_wins else "return"
        axes.set(title=name, xlabel="minutes", ylabel=f"{measure} in training", xlim=0)
        axes.grid(alpha=0.25)
        axes.legend()
    figure.savefig(out, dpi=80)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--races", nargs="*", choices=RACES, default=list(RACES))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--baselines", nargs="*", choices=("dqn", "ppo"), default=["dqn", "ppo"])
    parser.add_argument(
        "--stretch", type=float, default=1, help="Multiplies the minutes, for a slower machine."
    )
    parser.add_argument("--out", type=Path, default=Path("runs/race"))
    parser.add_argument("--results", type=Path, default=DOCS / "race.json")
    options = parser.parse_args()
    path, stretch = options.results, options.stretch
    for name in options.races:
        race = RACES[name]
        for seed in range(options.seeds):
            run = options.out / f"{name}-{seed}"
            kept(path, f"{name}/retrorig/{seed}", partial(ours, race, seed, stretch, run))
        for algo in options.baselines:
            kept(path, f"{name}/SB3 {algo}/0", partial(baseline, race, algo, stretch))
    results = by_race(path)
    for name, entrants in results.items():
        for entrant, trials in entrants.items():
            for evaluation in trials[0]["scores"]:
                scores = [trial["scores"][evaluation] for trial in trials]
                print(f"{name}, {evaluation}, {entrant}: median {median(scores)} of {scores}")
    plot(results, path.with_suffix(".png"))


if __name__ == "__main__":
    main()
