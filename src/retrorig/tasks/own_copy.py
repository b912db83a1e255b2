"""A run's own copy of its game's files, so that no later edit of those changes its task."""

from pathlib import Path

from retrorig.config.env import CROP_ONLY, EnvSpec
from retrorig.config.run import Config
from retrorig.files import TEXT_LIMIT_BYTES, read_bytes, write_bytes
from retrorig.games.lua import script_files
from retrorig.games.profiles import profile_text
from retrorig.games.reading import AS_SHIPPED, read_integration
from retrorig.store.run import Run
from retrorig.tasks.facts import retro_game

_FILES = ("data.json", "metadata.json", "rom.sha")


def game_files(spec: EnvSpec) -> tuple[dict[str, bytes], str]:
    """Return the files that define a resolved spec's task, and its scenario's name among them.

    Their names begin with the game's folder. The ROM and the states are not included.
    """
    if not (game := retro_game(spec)):
        return {}, spec.scenario
    integration = read_integration(game, spec.scenario)
    scenario = integration.scenario_path
    name = spec.scenario.removeprefix(CROP_ONLY)
    prefix = spec.scenario.removesuffix(name)
    if name.lower().endswith(".json") or "/" in name:
        is_taken = f"{scenario.stem}.json" in (*_FILES, "scenario.json", AS_SHIPPED)
        name = "own-" * is_taken + scenario.stem
    paths = {}
    if integration.script:
        scripts = script_files(scenario, game.folders, integration.scripts)
        paths = {_within(file): path for file, path in scripts.items()}
    paths |= {file: path for file in _FILES if (path := game.file(file))}
    paths[f"{name}.json"] = scenario
    if name == "scenario" and not integration.users_own:
        paths[AS_SHIPPED] = scenario
    elif name == "scenario" and scenario.with_name(AS_SHIPPED).is_file():
        paths[AS_SHIPPED] = scenario.with_name(AS_SHIPPED)
    # What the game lacks is copied as empty, so that no file that it gains later counts.
    files = {"data.json": b'{"info": {}}'} | {
        file: read_bytes(path, TEXT_LIMIT_BYTES) if path.exists() else b"{}"
        for file, path in paths.items()
    }
    files["profile.toml"] = profile_text(game, spec.as_fight and spec.fight.try_specials).encode()
    return {str(Path(game.retro_name, file)): data for file, data in files.items()}, prefix + name


def _within(name: str) -> str:
    """Return a script's name, or only its last part if it would lead out of the copy."""
    path = Path(name)
    return path.name if path.is_absolute() or ".." in path.parts else name


def with_own_copy(run: Run, config: Config) -> Config:
    """Give a run its copy, unless it is using one. Return the settings that it should store."""
    if config.env.integration and Path(config.env.integration).parent == run.game.resolve():
        return config
    files, scenario = game_files(config.env)
    for name, data in files.items():
        write_bytes(run.game / name, data)
    return config.replace(scenario=scenario)
