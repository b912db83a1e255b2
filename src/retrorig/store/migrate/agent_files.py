"""Upgrading the notes of an exported agent."""

from pathlib import Path
from typing import Any

import tomli_w

from retrorig.files import parse_toml


def upgrade_notes(notes: dict[str, Any], version: int, path: Path) -> dict[str, Any]:
    """Return the notes as version 2 has them.

    Version 1 carries no game's files, and names a game's folder by its path on the author's
    machine. On any other machine, the folder's name has to do.
    """
    if version >= 2:
        return notes
    config = parse_toml(notes["config"], path)
    if (game := Path(config["env"]["game"])).is_absolute() and not game.is_dir():
        config["env"]["game"] = game.name
    return notes | {"config": tomli_w.dumps(config), "game_files": {}}
