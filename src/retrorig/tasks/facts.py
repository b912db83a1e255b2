"""Reading what `resolve` has to know of a game. It needs no ROM, and starts no emulator."""

import os
from dataclasses import replace
from functools import cache
from pathlib import Path

import gymnasium

from retrorig.config.env import EnvSpec
from retrorig.config.profile import Profile
from retrorig.config.resolve import GameFacts, game_layer, resolve
from retrorig.config.rules import Rules
from retrorig.config.run import Config
from retrorig.errors import InputError
from retrorig.fight.moves import default_actions
from retrorig.fight.referee import can_end
from retrorig.games.actions import lacking_buttons, listed_actions
from retrorig.games.catalog import (
    PACKAGE,
    SHIPPED,
    STOCK,
    Game,
    all_games,
    find_game,
    lookup_game,
    name_key,
    store,
)
from retrorig.games.gymnasium_ids import find_gymnasium_id
from retrorig.games.integration import Integration
from retrorig.games.profiles import read_profile
from retrorig.games.reading import read_integration, without_copied_parts
from retrorig.games.roms import import_roms
from retrorig.games.states import default_state


def retro_game(spec: EnvSpec) -> Game | None:
    """Find a spec's game. Its `integration` counts only while it is of that game."""
    if spec.factory:
        return None
    game = lookup_game(spec.game) or _game_of_rom(Path(spec.game).expanduser())
    if not spec.integration:
        return game
    if not (folder := Path(spec.integration).expanduser().resolve()).is_dir():
        raise InputError(f"integration = {spec.integration!r} is no folder. Check the path.")
    if name_key(folder.name) != name_key(game.name if game else Path(spec.game).name):
        return game
    if game:
        # Files that come with retrorig never hide the user's.
        own = [one for one in game.folders if _is_shipped(folder) and not _is_shipped(one)]
        return replace(game, folders=tuple(dict.fromkeys([*own, folder, *game.folders])))
    return _by_its_rom(Game(folder.name, (folder, store() / folder.name)))


def _is_shipped(folder: Path) -> bool:
    return bool({PACKAGE, SHIPPED, STOCK} & set(folder.parents))


def _game_of_rom(path: Path) -> Game | None:
    """Import the ROM that is named in place of its game, and return that game."""
    if not os.path.isfile(path):  # noqa: PTH113 (a name may be too long for a path)
        return None
    games = [find_game(name) for name in _imported(path.resolve(), path.stat().st_mtime, store())]
    return next((game for game in games if game.file("profile.toml")), games[0])


@cache
def _imported(path: Path, *_versions: object) -> list[str]:
    outcomes = list(import_roms([path]))
    if not (names := [outcome.game for outcome in outcomes if outcome.game]):
        raise InputError(
            f"{path} is no ROM of a known game. {outcomes[0].reason} Add a new game with "
            "`retrorig integrate`."
        )
    return names


def _by_its_rom(game: Game) -> Game:
    """Let a game that is unknown here, such as an agent file's, borrow its ROM from another."""
    if game.rom:
        return game
    twins = (one for one in all_games().values() if set(one.hashes) & set(game.hashes) and one.rom)
    if twin := next(twins, None):
        return replace(game, folders=(*game.folders, *twin.folders))
    return replace(game, custom_folder=game.store_folder)  # The error for a missing ROM names it.


def resolved(spec: EnvSpec) -> EnvSpec:
    """Return a spec with its game's defaults filled in."""
    return resolve(Config(env=spec), game_facts(spec)).env


def game_facts(
    spec: EnvSpec, game: Game | None = None, integration: Integration | None = None
) -> GameFacts:
    """Gather the facts of a spec's game. On a cluster, the game and its integration are sent."""
    if not (game := game or retro_game(spec)):
        return _gymnasium_facts(spec)
    name = str(game.custom_folder or game.name)
    profile = Profile() if spec.raw else read_profile(game)
    defaults = game_layer(spec.given(), GameFacts(name, is_retro=True, profile=profile))
    task = EnvSpec.merged(defaults, spec.given())
    rules = profile.fight if task.as_fight else None
    integration = integration or task_integration(game, task.scenario, rules)
    return GameFacts(
        name,
        is_retro=True,
        has_sprites="sprites" in game.console.layers,
        profile=profile,
        actions=tuple(listed_actions(game, integration)),
        default_state=default_state(game, task.players),
        moves=default_actions(profile.fight, lacking_buttons(game)) if profile.fight else (),
        scenario_payees=integration.payees if integration.users_own else 0,
    )


def task_integration(game: Game, scenario: str, rules: Rules | None) -> Integration:
    """Read a game's integration as it counts when it is played by these rules, or by none."""
    integration = read_integration(game, scenario)
    return without_copied_parts(integration, not can_end(rules)) if rules else integration


def _gymnasium_facts(spec: EnvSpec) -> GameFacts:
    if spec.factory:
        name = getattr(spec.factory, "__name__", str(spec.factory).rpartition(":")[2])
        return GameFacts(spec.given().get("game", name), has_frames=False)
    entry = gymnasium.registry.get(name := find_gymnasium_id(spec.game))
    return GameFacts(name, has_frames=bool(entry and "frameskip" in entry.kwargs))
