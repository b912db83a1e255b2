"""retrorig league"""

from contextlib import suppress
from pathlib import Path

from retrorig.cli.output import console, print_json, table, warn_of_identical
from retrorig.cli.parsing import Commands, Options, at_least
from retrorig.config.league import MATCH_RULES
from retrorig.config.run import Config
from retrorig.errors import InputError, checked_count
from retrorig.records import RANDOM
from retrorig.store.run import Run

_SETTINGS = ("workers", "seed", "device", "eval_epsilon", *MATCH_RULES)


def register(commands: Commands) -> None:
    parser = commands.add("league", "Rate agents by a round robin.", run)
    add = parser.add_argument
    add("runs", nargs="+", metavar="RUN", help="A run, a checkpoint's file, or an SB3 model's.")
    add("--episodes", type=at_least(1), default=4, help="Episodes per pair and state; even. [4]")
    add("--snapshots", type=at_least(0), default=4, help="At most this many from each run. [4]")
    add(
        "--levels", type=at_least(1), nargs="*", metavar="N", help="The CPU's levels, if any. [all]"
    )
    add("--states", nargs="+", default=[], metavar="S", help="Two-player states. [the runs']")
    add("--cpu-state", metavar="S", help="Where the CPU is met. [the game's own]")
    parser.add_recording("the first RUN's replays/league")
    parser.add_trust("the runs'")
    parser.add_json()
    parser.add_settings(_SETTINGS)


def run(options: Options) -> None:
    from retrorig.evaluation.models import is_model_file
    from retrorig.evaluation.summary import MOST_EPISODES

    checked_count(options.episodes, "--episodes", 1, MOST_EPISODES)
    config = Config(**options.settings, states=options.states)
    names = (name for name in options.runs if name != RANDOM and not is_model_file(name))
    runs = [Run.with_checkpoint(name)[0] for name in names]
    from retrorig.agents.devices import use_threads
    from retrorig.report.making import write_report
    from retrorig.report.tables import standings_table
    from retrorig.selfplay.tournament import Tournament, enter

    use_threads(1)
    entrants = enter(options.runs, options.snapshots, config.device, options.trust_code)
    tournament = Tournament(entrants, config, options.episodes, options.levels, options.cpu_state)
    replays = runs[0].replays if runs else Path("replays")
    folder = options.out or (replays / "league" if options.record else None)
    with console(stderr=True).status(f"Playing {tournament.episodes:,} episodes...") as status:
        standings = tournament.play(
            folder,
            lambda done: status.update(f"Played {done:,} of {tournament.episodes:,} episodes..."),
        )
    if options.json:
        print_json(standings.as_json() | {"replays": tournament.replays})
    else:
        console().print(table(*standings_table(standings)))
        print("Each numbered column is the row's percentage of the points against that player.")
        if tournament.replays:
            print(f"Recorded {len(tournament.replays)} episodes in {folder}")
    for one in {run.path.resolve(): run for run in runs}.values():
        with suppress(OSError, InputError):  # It may be somebody else's, and not ours to write in.
            standings.write(one.standings)
            write_report(one)
    warn_of_identical(tournament.identical, tournament.episodes)
