"""From a game's data.json, scenario and scripts to an Integration."""

from dataclasses import replace
from pathlib import Path

from retrorig.config.env import CROP_ONLY
from retrorig.errors import InputError, did_you_mean
from retrorig.games.catalog import SHIPPED, STOCK, Game, all_games, name_key
from retrorig.games.integration import Integration
from retrorig.games.lua import main_script
from retrorig.games.schema import Data, Scenario

AS_SHIPPED = "as-shipped.json"
"""Beside a copy of a game's own scenario, this is what was copied."""


def read_integration(game: Game, scenario_name: str | None = None) -> Integration:
    """Read a game's files. As in stable-retro, it need have no variables and no scenario."""
    data_path = game.file("data.json")
    crops_only = (scenario_name or "").startswith(CROP_ONLY)
    scenario_name = scenario_name and scenario_name.removeprefix(CROP_ONLY)
    path = game.file("scenario.json")
    if scenario_name and scenario_name != "scenario":
        path = find_scenario(game, scenario_name)
    data = Data.read(data_path) if data_path else Data(info={})
    scenario = Scenario.read(path) if path else Scenario()
    own = bool(path and scenario_name) and not crops_only
    data_path = data_path or game.folders[0] / "data.json"
    path = path or data_path.with_name("scenario.json")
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
    own = own and not (scenario_name == "scenario" and _ships(game, path, scenario))
    for_show = _stock_variables(game, data) - scenario.watched
    scripts = tuple(scenario.scripts)
    return Integration(
        data_path, path, data.model_dump(), table, script, watched, scripts, for_show, own
    )


def without_copied_parts(integration: Integration, keeps_ending: bool) -> Integration:
    """Leave in a copied scenario only what the user added, so that a fight keeps its own rules."""
    path = integration.scenario_path
    original = path.with_name(AS_SHIPPED)
    if not (integration.users_own and path.name == "scenario.json" and original.is_file()):
        return integration
    copied = Scenario.read(original).model_dump(exclude_none=True)
    table = dict(integration.scenario)
    if reward := _added(table.pop("reward", {}), copied.get("reward", {})):
        table["reward"] = reward
    if table["rewards"] == copied["rewards"]:
        table["rewards"] = []
    if not keeps_ending:
        table["done"] = _added(table["done"], copied["done"])
    return replace(integration, scenario=table)


def _added(part: dict, copied: dict) -> dict:
    """Return a reward or an ending without the terms that were copied, or nothing if all were."""
    if part.get("condition") == "all":  # Its terms hold only together.
        return {} if part == copied else part
    variables = copied.get("variables", {})
    nodes = [copied, *copied.get("nodes", {}).values()]
    added = {key: value for key, value in part.items() if value != copied.get(key)}
    added["variables"] = {
        k: v for k, v in part.get("variables", {}).items() if v != variables.get(k)
    }
    added["nodes"] = {k: v for k, v in part.get("nodes", {}).items() if v not in nodes}
    return {key: value for key, value in added.items() if value and key != "condition"}


def _stock_variables(game: Game, data: Data) -> frozenset[str]:
    """Name the variables that are as stable-retro has them, in its own file or in a copy."""
    files = (folder / "data.json" for folder in game.folders if STOCK in folder.parents)
    stock = next((Data.read(file).info for file in files if file.is_file()), {})
    return frozenset(name for name, variable in data.info.items() if stock.get(name) == variable)


def find_scenario(game: Game, name: str) -> Path:
    """As in stable-retro, a name that ends in .json is a path; but the game's own file will do."""
    is_path = name.lower().endswith(".json")
    if is_path and (path := Path(name).expanduser()).is_file():
        return path.absolute()
    if found := game.file(name if is_path else f"{name}.json"):
        return found
    have = {path.stem for folder in game.folders for path in folder.glob("*.json")}
    have -= {"data", "metadata", Path(AS_SHIPPED).stem}
    others = ", ".join(sorted(one for one in have if ".state" not in one))
    raise InputError(
        f"{game.name} has no {name if is_path else name + '.json'}, and there is no such file "
        f"here. Give the path of a scenario, ending in .json{others and ', or one of: '}{others}."
    )


def _ships(game: Game, path: Path, scenario: Scenario) -> bool:
    """Whether it is a game's own scenario, or an unchanged copy of one."""
    if path.is_relative_to(STOCK) or path.is_relative_to(SHIPPED):
        return True
    likely = all_games({name_key(folder.name) for folder in (*SHIPPED.iterdir(), *game.folders)})
    folders = (
        f
        for one in likely.values()
        for f in one.folders
        if f.parent == SHIPPED or STOCK in f.parents
    )
    files = (path.with_name(AS_SHIPPED), *(folder / "scenario.json" for folder in folders))
    return any(file.is_file() and Scenario.read(file) == scenario for file in files)
