"""Argument parsing, with flags made from the typed settings."""

import argparse
import typing
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, NoReturn

from retrorig.config.aliases import ALIASES, flag
from retrorig.config.run import Config
from retrorig.config.settings import Settings
from retrorig.errors import InputError, did_you_mean

Options = argparse.Namespace


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)
        self.set_defaults(parser=self, command=lambda _: self.print_help(), takes_settings=False)
        self.settings: list[str] = []
        self.hidden: dict[argparse.Action, str | None] = {}

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")

    def add_commands(self) -> "Commands":
        return Commands(self.add_subparsers(title="commands", metavar="COMMAND"))

    def add_json(self) -> None:
        self.add_argument("--json", action="store_true", help="Print only JSON.")

    def add_recording(self, where: str) -> None:
        self.add_argument("--record", action="store_true", help="Keep a replay of every episode.")
        self.add_argument("--out", type=user_path, help=f"Where replays go. [{where}]")

    def add_agent_options(self) -> None:
        """For commands that open a run's agent."""
        self.add_argument(
            "--checkpoint", default="latest", help="latest, best, a step or a file. [latest]"
        )
        self.add_trust("the run's")

    def add_trust(self, whose: str) -> None:
        text = f"Import {whose} own code: wrappers, reward, network or factory."
        self.add_argument("--trust-code", action="store_true", help=text)

    def add_settings(self, names: Collection[str], common: Collection[str] = ()) -> None:
        """A flag for each. If some are `common`, only --help-all shows the others."""
        self.settings, self._common = list(names), common
        self._add_section(Config, "run")
        if common:
            self.add_argument("--help-all", action=_HelpAll, nargs=0, help="Show every setting.")

    def _add_section(self, model: type[Settings], title: str) -> None:
        """Values stay text, so that the model reports all their faults."""
        group = self.add_argument_group(f"{title} settings")
        for name in (name for name in model.model_fields if name in self.settings):
            field = model.model_fields[name]
            aliases = [alias for alias in ALIASES if ALIASES[alias] == name]
            text = field.description or ""
            text += "".join(f" Also {flag(alias)}." for alias in aliases if alias in self._common)
            if field.default not in (None, (), {}) and not field.default_factory:
                text += f" [{field.default}]"
            for spelling in (name, *aliases):
                action = group.add_argument(
                    flag(spelling),
                    dest=f"setting:{spelling}",
                    default=argparse.SUPPRESS,
                    help=text.replace("%", "%%") if spelling == name else argparse.SUPPRESS,
                    **_value_of(field.annotation),
                )
                if self._common and name not in self._common:
                    self.hidden[action], action.help = action.help, argparse.SUPPRESS
        for name, section in model.sections().items():
            self._add_section(section, name)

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


class _HelpAll(argparse.Action):
    def __call__(self, parser: Any, *_: Any) -> None:
        for action, text in parser.hidden.items():
            action.help = text
        parser.print_help()
        parser.exit()


def _value_of(kind: Any) -> dict[str, Any]:
    if kind in (bool, bool | None):
        return {"action": argparse.BooleanOptionalAction}
    if typing.get_origin(kind) is typing.Literal:
        return {"metavar": "|".join(typing.get_args(kind))}
    many = {"nargs": "+", "action": "extend"} if typing.get_origin(kind) is tuple else {}
    return {"metavar": "X", **many}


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
