"""Frames into steps: no-op starts, fire, sticky actions, frame skip and max-pooling."""

from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np

from retrorig.envs.machine import Machine
from retrorig.errors import RetrorigError, checked_count, checked_index
from retrorig.games.states import State

if TYPE_CHECKING:
    from retrorig.config.env import EnvSpec

FIRE = "fire"
"""An action beside the numbered ones, for a discretizer need not include the fire button."""


def checked_action(action: Any, count: int) -> tuple[int, ...]:
    """One action, or with two human players a pair: the agent's and the opponent's."""
    if type(action) is int and 0 <= action < count:
        return (action,)
    pair = isinstance(action, tuple | list) and len(action) == 2
    pair = pair or (isinstance(action, np.ndarray) and action.shape == (2,))
    return tuple(checked_index(one, count, "action") for one in (action if pair else [action]))


class Stepper(gymnasium.Env):
    """These act within a step, so they are one loop that asks only for the screens it uses."""

    render_mode = "rgb_array"

    def __init__(self, machine: Machine, spec: "EnvSpec", state: State) -> None:
        self.machine = machine
        self.next_state = self.state = state
        self.action_names = machine.action_names
        self.action_space = gymnasium.spaces.Discrete(len(machine.action_names))
        self.observation_space = machine.observation_space
        self._settings, self._started, self._closed = spec, False, False
        steps_per_second = round(machine.frame_rate / spec.frame_skip) or 1
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": steps_per_second}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._check(started=False)
        seed = None if seed is None else checked_count(seed, "seed")
        super().reset(seed=seed)
        self.state, self._started = self.next_state, False
        self.machine.restart(self.state, seed, self.np_random)
        for _ in range(self.np_random.integers(self._settings.noop_max_frames + 1)):
            if any(self.machine.advance()[1:]):
                self.machine.restart(self.state, None, self.np_random)
                break
        self._started = True
        return self.machine.observe(), self._info()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._check()
        machine, settings = self.machine, self._settings
        sticky, pending = settings.sticky_probability, action is not FIRE
        if not pending:
            machine.press_fire()
        else:
            action, *opponent = checked_action(action, len(self.action_names))
        total, earlier = 0.0, None
        for frames_left in range(settings.frame_skip - 1, -1, -1):
            if pending and not (sticky and self.np_random.random() < sticky):
                machine.press(action)
                if opponent:
                    machine.press_opponent(*opponent)
                pending = False
            reward, terminated, truncated = machine.advance()
            total += reward
            if terminated or truncated:
                break
            if frames_left == 1 and settings.max_pool:
                earlier = machine.observe()
        return _brighter(earlier, machine.observe()), total, terminated, truncated, self._info()

    def _info(self) -> dict[str, Any]:
        info = self.machine.info()
        info["state"] = self.state.name
        return info

    def render(self) -> Any:
        self._check(started=False)
        return self.machine.render()

    def close(self) -> None:
        self._closed = True
        self.machine.close()

    def _check(self, started: bool = True) -> None:
        if self._closed:
            raise RetrorigError("The environment is closed. Make a new one.")
        if started and not self._started:
            raise RetrorigError("No episode is under way. Call reset() first.")


def _brighter(earlier: Any, latest: Any) -> Any:
    """Pools pictures only; and a game can change its resolution between two frames."""
    if isinstance(earlier, dict):
        return {name: _brighter(earlier[name], latest[name]) for name in latest}
    if getattr(earlier, "ndim", 0) < 2 or earlier.shape != latest.shape:
        return latest
    return np.maximum(earlier, latest)
