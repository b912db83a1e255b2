"""retrorig eval"""

import argparse
from pathlib import Path

from retrorig.cli.output import console, print_json, table, warn_of_identical
from retrorig.cli.parsing import Commands, Options, at_least, user_path
from retrorig.config.env import EnvSpec
from retrorig.config.matchups import CHOOSERS
from retrorig.store.outputs import STATES_CSV, check_apart, checked_output


def register(commands: Commands) -> None:
    parser = commands.add("eval", "Play seeded episodes with a run's agent or a trivial one.", run)
    parser.add_argument(
        "run",
        metavar="RUN|random|constant",
        help="A run, an agent's or SB3's file, or dojo; random play; or the best single action.",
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
        help="Who takes the other side of two-player states; a checkpoint's or SB3's file too.",
    )
    parser.add_recording("RUN/replays, or ./replays")
    parser.add_argument("--video", action="store_true", help="Record, and film each replay.")
    parser.add_argument("--moves", action="store_true", help="Also list what a fighter does.")
    parser.add_argument("--csv", type=user_path, metavar="FILE", help="Write a row for each state.")
    parser.add_json()
    own = ("states", *CHOOSERS, "workers", "seed", "device", "win_return")
    parser.add_settings((*own, *EnvSpec.leaves()), common=(*own, "game", "episode", "side"))


def run(options: Options) -> None:
    from retrorig.evaluation.evaluate import evaluate
    from retrorig.report.results import state_records, write_csv
    from retrorig.report.tables import behaviour_tables, evaluation_table, matchup_tables

    csv = options.csv and checked_output(options.csv, STATES_CSV)
    check_apart(options.out, options.csv)
    names = ("episodes", "checkpoint", "against", "video", "trust_code")
    given = {name: getattr(options, name) for name in names} | options.settings
    with console(stderr=True).status("Playing...") as status:
        record = options.out or options.record
        summary = evaluate(options.run, record=record, _say=status.update, **given)
    if csv:
        write_csv(csv, state_records(summary))
    if options.json:
        print_json(summary)
    else:
        if "action" in summary:
            print(f"The best single action is {summary['action']}")
        console().print(table(*evaluation_table(summary)))
        for title, one in matchup_tables(summary).items():
            console().print(f"\n{title}", table(*one))
        if behaviour := summary.get("behaviour"):
            for one in behaviour_tables(behaviour).values() if options.moves else ():
                console().print("", table(*one))
            if behaviour["lives_on"] and "action" not in summary:
                print(f"This player lives on one move: {behaviour['lives_on']}")
        if replays := summary["replays"]:
            done = "Recorded and filmed" if options.video else "Recorded"
            played = f"{len(replays)} episodes" if replays[1:] else "the episode"
            print(f"{done} {played} in {Path(replays[0]).parent}")
    warn_of_identical(summary["identical"], summary["episodes"])
