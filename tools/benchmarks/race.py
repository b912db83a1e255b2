"""Score against minutes: retrorig's presets on three seeds, and Stable-Baselines3 on one.

Trials run one at a time and need an idle machine. Each goes into the results file as it ends, and
one that is there already is not repeated, so delete the entries that a change outdates.
"""

import argparse
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import sb3_baselines
from trials import DOCS, FRESH_SEED, TRAIN_ONLY, curve, retrorig, score, training_curve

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


EASY_LEVELS = [f"level{n}" for n in range(1, 5)]
RACES = {
    "pong": Race("Pong-Atari2600", "Start", [Evaluation("mean", 7, ["Start"], 8)]),
    "boxing": Race("Boxing-Atari2600", "Start", [Evaluation("mean", 10, ["Start"], 8)]),
    "dojo": Race(
        "Dojo-Genesis",
        "level8",
        [Evaluation("levels 1-4", 5, EASY_LEVELS, 12), Evaluation("level 8", 10, ["level8"], 48)],
    ),
}


def ours(race: Race, seed: int) -> dict[str, Any]:
    scores, spent = {}, 0.0
    with tempfile.TemporaryDirectory() as folder:
        task = ["--game", race.game, "--states", race.state, "--seed", seed, "--out", folder]
        by_wins = race.game.startswith("Dojo")
        for evaluation in race.evaluations:
            command = ["resume", folder] if spent else ["train", *task, *TRAIN_ONLY]
            steps = retrorig(*command, "--minutes", evaluation.minutes - spent)["steps"]
            games = ["--states", *evaluation.states, "--episodes", evaluation.episodes]
            scores[evaluation.name] = score(
                retrorig("eval", folder, *games, "--seed", FRESH_SEED + seed), by_wins
            )
            spent = evaluation.minutes
        return {"steps": steps, "scores": scores, "curve": training_curve(Path(folder), by_wins)}


def baseline(race: Race, algo: str) -> dict[str, Any]:
    evaluation = race.evaluations[0]
    model, games = sb3_baselines.train(algo, race.game, race.state, evaluation.minutes)
    summary = sb3_baselines.evaluate(
        model, race.game, evaluation.states, evaluation.episodes, FRESH_SEED
    )
    scores = {evaluation.name: score(summary)}
    return {"steps": model.num_timesteps, "scores": scores, "curve": curve(games)}


def plot(results: dict[str, Any], out: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4.5 * len(results), 3.2), layout="constrained")
    panels = figure.subplots(1, len(results), squeeze=False)[0]
    for axes, (name, entrants) in zip(panels, results.items(), strict=True):
        for entrant, by_seed in entrants.items():
            for index, trial in enumerate(by_seed.values()):
                line = list(map(int, trial["curve"])), list(trial["curve"].values())
                axes.plot(*line, ".-", color=COLOURS[entrant], label=None if index else entrant)
        measure = "% won on level 8" if name == "dojo" else "return"
        axes.set(title=name, xlabel="minutes", ylabel=f"{measure} in training", xlim=0)
        axes.grid(alpha=0.25)
    panels[0].legend()
    figure.savefig(out, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--races", nargs="*", choices=RACES, default=list(RACES))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--baselines", nargs="*", choices=("dqn", "ppo"), default=["dqn", "ppo"])
    parser.add_argument("--results", type=Path, default=DOCS / "race.json")
    options = parser.parse_args()
    path = options.results
    results = json.loads(path.read_text()) if path.exists() else {}
    for name in options.races:
        entries = [("retrorig", seed) for seed in range(options.seeds)]
        for entrant, seed in entries + [(f"SB3 {algo}", 0) for algo in options.baselines]:
            done, race = results.setdefault(name, {}).setdefault(entrant, {}), RACES[name]
            if str(seed) not in done:
                own = entrant == "retrorig"
                done[str(seed)] = ours(race, seed) if own else baseline(race, entrant.split()[1])
                path.write_text(json.dumps(results, indent=1) + "\n")
    for name, entrants in results.items():
        for entrant, by_seed in entrants.items():
            for evaluation in by_seed["0"]["scores"]:
                scores = [trial["scores"][evaluation] for trial in by_seed.values()]
                print(f"{name}, {evaluation}, {entrant}: median {median(scores)} of {scores}")
    plot(results, path.with_suffix(".png"))


if __name__ == "__main__":
    main()
