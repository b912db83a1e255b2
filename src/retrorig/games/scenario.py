"""Reward and ending as an integration's scenario defines them, at less cost per frame."""

from collections.abc import Iterator
from typing import Any

from retrorig.errors import InputError
from retrorig.games.emulator import Emulator


def _values_under(key: str, tree: Any) -> Iterator[Any]:
    if isinstance(tree, dict):
        if key in tree:
            yield tree[key]
        tree = list(tree.values())
    if isinstance(tree, list):
        for branch in tree:
            yield from _values_under(key, branch)


class Scenario:
    """Stable-retro's own judge, consulted only when its answer can have changed.

    Consulting it copies all of RAM. A scenario without scripts depends only on its variables now
    and one frame ago, so while those stand still the last answer holds.
    """

    def __init__(self, emulator: Emulator) -> None:
        game, file = emulator.game, emulator.scenario_file
        data_path, scenario_path = game.file("data.json"), game.file(file)
        rules, known = game.json(file), game.json("data.json").get("info", {})
        self._emulator = emulator
        self._scripted = bool(rules.get("scripts")) or any(_values_under("script", rules))
        self._watched = sorted({n for names in _values_under("variables", rules) for n in names})
        if unknown := [name for name in self._watched if name not in known]:
            raise InputError(f"{scenario_path} uses {', '.join(unknown)}: add them to {data_path}.")
        self._values: list[int] | None = None
        self._settled = False
        self._verdict = (0.0, False)

    def reset(self) -> None:
        self._emulator.data.reset()
        self._emulator.data.update_ram()
        self._values, self._settled = None, False

    def judge(self) -> tuple[float, bool]:
        """The reward of the frame just emulated, and whether it ends the game."""
        data = self._emulator.data
        if not self._scripted:
            values = [data.lookup_value(name) for name in self._watched]
            unchanged = values == self._values
            if unchanged and self._settled:
                return self._verdict
            self._values, self._settled = values, unchanged
        data.update_ram()
        self._verdict = (data.current_reward(), data.is_done())
        return self._verdict
