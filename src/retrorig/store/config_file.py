"""Reading and writing a TOML file of settings."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import BaseModel

from retrorig.config.env import CROP_ONLY
from retrorig.config.run import Config
from retrorig.config.settings import Layer
from retrorig.errors import check_format
from retrorig.files import read_toml
from retrorig.records import RANDOM
from retrorig.store.migrate.settings import upgrade_settings
from retrorig.user_code import code_name

FORMAT_VERSION = 3


def read_settings(path: Path) -> dict[str, Any]:
    """Return a file's settings in today's format, unchecked. One without a version may be old."""
    table = read_toml(path)
    check_format(version := table.pop("format_version", 1), FORMAT_VERSION, path)
    return upgrade_settings(table, version)


def read_config(path: Path | None, flags: Layer | None = None) -> Config:
    """Return a file's settings, overridden by flags. The faults of both are reported together."""
    table = read_settings(path) if path else {}
    found = _paths_beside(path.resolve().parent, Config.flatten(table)[0]) if path else {}
    return Config.merged(table, found, flags or {}, source=path)


def _paths_beside(folder: Path, values: dict[str, Any]) -> dict[str, Any]:
    """Point names at what lies beside the file, so that a run folder finds its own files."""

    def state(name: Any) -> Any:
        places = (folder / "states" / f"{name}.state", folder / str(name))
        return next((str(place) for place in places if place.is_file()), name)

    def opponent(name: Any) -> Any:
        places = (folder / "guests" / str(name), folder / str(name))
        return next((str(place) for place in places if name != RANDOM and place.exists()), name)

    def each(find: Callable[[Any], Any], names: Any) -> Any:
        return [find(name) for name in (names if isinstance(names, list) else [names])]

    def stage(table: Any) -> Any:
        listed = isinstance(table, dict) and "states" in table
        return table | {"states": each(state, table["states"])} if listed else table

    finders = dict.fromkeys(("states", "eval_states", "versus_states"), state)
    finders["against"] = opponent
    finders["demos"] = lambda name: str(own) if (own := folder / str(name)).exists() else name
    found = {key: each(find, values[key]) for key, find in finders.items() if key in values}
    if isinstance(values.get("stages"), list):
        found["stages"] = [stage(table) for table in values["stages"]]
    if "/" in str(values.get("game")) and (folder / str(values["game"])).is_dir():
        found["game"] = str(folder / values["game"])
    copies = (folder / "game").glob("*/data.json") if "integration" not in values else ()
    if "game" in values and (copy := next(iter(copies), None)):
        found["integration"] = str(copy.parent)
    scenario = str(values.get("scenario"))
    name = scenario.removeprefix(CROP_ONLY)
    if name.endswith(".json") and (folder / name).is_file():
        found["scenario"] = scenario.removesuffix(name) + str(folder / name)
    return found


def _for_toml(value: Any) -> Any:
    """Return a value as TOML can hold it, with users' code as import paths."""
    if isinstance(value, BaseModel):
        value = dict(value)
    if isinstance(value, dict):
        return {key: _for_toml(item) for key, item in value.items() if item is not None}
    if isinstance(value, tuple):
        return [_for_toml(item) for item in value]
    return code_name(value) if callable(value) else value


def config_text(config: Config) -> str:
    """Return every setting as TOML."""
    return tomli_w.dumps(
        {"format_version": FORMAT_VERSION} | _for_toml(config.replace(out=None, integration=None))
    )


def described_text(settings: Layer) -> str:
    """Return some settings as TOML, each under its description."""
    stated = _for_toml(dict(settings))
    entries = (
        f"# {field.description}\n{tomli_w.dumps({name: stated[name]})}"
        for name, field in Config.leaves().items()
        if name in stated
    )
    return "\n".join([f"format_version = {FORMAT_VERSION}\n", *entries])
