"""retrorig assign"""

import argparse
import re
from dataclasses import asdict

from retrorig.cli.output import console, print_json, table
from retrorig.cli.parsing import Commands, Options, at_least
from retrorig.errors import InputError
from retrorig.store.requests import look
from retrorig.store.run import Run


def register(commands: Commands) -> None:
    parser = commands.add("assign", "Choose what workers of a run in progress play.", assign)
    parser.add_argument("run", metavar="RUN", help="The run's folder.")
    parser.add_argument(
        "--worker", type=_workers, metavar="I", help="From 0: one, a list such as 0,2,4..7, or all."
    )
    parser.add_argument("--state", metavar="S", help="Any state of the game.")
    parser.add_argument("--difficulty", type=at_least(1), metavar="N", help="The CPU's level.")
    parser.add_argument("--opponent", metavar="NAME", help="The CPU's character.")
    parser.add_argument("--release", action="store_true", help="Hand back to the matchmaker.")
    parser.add_argument("--now", action="store_true", help="Cut the current episode short.")
    parser.add_argument(
        "--list", action="store_true", help="Show who plays what, as RUN alone does."
    )
    parser.add_json()


def _workers(text: str) -> list[int]:
    """Return the workers that a list names, and none for all."""
    workers: list[int] = []
    for part in [] if text == "all" else text.split(","):
        if not (ends := re.fullmatch(r" *([0-9]{1,4})(?:(?:\.\.|-)([0-9]{1,4}))? *", part)):
            raise argparse.ArgumentTypeError(f"{text!r} should be like 2, 0,2,4..7 or all")
        low, high = sorted((int(ends[1]), int(ends[2] or ends[1])))
        workers += range(low, high + 1)
    return workers


def assign(options: Options) -> None:
    from retrorig.roster.assigning import Assignment, assign

    run = Run.open(options.run)
    wanted = Assignment(options.state, options.difficulty, options.opponent)
    changes = wanted != Assignment()
    if options.worker is None and not (changes or options.release):
        _list(run, options.json)
        return
    if options.worker is None:
        raise InputError("Say which workers with --worker: one, a list such as 0,2, or all.")
    if changes == options.release or options.list:
        raise InputError(
            "Give --state, --difficulty or --opponent; or else --release; or --list by itself."
        )
    answers = assign(run, options.worker, wanted, options.now)
    if options.json:
        print_json(answers[0] if len(options.worker) == 1 else answers)
        return
    for answer in answers:
        what = "is pinned to" if answer["pinned"] else "is released, and plays"
        when = "now" if answer["now"] else "its next episode"
        print(f"Worker {answer['worker']} {what} {answer['state']} from {when} on.")


def _list(run: Run, as_json: bool) -> None:
    workers = look(run).workers
    if as_json:
        print_json([asdict(one) for one in workers])
    else:
        rows = [(one.worker, one.playing, one.upcoming, "yes" * one.pinned) for one in workers]
        console().print(table(("worker", "plays", "next", "pinned"), rows))
