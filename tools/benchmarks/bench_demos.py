"""What recordings are worth. A trial that is already in --out is not repeated.

dojo: the steps until 80 % are won on level 8, with 20 matches of the shipped agent and without.
montezuma: the return with scripted recordings of the first key, and without.
airstriker: the return with --recording, which may be anybody's, and without, and how many of its
actions each agent would choose.
"""

import argparse
import math
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from trials import FRESH_SEED, kept, retrorig, scored_trial, trivial_score

import retrorig as library
from retrorig.demos.reading import Demos
from retrorig.envs.stack import FrameStack
from retrorig.records import Demo
from retrorig.store.run import Run
from retrorig.tasks.opening import open_game

MONTEZUMA = "MontezumaRevenge-Atari2600"
FIRST_KEY = (
    "DOWN*12 RIGHT*8 RIGHT+BUTTON*1 NOOP*8 RIGHT+BUTTON*1 NOOP*8 RIGHT*3 DOWN*12 "
    "LEFT*9 LEFT+BUTTON*1 NOOP*7 LEFT*13 UP*12 LEFT*2 BUTTON*1 NOOP*8"
)


@dataclass
class Script:
    actions: list[int]
    left: list[int] = field(default_factory=list)

    def reset(self) -> None:
        self.left = self.actions[::-1]

    def __call__(self, _: object) -> int:
        return self.left.pop()


def steps_needed(run: Path, **settings: object) -> float:
    """By evaluations of 30 matches."""
    if not run.exists():
        rates = [0.0]
        library.train(
            {"states": "level8", "eval_episodes": 30, "record_best": False} | settings,
            steps=400_000,
            out=run,
            on_evaluation=lambda figures: rates.append(figures["win_rate"]),
            stop_when=lambda _: max(rates) >= 0.8,
        )
    good = (row["step"] for row in Run(run).rows("evaluations") if row["win_rate"] >= 0.8)
    return next(good, math.inf)


def dojo(options: argparse.Namespace) -> None:
    if not (recorded := options.out / "matches").exists():
        matches = ("--states", "level8", "--episodes", 20, "--seed", FRESH_SEED)
        rate = retrorig("eval", "dojo", *matches, "--out", recorded)["win_rate"]
        print(f"The recorded agent won {rate:.0%}.")
    for arm, demos in {"with": [recorded], "without": []}.items():
        found = [
            steps_needed(
                options.out / f"dojo-{arm}-{seed}", demos=demos, seed=seed, eval_every_steps=15_000
            )
            for seed in range(options.seeds)
        ]
        print(f"dojo, {arm}: median {median(found):,} of {found}", flush=True)


def compare(
    name: str, task: list[object], arms: dict[str, list[object]], options: argparse.Namespace
) -> None:
    results = options.out / "trials.json"
    for arm, flags in arms.items():
        runs = (options.out / f"{name}-{arm}-{seed}" for seed in range(options.seeds))
        scores = [
            scored_trial(run, [*task, *flags], seed, 16, results)["score"]
            for seed, run in enumerate(runs)
        ]
        print(f"{name}, {arm}: median {median(scores)} of {scores}", flush=True)
    for player in ("random", "constant"):
        found = kept(results, f"{name}-{player}", lambda p=player: trivial_score(p, task, 16))
        print(f"{name}, {player}: {found}", flush=True)


def first_keys(folder: Path, episodes: int, **settings: object) -> Path:
    """The script is blind, so the skull ends some episodes that begin late. Those are dropped."""
    if not folder.exists():
        parts = (part.split("*") for part in FIRST_KEY.split())
        pressed = [name for name, steps in parts for _ in range(int(steps))]
        names = sorted(set(pressed))
        spec = library.EnvSpec(
            game=MONTEZUMA, actions=names, max_episode_steps=len(pressed), **settings
        )
        script = Script(list(map(names.index, pressed)))
        for path in library.evaluate(script, spec, episodes=episodes, record=folder)["replays"]:
            if not retrorig("replay", "info", path)["result"]["return"]:
                Path(path).unlink()
        print(f"The script got the key in {len(list(folder.iterdir()))} of {episodes} episodes.")
    return folder


def montezuma(options: argparse.Namespace) -> None:
    one = first_keys(options.out / "first-key", 1, noop_max_frames=0)
    arms = {
        "several": ["--demos", first_keys(options.out / "first-keys", 16), "--steps", 10_000],
        "one-with-starts": ["--demos", one, "--matchmaker", "recording", "--steps", 60_000],
        "without": ["--steps", 60_000],
    }
    compare("montezuma", ["--game", MONTEZUMA, "--max-episode-steps", 400], arms, options)


def agreement(run: Path, demo: Demo) -> float:
    policy = library.load_policy(run, epsilon=0)
    shapes = {name: part.shape[1:] for name, part in demo.first.items()}
    seen = FrameStack(shapes, policy.spec.frame_stack, 1)
    seen.start(0, demo.first)
    same = 0
    for action, step in demo.steps:
        same += policy.act(seen.one(0)) == action
        seen.push(0, step.obs)
    return same / len(demo.steps)


def airstriker(options: argparse.Namespace) -> None:
    demos = ["--demos", options.recording]
    arms = {
        "demos-alone": [*demos, "--steps", 1],
        "demos": [*demos, "--steps", 10_000],
        "without": ["--steps", 10_000],
    }
    compare("airstriker", ["--game", "Airstriker-Genesis"], arms, options)
    config = Run(options.out / "airstriker-demos-0").config()
    game = open_game(config.env)
    (demo,) = Demos(config.replace(demos=[str(options.recording)]), game).demos
    commonest = max(Counter(action for action, _ in demo.steps).values())
    print(f"Its commonest action is {commonest / len(demo.steps):.0%} of the recording.")
    for run in sorted(options.out.glob("airstriker-*")):
        print(f"{run.name} chooses {agreement(run, demo):.0%} of its actions.")


def main() -> None:
    tasks = {task.__name__: task for task in (dojo, montezuma, airstriker)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("--recording", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--out", type=Path, default=Path("runs/demos"))
    options = parser.parse_args()
    if options.task == "airstriker" and not options.recording:
        parser.error("airstriker needs --recording")
    options.out.mkdir(parents=True, exist_ok=True)
    tasks[options.task](options)


if __name__ == "__main__":
    main()
