"""retrorig eval"""

import argparse
from pathlib import Path

from retrorig.cli.output import console, print_json, table, warn_of_identical
from retrorig.cli.parsing import Commands, Options, at_least
from retrorig.config.env import EnvSpec
from retrorig.config.matchups import CHOOSERS


def register(commands: Commands) -> None:
    parser = commands.add("eval", "Play seeded episodes with a run's agent or a trivial one.", run)
    parser.add_argument(
        "run",
        metavar="RUN|random|constant",
        help="A run's folder, random play, or the best single action.",
    )
    parser.add_argument("--episodes", type=at_least(1), default=10, help="Episodes per state. [10]")
    parser.add_agent_options()
    parser.add_argument(
        "--epsilon",
        "--eval-epsilon",
        dest="setting:eval_epsilon",
        default=argparse.SUPPRESS,
        metavar="X",
        help="The chance of a random action. [the run's eval_epsilon]",
    )
    parser.add_argument(
        "--against",
        nargs="+",
        default=[],
        metavar="RUN|random",
        help="Who takes the other side of two-player states; a checkpoint's file will do too.",
    )
    parser.add_recording("RUN/replays, or ./replays")
    parser.add_argument("--video", action="store_true", help="Record, and film each replay.")
    parser.add_json()
    own = ("states", *CHOOSERS, "workers", "seed", "device", "win_return")
    parser.add_settings((*own, *EnvSpec.leaves()), common=(*own, "game", "episode", "side"))


def run(options: Options) -> None:
    from retrorig.report.tables import evaluation_table
    from retrorig.workbench.evaluate import evaluate

    names = ("episodes", "checkpoint", "against", "video", "trust_code")
    given = {name: getattr(options, name) for name in names} | options.settings
    with console(stderr=True).status("Playing...") as status:
        record = options.out or options.record
        summary = evaluate(options.run, record=record, _say=status.update, **given)
    if options.json:
        print_json(summary)
    else:
        if "action" in summary:
            print(f"The best single action is {summary['action']}")
        console().print(table(*evaluation_table(summary)))
        if replays := summary["replays"]:
            done = "Recorded and filmed" if options.video else "Recorded"
            print(f"{done} {len(replays)} episodes in {Path(replays[0]).parent}")
    warn_of_identical(summary["identical"], summary["episodes"])
