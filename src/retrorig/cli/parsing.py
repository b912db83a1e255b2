"""Argument parsing, with flags made from the typed settings."""

import argparse
import shlex
import typing
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from retrorig.config.aliases import ALIASES, flag
from retrorig.config.run import Config
from retrorig.config.settings import Settings
from retrorig.errors import InputError, did_you_mean
from retrorig.user_code import code_name

_MOST_DIGITS = 18
Options = argparse.Namespace
Defaults = Callable[[Options], Config]


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, add_help=False, **options)
        self.add_argument("-h", "--help", action=_Help, help="Show this help.")
        self.set_defaults(parser=self, command=lambda _: self.print_help(), takes_settings=False)
        self.settings: list[str] = []
        self._common: Collection[str] = ()
        self._used: Defaults | None = None

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")

    def add_commands(self) -> "Commands":
        return Commands(self.add_subparsers(title="commands", metavar="COMMAND"))

    def add_after_reset(self) -> None:
        self.add_argument(
            "--after-reset",
            action="store_true",
            help="The replay is from a record_movie that was called after stable-retro's reset.",
        )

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

    def add_settings(
        self, names: Collection[str], common: Collection[str] = (), defaults: Defaults | None = None
    ) -> None:
        """Add a flag for each setting. If some are `common`, only --help-all shows the others.

        The help shows the values that `defaults` gives for the rest of the command line.
        """
        self.settings = list(names)
        self._common = common or names
        self._used = defaults
        self._add_section(Config, "run")
        if common:
            self.add_argument("--help-all", action=_Help, help="Show every setting.")

    def _add_section(self, model: type[Settings], title: str) -> None:
        """Add a section's flags. Values stay text, so that the model reports all their faults."""
        group = self.add_argument_group(f"{title} settings")
        for name in (name for name in model.model_fields if name in self.settings):
            for spelling in (name, *(alias for alias in ALIASES if ALIASES[alias] == name)):
                group.add_argument(
                    flag(spelling),
                    dest=f"setting:{spelling}",
                    default=argparse.SUPPRESS,
                    help=argparse.SUPPRESS,
                    **_value_of(model.model_fields[name].annotation),
                )
        for name, section in model.sections().items():
            self._add_section(section, name)

    def show_help(self, options: Options, every_setting: bool) -> NoReturn:
        values = {}
        with suppress(InputError):  # The help is most wanted when the rest is wrong.
            values = self._used(options).flat() if self._used else {}
        for name in self.settings if every_setting else set(self.settings) & set(self._common):
            text = Config.leaves()[name].description or ""
            text += "".join(f" Also {flag(one)}." for one in ALIASES if ALIASES[one] == name)
            if (value := values.get(name)) not in (None, ()):
                text += f" [{_shown(value)}]"
            self._option_string_actions[flag(name)].help = text.replace("%", "%%")
        self.print_help()
        self.exit()

    def parse(self, arguments: Sequence[str] | None) -> Options:
        """Options, with the settings that were given gathered in `settings`."""
        options, unknown = self.parse_known_args(arguments)
        given = vars(options).items()
        options.settings = {k.partition(":")[2]: v for k, v in given if k.startswith("setting:")}
        if asked := getattr(options, "help", None):
            options.parser.show_help(options, every_setting=asked == "--help-all")
        flags = [word.partition("=")[0] for word in unknown if word.startswith("--")]
        if flags and options.takes_settings:
            # The model complains of these together with the other faults.
            options.settings |= dict.fromkeys(flags)
        elif unknown:
            valid = options.parser._option_string_actions
            faults = [f"{w} is not understood.{did_you_mean(w, valid)}" for w in flags or unknown]
            raise InputError(f"{' '.join(faults)} See `{options.parser.prog} --help`.")
        return options


class _Help(argparse.Action):
    """Shows the help at once, or after the other flags where its defaults depend on them."""

    def __init__(self, option_strings: Sequence[str], dest: str, help: str) -> None:
        super().__init__(option_strings, "help", 0, default=argparse.SUPPRESS, help=help)

    def __call__(self, parser: Any, options: Options, _: Any, asked: str | None = None) -> None:
        options.help = asked
        if not parser._used:
            parser.show_help(options, every_setting=asked == "--help-all")


def _shown(value: Any) -> str:
    if isinstance(value, tuple):
        return " ".join(shlex.quote(_shown(item)) for item in value)
    return code_name(value) if callable(value) else str(value)


def _value_of(kind: Any) -> dict[str, Any]:
    if kind is bool:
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
        if not text.isdecimal() or len(text) > _MOST_DIGITS or int(text) < least:
            raise argparse.ArgumentTypeError(
                f"{text!r:.40} should be a whole number, {least} or more"
            )
        return int(text)

    return count
