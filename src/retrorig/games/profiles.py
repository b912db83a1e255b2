"""A game's profile.toml: whatever is particular to the game, as data."""

from dataclasses import dataclass, field
from typing import Any

from retrorig.config.env import EnvSpec
from retrorig.config.run import Config
from retrorig.errors import InputError, check_format
from retrorig.files import read_toml
from retrorig.games.catalog import Game

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Profile:
    env: dict[str, Any] = field(default_factory=dict)
    """Defaults for an EnvSpec of this game."""
    train: dict[str, Any] = field(default_factory=dict)
    """Defaults for training on it."""


def read_profile(game: Game) -> Profile:
    path = game.file("profile.toml")
    if path is None:
        return Profile()
    table = read_toml(path)
    check_format(table.pop("format_version", FORMAT_VERSION), FORMAT_VERSION, path)
    try:
        env, train = EnvSpec(**table.pop("env", {})), Config(**table.pop("train", {}))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if table:
        raise InputError(f"{path}: unknown sections {', '.join(table)}. It takes env and train.")
    return Profile(env.given(), train.given())
