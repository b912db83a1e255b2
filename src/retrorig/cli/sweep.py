"""retrorig sweep"""

import shlex
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from retrorig.cli.parsing import Commands, Options, at_least, user_path
from retrorig.cli.runs import print_report
from retrorig.config.run import Config
from retrorig.errors import InputError, RetrorigError, checked_count
from retrorig.store.config_file import read_config
from retrorig.store.run import Run
from retrorig.streams import forgiving_output

if TYPE_CHECKING:
    from retrorig.sweeps.sweep import Sweep

_SEEDS = 3
_EPISODES = 20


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
    add("--seeds", type=at_least(0), nargs="+", help=f"How many in all, or a list. [{_SEEDS}]")
    add("--trials", type=at_least(1), help="How many to try. [all combinations, or 12 in a search]")
    add("--episodes", type=at_least(1), help=f"Per state, for each score. [{_EPISODES}]")
    add("--early-stopping", action="store_true", help="Drop a trial whose first seed is poor.")
    add("--at-once", type=at_least(1), metavar="N", help="Runs at a time. [one per 2 cores]")
    add("--ray", metavar="ADDRESS", help="Spread the runs over this Ray cluster.")
    parser.add_json()
    parser.add_settings(Config.leaves(), ("out", "game", "states", "steps", "minutes"))


def _seeds(given: list[int], first: int) -> list[int]:
    """Return the seeds of a list, or of a count."""
    from retrorig.sweeps.spec import MOST_RUNS

    if len(given) > 1:
        return list(dict.fromkeys(given))
    return list(range(first, first + checked_count(given[0], "--seeds", 1, MOST_RUNS)))


def _open(options: Options) -> tuple["Sweep", Path]:
    """Return the sweep that is named, or a new one, and its folder as the user knows it."""
    from retrorig.sweeps.spec import SweepSpec
    from retrorig.sweeps.sweep import SPEC_FILE, Sweep

    if options.config and (options.config / SPEC_FILE).exists():
        if options.vary or options.settings or options.episodes or options.early_stopping:
            raise InputError(
                f"{options.config} goes on as it was planned. Only --seeds and --trials add to it."
            )
        sweep = Sweep(options.config)
        seeds = _seeds(options.seeds, sweep.spec.seeds[0]) if options.seeds else []
        if len(options.seeds or ()) == 1:  # A count is of all its seeds, whichever those are.
            new = [seed for seed in seeds if seed not in sweep.spec.seeds]
            seeds = new[: max(0, len(seeds) - len(sweep.spec.seeds))]
        sweep.extend(seeds, options.trials)
        return sweep, options.config
    base = read_config(options.config, options.settings)
    spec = SweepSpec.of(
        options.vary,
        options.trials,
        seeds=_seeds(options.seeds or [_SEEDS], base.seed),
        episodes=options.episodes or _EPISODES,
        early_stopping=options.early_stopping,
    )
    folder = user_path(base.out) if base.out else Run.vacant(None, "sweep").path
    shared = {name: value for name, value in base.given().items() if name != "out"}
    return Sweep.create(folder, Config(**shared), spec), folder


@forgiving_output()
def run(options: Options) -> None:
    sweep, folder = _open(options)
    say = partial(print, file=sys.stderr, flush=True)
    say(f"If it is stopped, go on with: retrorig sweep {shlex.quote(str(folder))}")
    sweep.finish(options.at_once, options.ray, say)
    trials = [trial.model_dump() for trial in sweep.spec.trials]
    if not (scores := sweep.scores):
        raise RetrorigError("Every run of the sweep failed, for the reasons above.")
    from retrorig.report.making import make_report

    page, csv = folder / "report.html", folder / "results.csv"
    report = make_report(*scores, out=page, csv=csv, trust_code=True, _swept=scores)
    print_report(report, options.json, sweep=str(folder), trials=trials)
