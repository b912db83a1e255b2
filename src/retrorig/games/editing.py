"""Adding a variable, and a reward or an ending by it, to a game's integration."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import json5

from retrorig.files import read_text, write_bytes, write_new
from retrorig.games.catalog import SHIPPED, STOCK, Game


def add_variable(
    game: Game, name: str, address: int, kind: str, reward: float | None, done_at: int | None
) -> list[Path]:
    """The files written. The game's present ones must have been read without a fault."""
    with _editing(game, "data.json", written := list[Path]()) as data:
        data.setdefault("info", {})[name] = {"address": address, "type": kind}
    if reward is None and done_at is None:
        return written
    with _editing(game, "scenario.json", written) as scenario:
        if reward is not None:
            paid = (
                scenario["rewards"][0]
                if scenario.get("rewards")
                else scenario.setdefault("reward", {})
            )
            paid.pop("script", None)  # It would be obeyed instead.
            paid.setdefault("variables", {})[name] = {"reward": reward, "penalty": reward}
        if done_at is not None:
            (done := scenario.setdefault("done", {})).pop("script", None)
            done.setdefault("variables", {})[name] = {"op": "equal", "reference": done_at}
    return written


@contextmanager
def _editing(game: Game, file: str, written: list[Path]) -> Iterator[dict[str, Any]]:
    """An installed file is left as it is, and hidden by a changed copy of the user's."""
    source = game.file(file)
    text = read_text(source) if source else "{}"
    installed = not source or source.is_relative_to(STOCK) or source.is_relative_to(SHIPPED)
    path = source if source and not installed else (game.custom_folder or game.store_folder) / file
    yield (table := json5.loads(text))
    if not installed and any(mark in text for mark in ("//", "/*", "script")):  # These may be lost.
        written.append(write_new(path.with_suffix(".bak"), text.encode()))
    write_bytes(path, json.dumps(table, indent=2).encode() + b"\n")
    written.append(path)
