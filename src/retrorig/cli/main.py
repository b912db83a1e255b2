"""The entry point, and how errors reach the user."""

import atexit
import gc
import io
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import version

from retrorig.cli import (
    assign,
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
    ui,
)
from retrorig.cli.parsing import Parser
from retrorig.errors import InputError, RetrorigError
from retrorig.streams import discard


def build_parser() -> Parser:
    parser = Parser(prog="retrorig", description="Train agents on fighting and other retro games.")
    parser.add_argument("--version", action="version", version=version("retrorig"))
    commands = parser.add_commands()
    training, using = (
        (train, sweep, evaluate, league, assign, runs, export),
        (ui, replay, play, preview),
    )
    for module in (*training, *using, games, states, ram, doctor):
        module.register(commands)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    atexit.register(gc.freeze)  # The exit would walk through PyTorch's objects for a second.
    warnings.showwarning = lambda message, *_, **__: print(f"warning: {message}", file=sys.stderr)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        options = build_parser().parse(arguments)
        status = options.command(options) or 0
        sys.stdout.flush()
        return status
    except RetrorigError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except OSError as error:
        if error.filename and not error.filename2:
            print(f"error: {error.filename}: {error.strerror}.", file=sys.stderr)
        elif isinstance(error, BrokenPipeError):  # The reader, such as head, has seen enough.
            discard(sys.stdout)
        else:
            print(f"error: {error}", file=sys.stderr)
        return 1
    except UnicodeEncodeError as error:
        name = error.object[max(0, error.start - 20) : error.end + 20]
        print(f"error: A file's name in {name!r} is not UTF-8. Rename it.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
