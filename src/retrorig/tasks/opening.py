"""Opening a game: its spec is resolved and checked, and its files are found."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, cast

from retrorig.config.env import CROP_ONLY, EnvSpec
from retrorig.config.resolve import resolve
from retrorig.config.rules import Rules
from retrorig.config.run import Config
from retrorig.config.settings import Settings
from retrorig.errors import InputError
from retrorig.fight.moves import macros_for
from retrorig.games.catalog import Game
from retrorig.games.consoles import CONSOLES
from retrorig.games.integration import Integration
from retrorig.games.reading import find_scenario, read_integration
from retrorig.games.roms import checked_rom
from retrorig.tasks.build_spec import BuildSpec
from retrorig.tasks.facts import game_facts, retro_game, task_integration
from retrorig.tasks.state_library import StateLibrary


@dataclass(frozen=True)
class OpenGame:
    """A game with its defaults filled in, and its states. It is opened once and passed on."""

    spec: EnvSpec
    build_spec: BuildSpec
    states: StateLibrary


def open_game(
    spec: EnvSpec,
    game: Game | None = None,
    integration: Integration | None = None,
    needs_rom: bool = True,
) -> OpenGame:
    """Open a spec's game. On a cluster, the game and its integration are sent along."""
    if not isinstance(spec, EnvSpec):
        raise InputError(f"Give a retrorig.EnvSpec, such as EnvSpec(game=...), not {spec!r:.80}.")
    game = game or retro_game(spec)
    rom = checked_rom(game) if game and needs_rom else None
    facts = game_facts(spec, game, integration)
    spec = resolve(Config(env=spec), facts).env
    _check_layers(spec, game)
    if not game:
        return OpenGame(spec, BuildSpec(as_namespace(spec)), StateLibrary(None))
    rules = facts.profile.fight if spec.as_fight else None
    if not integration:
        spec = spec.replace(scenario=_lasting_scenario(game, spec))
        integration = task_integration(game, spec.scenario, rules)
    _check_actions(spec, game, rules)
    build_spec = BuildSpec(as_namespace(spec), game, rom, integration, rules)
    return OpenGame(spec, build_spec, StateLibrary(game, spec.players))


def bare_build_spec(game: Game) -> BuildSpec:
    """Describe the game with nothing pressed and no fighter's rules, so that any state runs."""
    spec = as_namespace(EnvSpec(game=game.name, actions=("NOOP",), as_fight=False))
    return BuildSpec(spec, game, checked_rom(game), read_integration(game))


def as_namespace(settings: Settings) -> EnvSpec:
    """Return a spec as plain data, which a worker can unpickle without pydantic."""
    fields: dict[str, Any] = {
        name: as_namespace(value) if isinstance(value, Settings) else value
        for name, value in settings
    }
    return cast(EnvSpec, SimpleNamespace(**fields))


def _lasting_scenario(game: Game, spec: EnvSpec) -> str:
    """Return a name for the spec's scenario that means the same file from any folder."""
    name = spec.scenario.removeprefix(CROP_ONLY)
    prefix = spec.scenario.removesuffix(name) if spec.as_fight else ""
    if name.lower().endswith(".json"):
        path = find_scenario(game, name)
        is_the_games = path.stem != "scenario" and game.file(f"{path.stem}.json") == path
        name = path.stem if is_the_games else str(path)
    return prefix + name


def _check_actions(spec: EnvSpec, game: Game, rules: Rules | None) -> None:
    if rules:
        for character in rules.characters or [""]:
            macros_for(character, (*spec.actions, *spec.fight.macros), rules)
    else:
        for action in spec.actions:
            game.console.mask(action)


def _check_layers(spec: EnvSpec, game: Game | None) -> None:
    if spec.layers not in (game.console.layers if game else ["all"]):
        able = sorted(name for name, console in CONSOLES.items() if spec.layers in console.layers)
        core = f"The {game.console.name} core" if game else spec.game
        raise InputError(
            f"{core} cannot draw its {spec.layers} alone. That needs a Retro game for the "
            f'{" or ".join(able)}. Set layers = "all".'
        )
