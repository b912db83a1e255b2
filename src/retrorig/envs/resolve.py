"""From what the user wrote to a plan: names are looked up and defaults filled in."""

import warnings
from dataclasses import dataclass
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any, cast

import gymnasium

from retrorig.config.env import EnvSpec
from retrorig.config.rules import Rules
from retrorig.config.settings import Settings
from retrorig.envs.gym_machine import register_atari
from retrorig.envs.plan import Plan
from retrorig.envs.states import StateLibrary
from retrorig.errors import InputError, missing_extra
from retrorig.fight.moves import default_actions, macros_for
from retrorig.games.catalog import Game, lookup_game, unknown_game
from retrorig.games.fast import native
from retrorig.games.integration import Integration
from retrorig.games.profiles import Profile, read_profile
from retrorig.games.reading import find_scenario, read_integration
from retrorig.games.roms import checked_rom
from retrorig.observations import Shapes, picture_shape

# Outside Retro and Atari games, nothing says that action 0 is idle or that a frame can be skipped.
_PLAIN_DEFAULTS = {"frame_skip": 1, "noop_max_frames": 0, "max_pool": False, "clip_rewards": False}


@dataclass(frozen=True)
class OpenGame:
    """A game with its defaults filled in, and its states. It is opened once and passed on."""

    spec: EnvSpec
    plan: Plan
    states: StateLibrary


def open_game(
    spec: EnvSpec, game: Game | None = None, integration: Integration | None = None
) -> OpenGame:
    if not isinstance(spec, EnvSpec):
        raise InputError(f"Give a retrorig.EnvSpec, such as EnvSpec(game=...), not {spec!r:.80}.")
    spec, plan = resolve(spec, game, integration)
    return OpenGame(spec, plan, StateLibrary(plan.game))


def retro_game(spec: EnvSpec) -> Game | None:
    return None if spec.factory else lookup_game(spec.game)


def resolve(
    spec: EnvSpec, game: Game | None = None, integration: Integration | None = None
) -> tuple[EnvSpec, Plan]:
    """The spec with its game's defaults filled in, and the plan that builds it."""
    game = game or retro_game(spec)
    check_layers(spec, game)
    if game:
        rom = checked_rom(game)
        spec = spec.replace(game=str(game.custom_folder or game.name))
        if spec.scenario.lower().endswith(".json") and not integration:
            spec = spec.replace(scenario=_lasting_name(game, spec.scenario))
        if spec.fight.observation == "ram":
            spec = spec.with_defaults({"frame_stack": 1})
        profile = Profile() if spec.raw else read_profile(game)
        rules = profile.rules_for(spec)
        check_layers(spec := spec.with_defaults(profile.env | {"as_fight": None}), game)
        spec = _as_fighter(spec, rules) if rules else _as_plain_retro(spec, game, profile)
        integration = integration or read_integration(game, spec.scenario)
        if rules and spec.scenario != "scenario" and not spec.fight.obey_scenario:
            warnings.warn(f"{spec.scenario} is not obeyed without obey_scenario.", stacklevel=1)
        return spec, Plan(plain(spec), game, rom, integration, rules)
    if spec.fight.observation == "ram":
        raise InputError(f"Only a Retro game shows its RAM, and {spec.game} is none. Use pixels.")
    _refuse_fight_settings(spec)
    if spec.scenario != "scenario":
        warnings.warn(
            f"Only Retro games have scenarios, so {spec.scenario} is unused.", stacklevel=1
        )
    if spec.actions:
        raise InputError("actions names buttons, which only Retro games have. Leave it out.")
    if spec.factory:
        name = getattr(spec.factory, "__name__", str(spec.factory).rpartition(":")[2])
        spec = spec.with_defaults({"game": name, **_PLAIN_DEFAULTS})
    else:
        spec = spec.replace(game=_gymnasium_id(spec.game))
        entry = gymnasium.registry.get(spec.game)
        if not (entry and "frameskip" in entry.kwargs):
            spec = spec.with_defaults(_PLAIN_DEFAULTS)
    return spec, Plan(plain(spec))


def check_layers(spec: EnvSpec, game: Game | None) -> None:
    if spec.layers == "all":
        return
    if not game or game.console.name != native.CONSOLE:
        core = f"The {game.console.name} core" if game else spec.game
        why = f"{core} cannot draw its sprites alone. Only the {native.CONSOLE} core can"
    elif obstacle := native.obstacle(game.console):
        why = f"Sprites alone need the library for fast frames, which is off here: {obstacle}"
    else:
        return
    raise InputError(f'{why}. Set layers = "all".')


def _lasting_name(game: Game, scenario: str) -> str:
    """One that means the same file from any folder."""
    path = find_scenario(game, scenario)
    by_name = path.stem != "scenario" and game.file(f"{path.stem}.json") == path
    return path.stem if by_name else str(path)


def plain_plan(game: Game) -> Plan:
    """The game with nothing pressed and no fighter's rules, on which any of its states runs."""
    spec = plain(EnvSpec(game=game.name, actions=("NOOP",)))
    return Plan(spec, game, checked_rom(game), read_integration(game))


def _as_fighter(spec: EnvSpec, rules: Rules) -> EnvSpec:
    spec = spec.with_defaults({"clip_rewards": False})
    spec = spec.replace(as_fight=True, actions=spec.actions or default_actions(rules))
    for character in rules.characters or [""]:
        macros_for(character, (*spec.actions, *spec.fight.macros), rules)
    return spec


def _as_plain_retro(spec: EnvSpec, game: Game, profile: Profile) -> EnvSpec:
    _refuse_fight_settings(spec, bool(profile.fight))
    spec = spec.replace(as_fight=False) if profile.fight else spec
    spec = spec.replace(actions=spec.actions or game.console.basic_actions)
    for action in spec.actions:
        game.console.mask(action)
    return spec


def _refuse_fight_settings(spec: EnvSpec, has_rules: bool = False) -> None:
    if changed := spec.fight.only_for_fights or ("as_fight" if spec.as_fight else ""):
        why = "is played with as_fight off" if has_rules else "has no fighter's profile"
        why = "is played raw" if spec.raw else why
        raise InputError(f"{spec.game} {why}, so leave out: {changed}.")


def with_stack_default(spec: EnvSpec, frame_shapes: Shapes) -> EnvSpec:
    """A vector is taken to hold the whole situation, and many channels to be a stack already."""
    picture = picture_shape(frame_shapes)
    return spec if picture and picture[0] in (1, 3) else spec.with_defaults({"frame_stack": 1})


def plain(settings: Settings) -> EnvSpec:
    """As a plan holds it."""
    fields: dict[str, Any] = {
        name: plain(value) if isinstance(value, Settings) else value for name, value in settings
    }
    return cast(EnvSpec, SimpleNamespace(**fields))


def _gymnasium_id(name: str) -> str:
    if ":" in name:  # Gymnasium's module:id form, which the worker imports.
        return name
    if name.lower().startswith("ale/") and not find_spec("ale_py"):
        raise missing_extra(name, "atari")
    register_atari(name)
    for known in gymnasium.registry:
        if known.lower() == name.lower():
            return known
    raise unknown_game(name, tuple(gymnasium.registry))
