"""Adding a variable, and a reward or an ending by it, to a game's integration."""

import json
from pathlib import Path
from typing import Any

import json5

from retrorig.errors import InputError
from retrorig.files import read_text, write_bytes, write_new
from retrorig.games.catalog import SHIPPED, STOCK, Game
from retrorig.games.profiles import read_profile
from retrorig.games.reading import AS_SHIPPED

Table = dict[str, Any]


def add_variable(
    game: Game,
    name: str,
    variable: Table,
    reward: float | None,
    done_at: int | None,
    force: bool = False,
) -> list[Path]:
    """Return the files written. The game's present ones must have been read without a fault."""
    data = _File(game, "data.json")
    data.put(data.table.setdefault("info", {}), name, variable, f"the variable {name}")
    scenario = _File(game, "scenario.json")
    is_fighter = bool(read_profile(game).fight)
    if reward is not None:
        _add_reward(scenario, name, reward)
        if is_fighter and scenario.is_installed:
            scenario.replaced.append("the reward that the game's profile gives a fight")
    if done_at is not None:
        _add_ending(scenario, name, done_at)
    if (replaced := data.replaced + scenario.replaced) and not force:
        raise InputError(
            f"Saving would replace {' and '.join(replaced)}, so nothing was saved. Add --force"
            f"{', or choose another name' * bool(data.replaced)}."
        )
    written = data.write()
    if reward is not None or done_at is not None:
        if is_fighter and scenario.is_installed:
            write_bytes(scenario.path.with_name(AS_SHIPPED), scenario.text.encode())
        written += scenario.write()
    return written


class _File:
    """One of a game's JSON files. An installed one stays, and a changed copy hides it."""

    def __init__(self, game: Game, name: str) -> None:
        source = game.file(name)
        own = source if source and not {STOCK, SHIPPED} & set(source.parents) else None
        self.is_installed = not own
        self.path = own or (game.custom_folder or game.store_folder) / name
        self.text = read_text(source) if source else "{}"
        self.table: Table = json5.loads(self.text)
        self.replaced: list[str] = []

    def put(self, table: Table, key: str, value: Table, what: str) -> None:
        if table.get(key, value) != value:
            self.replaced.append(what)
        table[key] = value

    def drop_script(self, table: Table, what: str) -> None:
        """Remove a script, which the core would obey in place of the variables."""
        if table.pop("script", None):
            self.replaced.append(f"the script for {what}")

    def write(self) -> list[Path]:
        """Write the file. If the user's own loses anything by that, keep it as a .bak file."""
        loses = self.replaced or "//" in self.text or "/*" in self.text
        written = []
        if loses and not self.is_installed:
            written.append(write_new(self.path.with_suffix(".bak"), self.text.encode()))
        write_bytes(self.path, json.dumps(self.table, indent=2).encode() + b"\n")
        return [*written, self.path]


def _add_reward(scenario: _File, name: str, reward: float) -> None:
    table = scenario.table
    paid = table["rewards"][0] if table.get("rewards") else table.setdefault("reward", {})
    scenario.drop_script(paid, "the reward")
    payment = {"reward": reward, "penalty": reward}
    scenario.put(paid.setdefault("variables", {}), name, payment, f"the reward for {name}")


def _add_ending(scenario: _File, name: str, done_at: int) -> None:
    """Let the value end an episode by itself, as whatever ended one before still does."""
    done = scenario.table.setdefault("done", {})
    scenario.drop_script(done, "the ending")
    if str(done.get("condition")).strip().lower() == "all":
        earlier = dict(done)
        done.clear()
        if earlier.get("variables") or earlier.get("nodes"):
            done["nodes"] = {"earlier": earlier}
    ending = {"op": "equal", "reference": done_at}
    scenario.put(done.setdefault("variables", {}), name, ending, f"the ending by {name}")
