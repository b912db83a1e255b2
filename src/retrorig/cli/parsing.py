"""Argument parsing, with flags made from the typed settings."""

import argparse
import typing
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, NoReturn

from retrorig.config.settings import Settings
from retrorig.errors import InputError, did_you_mean

Options = argparse.Namespace


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)
        self.set_defaults(parser=self, command=lambda _: self.print_help(), takes_settings=False)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")

    def add_commands(self) -> "Commands":
        return Commands(self.add_subparsers(title="commands", metavar="COMMAND"))

    def add_json(self) -> None:
        self.add_argument("--json", action="store_true", help="Print only JSON.")

    def add_recording(self, where: str) -> None:
        self.add_argument("--record", action="store_true", help="Keep a replay of every game.")
        self.add_argument("--out", type=user_path, help=f"Where. [{where}]")

    def add_agent_options(self) -> None:
        """For commands that open a run's agent."""
        self.add_argument(
            "--checkpoint", default="latest", help="latest, best, a step or a file. [latest]"
        )
        self.add_argument("--trust-code", action="store_true", help="Import the run's wrappers.")

    def add_settings(self, model: type[Settings], title: str, only: Collection[str] = ()) -> None:
        """A flag for each setting. Values stay text, so that the model reports all their faults."""
        group = self.add_argument_group(title)
        for name, field in model.model_fields.items():
            if name in model.sections() or (only and name not in only):
                continue
            origin, shown = typing.get_origin(field.annotation), field.description or ""
            extra: dict[str, Any] = {"metavar": "X"}
            if field.annotation is bool:
                extra = {"action": argparse.BooleanOptionalAction}
            elif origin is typing.Literal:
                extra["metavar"] = "|".join(map(str, typing.get_args(field.annotation)))
            elif origin is tuple:
                extra |= {"nargs": "+", "action": "extend"}
            if field.default not in (None, (), {}) and not field.default_factory:
                shown += f" [{field.default}]"
            group.add_argument(
                f"--{name.replace('_', '-')}",
                dest=f"setting:{name}",
                default=argparse.SUPPRESS,
                help=shown.replace("%", "%%"),
                **extra,
            )
        for name, section in model.sections().items():
            self.add_settings(section, name, only)

    def parse(self, arguments: Sequence[str] | None) -> Options:
        """Options, with the settings that were given gathered in `settings`."""
        options, unknown = self.parse_known_args(arguments)
        given = vars(options).items()
        options.settings = {k.partition(":")[2]: v for k, v in given if k.startswith("setting:")}
        flags = [word.partition("=")[0] for word in unknown if word.startswith("--")]
        if flags and options.takes_settings:
            # The model complains of these together with the other faults.
            options.settings |= dict.fromkeys(flags)
        elif unknown:
            valid = options.parser._option_string_actions
            faults = [f"{w} is not understood.{did_you_mean(w, valid)}" for w in flags or unknown]
            raise InputError(f"{' '.join(faults)} See `{options.parser.prog} --help`.")
        return options


class Commands:
    def __init__(self, subparsers: Any) -> None:
        self._subparsers = subparsers

    def add(self, name: str, summary: str, run: Callable[[Options], Any] | None = None) -> Parser:
        parser: Parser = self._subparsers.add_parser(name, help=summary, description=summary)
        if run:
            parser.set_defaults(command=run)
        return parser


def user_path(text: str) -> Path:
    return Path(text).expanduser()


def at_least(least: int) -> Callable[[str], int]:
    def count(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"{text!r} should be a whole number, {least} or more")
        return int(text)

    return count
