"""Writes reference.md from the settings and the command line. A test checks that it is current."""

import argparse
import json
import typing
from collections.abc import Iterator
from pathlib import Path

from retrorig.cli.main import build_parser
from retrorig.cli.parsing import Parser
from retrorig.config.aliases import ALIASES
from retrorig.config.run import Config
from retrorig.config.settings import Settings, read_preset

PAGE = Path(__file__).with_name("reference.md")
INTRODUCTION = """\
# Reference

This page is generated from the code by `make reference`.

Every setting is a flag (`--frame-skip 2`), a key in a TOML file and a Python keyword
(`frame_skip=2`). A flag that starts with `--no-` switches a setting off. The other names work
everywhere too.

The defaults here are those of a game that has no profile, for learning from pictures on a CPU. A
game's profile and the [presets](training.md#presets) change some. `retrorig train --game GAME
--help-all` shows the values that a run would use.
"""
FOR_TRAINING = read_preset("cpu") | {"episodic_life": True}


def row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def settings(model: type[Settings], title: str) -> Iterator[str]:
    yield f"\n### {title.capitalize()}\n\n{model.__doc__}\n"
    yield row("Setting", "Default", "Meaning", "Other names") + "\n|---|---|---|---|"
    for name, field in model.model_fields.items():
        if name in model.sections():
            continue
        meaning, unset = field.description, field.default in (None, ()) or field.default_factory
        if typing.get_origin(field.annotation) is typing.Literal:
            meaning += f" One of {', '.join(f'`{v}`' for v in typing.get_args(field.annotation))}."
        others = ", ".join(f"`{alias}`" for alias in ALIASES if ALIASES[alias] == name)
        default = "" if unset else f"`{json.dumps(field.default)}`"
        if name in FOR_TRAINING:
            trained = f"`{json.dumps(FOR_TRAINING[name])}`"
            default = f"{default}; in training, {trained}" if default else trained
        yield row(f"`{name}`", default, meaning, others)
    for name, section in model.sections().items():
        yield from settings(section, name)


def commands(parser: Parser) -> Iterator[str]:
    own = []
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for subparser in action.choices.values():
                yield from commands(subparser)
            return
        if action.option_strings[:1] != ["-h"] and action.dest.removeprefix("setting:") not in (
            *parser.settings,
            *ALIASES,
        ):
            own.append(action)
    yield f"\n### {parser.prog}\n\n{parser.description}\n"
    yield row("Argument", "Meaning [default]") + "\n|---|---|"
    for action in own:
        words = parser._get_formatter()._format_action_invocation(action)
        if action.option_strings:  # Python's versions differ in how they show several.
            value = parser._get_formatter()._format_args(action, action.dest.upper())
            words = f"{action.option_strings[0]} {value}".strip()
        yield row(f"`{words}`", action.help or "")
    if len(parser.settings) == len(Config.leaves()):
        yield "\nIt takes every [setting](#settings)."
    elif parser.settings:
        yield f"\nIt takes these settings: {', '.join(f'`{name}`' for name in parser.settings)}."


def reference() -> str:
    parts = ["## Settings", *settings(Config, "run"), "\n## Commands", *commands(build_parser())]
    return "\n".join([INTRODUCTION, *parts, ""])


if __name__ == "__main__":
    PAGE.write_text(reference())
