"""From what the user wrote to a plan: names are looked up and defaults filled in."""

from collections.abc import Iterable
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

import gymnasium

from retrorig.config.env import EnvSpec
from retrorig.config.settings import Settings
from retrorig.envs.gym_machine import register_atari
from retrorig.envs.plan import Plan
from retrorig.errors import InputError, missing_extra
from retrorig.games.catalog import Game, lookup_game, unknown_game
from retrorig.games.profiles import read_profile
from retrorig.games.roms import checked_rom
from retrorig.games.states import State, default_state, find_state
from retrorig.records import PIXELS, Shapes

# Outside Retro and Atari games, nothing says that action 0 is idle or that a frame can be skipped.
_PLAIN_DEFAULTS = {"skip_frames": 1, "noop_max_frames": 0, "max_pool": False, "clip_rewards": False}


def retro_game(spec: EnvSpec) -> Game | None:
    return None if spec.factory else lookup_game(spec.game)


def resolve(spec: EnvSpec) -> tuple[EnvSpec, Plan]:
    """The spec with its game's defaults filled in, and the plan that builds it."""
    if game := retro_game(spec):
        rom = checked_rom(game)
        spec = spec.replace(game=str(game.custom_folder or game.name))
        spec = spec.with_defaults(read_profile(game).env)
        spec = spec.replace(actions=spec.actions or game.console.default_actions)
        for action in spec.actions:
            game.console.mask(action)
        return spec, Plan(_plain(spec), game, rom)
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
    return spec, Plan(_plain(spec))


def with_stack_default(spec: EnvSpec, frame_shapes: Shapes) -> EnvSpec:
    """A vector is taken to hold the whole situation, so by default it is not stacked."""
    return spec if PIXELS in frame_shapes else spec.with_defaults({"stack_frames": 1})


def _plain(settings: Settings) -> EnvSpec:
    fields: dict[str, Any] = {
        name: _plain(value) if isinstance(value, Settings) else value for name, value in settings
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


class StateShelf:
    """The states in use. Each is read once, and no two share a name."""

    def __init__(self, game: Game | None) -> None:
        self._game = game
        self._by_reference: dict[str, State] = {}
        self._by_name: dict[str, State] = {}

    def get(self, reference: str | Path | State | None = None) -> State:
        """One state; by default the game's own."""
        if isinstance(reference, State):
            return self._keep(reference)
        if self._game is None:
            if reference not in (None, "default"):
                raise InputError("Only Retro games have save states. Leave the states out.")
            return State("default", b"")
        key = str(default_state(self._game) if reference is None else reference)
        if key not in self._by_reference:
            found = self._by_name.get(key) or self._keep(find_state(self._game, key))
            self._by_reference[key] = found
        return self._by_reference[key]

    def get_all(self, references: Iterable[str | Path | State] | str | Path | None) -> list[State]:
        """States in the order given, repeats included. Every bad one is reported."""
        states, faults = [], []
        for reference in [references] if isinstance(references, str | Path) else references or ():
            try:
                states.append(self.get(reference))
            except InputError as error:
                faults.append(str(error))
        if faults:
            raise InputError("\n".join(dict.fromkeys(faults)))
        return states or [self.get()]

    def _keep(self, state: State) -> State:
        name, copy = state.name, 1
        while self._by_name.setdefault(name, replace(state, name=name)).packed != state.packed:
            copy += 1
            name = f"{state.name}-{copy}"
        return self._by_name[name]
