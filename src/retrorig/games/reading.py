"""From a game's data.json, scenario and scripts to an Integration."""

from pathlib import Path

from retrorig.errors import InputError, did_you_mean
from retrorig.games.catalog import Game
from retrorig.games.integration import Integration
from retrorig.games.lua import main_script
from retrorig.games.schema import Data, Scenario


def read_integration(game: Game, scenario_name: str = "scenario") -> Integration:
    data_path, path = game.file("data.json"), _scenario_path(game, scenario_name)
    assert data_path
    data, scenario = Data.read(data_path), Scenario.read(path)
    for name in sorted(scenario.watched - set(data.info)):
        raise InputError(
            f"{path} uses the variable {name!r}.{did_you_mean(name, data.info)} If it is a new "
            f"one, add it to {data_path}."
        )
    for combination in (one for group in scenario.actions or () for one in group if one):
        try:
            game.console.mask("+".join(combination))
        except InputError as error:
            raise InputError(f"{path}: actions: {error}") from None
    script = None
    if scenario.scripts or scenario.functions:
        script = main_script(path, game.folders, scenario.scripts, scenario.functions)
    table = scenario.model_dump(exclude={"scripts", "crops"}, exclude_none=True)
    if scenario.crops:  # The core misreads this key, and we show only the first player's screen.
        table["crop"] = scenario.crops[0]
    watched = tuple(sorted(scenario.watched))
    return Integration(data_path, path, data.model_dump(), table, script, watched)


def _scenario_path(game: Game, name: str) -> Path:
    file = name if name.lower().endswith(".json") else f"{name}.json"
    if path := game.file(file):
        return path
    raise InputError(f"{game.name} has no {file}. Add one that defines its reward.")
