"""The entry point, and how errors reach the user."""

import atexit
import gc
import io
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import version

from retrorig.cli import (
    doctor,
    evaluate,
    export,
    games,
    league,
    play,
    preview,
    ram,
    replay,
    runs,
    states,
    sweep,
    train,
)
from retrorig.cli.parsing import Parser
from retrorig.errors import InputError, RetrorigError
from retrorig.streams import discard


def build_parser() -> Parser:
    parser = Parser(prog="retrorig", description="Train agents on fighting and other retro games.")
    parser.add_argument("--version", action="version", version=version("retrorig"))
    commands = parser.add_commands()
    training, using = (train, sweep, evaluate, league, runs, export), (replay, play, preview)
    for module in (*training, *using, games, states, ram, doctor):
        module.register(commands)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    atexit.register(gc.freeze)  # The exit would walk through PyTorch's objects for a second.
    warnings.showwarning = lambda message, *_, **__: print(f"warning: {message}", file=sys.stderr)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A name may not fit the terminal.
    try:
        options = build_parser().parse(arguments)
        status = options.command(options) or 0
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # The reader, such as head, has seen enough.
        discard(sys.stdout)
        return 1
    except (RetrorigError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
