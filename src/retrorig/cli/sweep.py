"""retrorig sweep"""

import shlex
import sys
from functools import partial
from pathlib import Path

from retrorig.cli.output import print_json
from retrorig.cli.parsing import Commands, Options, at_least, user_path
from retrorig.cli.runs import compare
from retrorig.config.run import Config
from retrorig.errors import InputError, RetrorigError
from retrorig.store.config_file import read_config
from retrorig.store.run import Run
from retrorig.streams import forgiving_output


def register(commands: Commands) -> None:
    parser = commands.add("sweep", "Train several settings on several seeds, and compare.", run)
    parser.usage = "%(prog)s [CONFIG.toml | SWEEP] [--vary SETTING VALUE ...] [--SETTING VALUE ...]"
    parser.set_defaults(takes_settings=True)
    add = parser.add_argument
    add("config", nargs="?", type=user_path, help="What all runs share; or a sweep to go on with.")
    add(
        "--vary",
        nargs="+",
        action="append",
        default=[],
        metavar=("SETTING", "VALUE"),
        help="Its values, or a range to search as LOW..HIGH. Give it once for each setting.",
    )
    add("--seeds", type=at_least(0), nargs="+", default=[3], help="How many, or a list. [3]")
    add("--trials", type=at_least(1), help="How many to try. [all combinations, or 12 in a search]")
    add("--episodes", type=at_least(1), default=20, help="Per state, for each score. [20]")
    add("--early-stopping", action="store_true", help="Drop a trial whose first seed is poor.")
    add("--at-once", type=at_least(1), metavar="N", help="Runs at a time. [one per 2 cores]")
    add("--ray", metavar="ADDRESS", help="Spread the runs over this Ray cluster.")
    parser.add_json()
    parser.add_settings(Config.leaves(), ("out", "game", "states", "steps", "minutes"))


def _folder(options: Options) -> Path:
    """Of the sweep that is named, or of a new one."""
    from retrorig.sweeps.spec import SweepSpec
    from retrorig.sweeps.sweep import SPEC_FILE, Sweep

    if options.config and (options.config / SPEC_FILE).exists():
        if options.vary or options.settings:
            raise InputError(f"{options.config} goes on as it was planned. Leave out the settings.")
        return options.config
    base, seeds = read_config(options.config, options.settings), options.seeds
    seeds = dict.fromkeys(seeds) if seeds[1:] else range(base.seed, base.seed + max(1, seeds[0]))
    more = {"episodes": options.episodes, "early_stopping": options.early_stopping}
    spec = SweepSpec.of(options.vary, options.trials, seeds=list(seeds), **more)
    folder = user_path(base.out) if base.out else Run.vacant(None, "sweep").path
    Sweep.create(folder, base.replace(out=None), spec)
    return folder


@forgiving_output()
def run(options: Options) -> None:
    from retrorig.sweeps.sweep import Sweep

    sweep, say = Sweep(folder := _folder(options)), partial(print, file=sys.stderr, flush=True)
    say(f"If it is stopped, go on with: retrorig sweep {shlex.quote(str(folder))}")
    sweep.finish(options.at_once, options.ray, say)
    trials = [trial.model_dump() for trial in sweep.spec.trials]
    if not (runs := sweep.finished_runs):
        raise RetrorigError("Every run of the sweep failed, for the reasons above.")
    found = compare(runs, folder / "report.html", folder / "results.csv", True, trust_code=True)
    if options.json:
        print_json({"sweep": str(folder), "trials": trials} | found)
    else:
        print(f"{found['verdict']}\nWrote {found['report']}".lstrip())
