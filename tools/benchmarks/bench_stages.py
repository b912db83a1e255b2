"""Street Fighter's preset on Dojo, with the stages of a folder of states behind the fighters.

It is a stand-in for that game's pictures, and not the game. Two stages are held out. A trial that
is already in --out is not repeated.
"""

import argparse
import os
import shlex
from pathlib import Path
from statistics import median

import numpy as np
import stages
import tomli_w
from trials import FRESH_SEED, TRAIN_ONLY, kept, retrorig

from retrorig.games.catalog import find_game
from retrorig.games.profiles import read_profile

GAME, STATE = "StreetFighterIISpecialChampionEdition-Genesis", "level6"
AXES = "--grey --network axes --side-loss 0 --batch-size 128"
ARMS = [
    "sprites=--minutes 3",
    "whole=--layers all --minutes 6",
    f"axes=--layers all --minutes 6 {AXES}",
]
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
    preset = {k: v for k, v in read_profile(find_game(GAME)).train_on["cpu"].items() if k != "crop"}
    (out / "preset.toml").write_text(tomli_w.dumps(preset))
    return out / "preset.toml"


def trial(run: Path, flags: list[object], seed: int, matches: int) -> dict[str, float]:
    def made() -> dict[str, float]:
        task = ("--states", STATE, "--wrappers", "stages:trained_on", "--seed", seed, "--out", run)
        found = {"steps": retrorig("train", *flags, *task, *TRAIN_ONLY)["steps"]}
        for name in SETS:
            games = ("--episodes", matches, "--seed", FRESH_SEED + seed, "--workers", 4)
            figures = retrorig("eval", run, "--wrappers", f"stages:{name}", *games)
            found[name] = round(100 * figures["win_rate"])
        return found

    return kept(run.with_name("trials.json"), run.name, made)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("states", type=Path, help="A folder of Genesis states, one for each stage.")
    parser.add_argument("--arms", nargs="*", default=ARMS, metavar="NAME=FLAGS")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--matches", type=int, default=60)
    parser.add_argument("--constant", type=int, default=10, help="Matches for each single action.")
    parser.add_argument("--out", type=Path, default=Path("runs/stages"))
    options = parser.parse_args()
    preset = prepare(options.states, options.out)
    for name, _, own in (arm.partition("=") for arm in options.arms):
        flags = [preset, *shlex.split(own)]
        seeds = range(options.seeds)
        found = [trial(options.out / f"{name}-{n}", flags, n, options.matches) for n in seeds]
        for key in ("steps", *SETS):
            values = [one[key] for one in found]
            print(f"{name}, {key}: median {median(values)} of {values}", flush=True)
    if options.constant:  # It sees nothing, so it needs no stages.
        games = ("--states", STATE, "--episodes", options.constant, "--seed", FRESH_SEED)
        best = retrorig("eval", "constant", *games)
        print(f"constant, {best['action']}: {best['win_rate']:.0%} of {best['episodes']}")


if __name__ == "__main__":
    main()
