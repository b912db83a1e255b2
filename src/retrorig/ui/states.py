"""Saving a moment under a name that a person has typed."""

from pathlib import Path

from retrorig.errors import InputError
from retrorig.games.catalog import Game
from retrorig.games.states import POWER_ON, state_files, write_state

MOST_LETTERS = 50


def state_path(game: Game, name: str) -> Path:
    """Return where a new state goes in the store. The refusals are short, to fit a window."""
    name = name.strip().removesuffix(".state")
    if not (0 < len(name) <= MOST_LETTERS and name.isprintable()):
        raise InputError(f"Use 1 to {MOST_LETTERS} letters.")
    if "/" in name or name.startswith((".", "_", "-", "~")):
        raise InputError("Use no /, and no . _ - or ~ first.")
    path = game.store_folder / f"{name}.state"
    if path.exists() or name.lower() in map(str.lower, [POWER_ON, *state_files(game)]):
        raise InputError("That name is taken.")
    return path


def save_state(game: Game, name: str, payload: bytes, two_players: bool) -> Path:
    return write_state(
        state_path(game, name), payload, game, replace=False, two_players=two_players
    )
