"""An opponent's wrappers, run beside the agent's on the one game that they share.

Wrappers call `step` and wait for its answer, and two stacks of them cannot both do that to one
game. So the opponent's run as a coroutine, which is paused in each such call until the agent's
wrappers have taken the step.
"""

from typing import TYPE_CHECKING, Any

import gymnasium
from greenlet import getcurrent, greenlet

from retrorig.envs.actions import Action, ActionMap
from retrorig.envs.episodes import Reset, Transition
from retrorig.envs.stock import RetroBaseEnv
from retrorig.envs.user_wrappers import reset_wrappers, step_wrappers, wrapped
from retrorig.errors import InputError

if TYPE_CHECKING:
    from retrorig.config.env import EnvSpec

_CHANGING = {"set_value", "assign", "set_state", "load_state", "set_button_mask", "step", "reset"}
_CHANGING |= {"record_movie", "auto_record", "stop_record"}
_NESTED = ("data", "memory", "em")


class _Looking:
    """Lets an opponent's wrappers read the game. Only the agent's may change it."""

    def __init__(self, real: Any) -> None:
        self._real = real

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in _CHANGING:
            return lambda *_, **__: None
        found = getattr(self._real, name)
        return _Looking(found) if name in _NESTED else found

    def __getitem__(self, name: str) -> Any:
        return self._real[name]

    def __setitem__(self, name: str, value: Any) -> None:
        return


class _SharedGame(_Looking, gymnasium.Env):
    def __init__(self, base_env: RetroBaseEnv, spec: "EnvSpec", space: gymnasium.Space) -> None:
        super().__init__(base_env)
        self._mode = base_env.action_mode(spec.buttons)
        self.locked_buttons = base_env.backend.locked_buttons
        self.observation_space = space
        numbered = gymnasium.spaces.Discrete(len(base_env.action_names))
        self.action_space = numbered if spec.buttons == "auto" else self._mode.space
        self.metadata = base_env.metadata
        self.now: Reset = (space.sample(), {})

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        super().reset(seed=seed)
        return self.now

    def step(self, action: Any) -> Transition:
        return _pause(self._real.decode_as(action, self._mode, self.locked_buttons))


def _pause(pending_action: Action | None) -> Any:
    waiting = getcurrent().parent
    if waiting is None:
        raise InputError("In a fight of two, a wrapper cannot step before the first reset.")
    return waiting.switch(pending_action)


class Lockstep:
    def __init__(self, base_env: RetroBaseEnv, spec: "EnvSpec", space: gymnasium.Space) -> None:
        self._base_env = base_env
        self._game = _SharedGame(base_env, spec, space)
        self.env = wrapped(self._game, spec.wrappers)
        self.action_map = ActionMap(self.env.action_space)
        self.choice = 0
        """The number of the action that the wrappers are given, each time that they are ready."""
        self.latest: tuple[Any, float] | None = None
        """The wrappers' last observation and reward."""
        self._coroutine = greenlet()
        self._pending_action = None

    def begin(self, obs: Any, info: dict[str, Any]) -> None:
        if self._coroutine:
            self._coroutine.throw()
        self._game.now = (obs, info)
        self.choice = 0
        self.latest = None
        self._coroutine = greenlet(self._play)
        self._pending_action = self._coroutine.switch(self._base_env.np_random_seed % 2**31)

    def pending_action(self) -> Action | None:
        """Return what the wrappers want pressed in the coming step."""
        if self._pending_action is None:
            self._pending_action = self._coroutine.switch()
        return self._pending_action

    def show(self, transition: Transition) -> None:
        self._game.now = transition[0], transition[4]
        if self._pending_action is not None:
            self._pending_action = self._coroutine.switch(transition)

    def _play(self, seed: int) -> None:
        """Step the wrappers for ever. They start again if they think the game is over."""
        self.latest = (reset_wrappers(self.env, seed=seed)[0], 0.0)
        ended = False
        while True:
            _pause(None)
            if ended:
                reset_wrappers(self.env)
            obs, reward, *ends, _ = step_wrappers(self.env, self.action_map.action(self.choice))
            self.latest = (obs, float(reward))
            ended = any(ends)
