"""Street Fighter's preset on Dojo's 18 match-ups, with a folder of states' stages behind them.

It is a stand-in for that game's pictures, and not the game. Two stages are held out. A trial that
is already in --out is not repeated.
"""

import argparse
import os
import shlex
from pathlib import Path

import numpy as np
import stages
import tomli_w
from bench_whole_game import EVERYBODY, judged
from trials import kept, retrorig

import retrorig as library

GAME = "StreetFighterIISpecialChampionEdition-Genesis"
SEEING = ("layers", "grey", "size", "frame_stack", "max_pool", "mirror")
SETS = ("trained_on", "held_out")


def prepare(folder: Path, out: Path) -> Path:
    """Writes the stages' pictures, and the preset as a config. Dojo keeps its own crop."""
    pictures = stages.draw_stages(sorted(folder.glob("*.state")))
    if len(pictures) < 3:
        raise SystemExit(f"{folder} needs at least three states.")
    out.mkdir(parents=True, exist_ok=True)
    for name, chosen in zip(SETS, (pictures[:-2], pictures[-2:]), strict=True):
        np.save(out / f"{name}.npy", chosen)
    os.environ[stages.FOLDER] = str(out.absolute())
    paths = (str(Path(__file__).absolute().parent), os.environ.get("PYTHONPATH"))
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    # A wrapper would turn off some defaults, such as mirror and value_bins, so they are stated.
    config = library.preset(game=GAME, hardware="cpu", states="Champion.Level1.RyuVsGuile")
    preset = config.learner.given() | {name: config.flat()[name] for name in SEEING}
    preset["value_bins"] = config.learner.value_bins
    (out / "preset.toml").write_text(tomli_w.dumps(preset))
    return out / "preset.toml"


def trial(run: Path, flags: list[object], episodes: int) -> dict[str, object]:
    def made() -> dict[str, object]:
        task = (*EVERYBODY, "--wrappers", "stages:trained_on", "--out", run)
        found = {"steps": retrorig("train", *flags, *task)["steps"]}
        return found | {
            name: judged(run, episodes, "--wrappers", f"stages:{name}") for name in SETS
        }

    return kept(run.with_name("trials.json"), run.name, made)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("states", type=Path, help="A folder of Genesis states, one for each stage.")
    parser.add_argument("--arms", nargs="*", default=["preset=--minutes 30"], metavar="NAME=FLAGS")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--episodes", type=int, default=4, help="For each match-up.")
    parser.add_argument("--out", type=Path, default=Path("runs/stages"))
    options = parser.parse_args()
    preset = prepare(options.states, options.out)
    for name, _, own in (arm.partition("=") for arm in options.arms):
        for seed in range(options.seeds):
            flags = [preset, *shlex.split(own), "--seed", seed]
            run = options.out / f"{name}-{seed}"
            print(run.name, trial(run, flags, options.episodes), flush=True)


if __name__ == "__main__":
    main()
