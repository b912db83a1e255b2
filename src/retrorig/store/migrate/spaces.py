"""Wrappers that give a stored run the spaces that it had. Workers import this."""

from typing import Any

import gymnasium
from gymnasium import spaces

from retrorig.observations import is_screen


class FirstReleaseSpaces(gymnasium.ObservationWrapper):
    """Flattens whatever is not a screen, and keeps the game's actions whatever wrappers declare."""

    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        self.action_space = spaces.Discrete(len(env.get_wrapper_attr("action_names")))
        self.observation_space = _flat_space(env.observation_space)

    def observation(self, observation: Any) -> Any:
        return _flat(self.env.observation_space, observation)


def with_pause(env: gymnasium.Env) -> gymnasium.Env:
    """Let arrays of buttons pause a fight, as they could in version 2 runs."""
    vars(env.unwrapped)["locked_buttons"] = 0
    return env


def with_reset_info(env: gymnasium.Env) -> gymnasium.Env:
    """Let a raw game's reset report the variables, as it did in version 2 runs."""
    vars(env.unwrapped)["hides_reset_info"] = False
    return env


def _flat_space(space: Any) -> Any:
    if isinstance(space, spaces.Dict):
        return spaces.Dict([(key, _flat_space(entry)) for key, entry in space.items()])
    return space if is_screen(space) else spaces.flatten_space(space)


def _flat(space: Any, observation: Any) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _flat(entry, observation[key]) for key, entry in space.items()}
    return observation if is_screen(space) else spaces.flatten(space, observation)
