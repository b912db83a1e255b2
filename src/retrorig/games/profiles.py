"""A game's profile.toml: whatever is particular to the game, as data."""

from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from retrorig.config import rules
from retrorig.config.aliases import overlaid
from retrorig.config.env import EnvSpec
from retrorig.config.run import HARDWARE, Config
from retrorig.config.settings import as_number, complaint
from retrorig.errors import InputError, check_format, did_you_mean
from retrorig.files import read_toml
from retrorig.games.catalog import SHIPPED, Game

FORMAT_VERSION = 1
_RULES = TypeAdapter(rules.Rules)


@dataclass(frozen=True)
class Profile:
    env: dict[str, Any] = field(default_factory=dict)
    """Defaults for an EnvSpec of this game."""
    train: dict[str, Any] = field(default_factory=dict)
    """Defaults for training on it."""
    train_on: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Further ones for learning from its pictures, by the kind of hardware."""
    fight: rules.Rules | None = None


def read_profile(game: Game) -> Profile:
    path = game.file("profile.toml")
    if path is None:
        return Profile()
    table = profile_table(path)
    try:
        env, training = EnvSpec(**_section(table, "env")), _section(table, "train")
        train_on = {kind: Config(**_section(training, kind)).given() for kind in HARDWARE}
        train = Config(**training)
        fight = _rules(_section(table, "fight"), game) if "fight" in table else None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if table:
        raise InputError(f"{path}: unknown {', '.join(table)}. It takes env, train and fight.")
    return Profile(env.given(), train.given(), train_on, fight)


def _section(table: dict[str, Any], name: str) -> dict[str, Any]:
    if not isinstance(section := table.pop(name, {}), dict):
        raise InputError(f"{name} is a section; write [{name}] above its settings.")
    return section


def profile_table(path: Path, children: tuple[Path, ...] = ()) -> dict[str, Any]:
    """The file's table, over that of the file that it extends."""
    table = read_toml(path)
    check_format(table.pop("format_version", FORMAT_VERSION), FORMAT_VERSION, path)
    if "extends" not in table:
        return table
    name, chain = str(table.pop("extends")), (*children, path.resolve())
    places = ((folder / name).resolve() for folder in (path.parent, SHIPPED))
    base = next((place for place in places if place.is_file() and place not in chain), None)
    if base is None:
        raise InputError(f"{path} extends {name}, but no other file of that name is beside it.")
    return _merged(profile_table(base, chain), table)


def _merged(base: Any, over: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(over, dict)):
        return over
    return overlaid(base, {key: _merged(base.get(key), value) for key, value in over.items()})


def _rules(table: dict[str, Any], game: Game) -> rules.Rules:
    try:
        found = _RULES.validate_python(_with_numbers(table))
    except ValidationError as error:
        raise InputError("\n  ".join(["Bad rules:", *map(_describe, error.errors())])) from None
    codes = found.button_table.codes if found.button_table else ()
    for button in (*found.buttons.values(), *codes):
        game.console.mask(button)
    return found


def _with_numbers(value: Any) -> Any:
    """Pydantic reads decimal numbers that are in quotes, but not addresses."""
    if isinstance(value, dict):
        return {key: _with_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_with_numbers, value))
    return as_number(value) if str(value).startswith("0x") else value


def _describe(fault: Any) -> str:
    where = ".".join(map(str, ("fight", *fault["loc"])))
    if fault["type"] == "unexpected_keyword_argument":
        keys = [f.name for kind in vars(rules).values() if is_dataclass(kind) for f in fields(kind)]
        return f"{where}: unknown.{did_you_mean(str(fault['loc'][-1]), keys)}"
    return complaint(where, fault)
