"""The user's reward: a function of the variables before and after a step."""

import math
from typing import Any

import gymnasium

from retrorig.envs.backends.base import Backend
from retrorig.envs.episodes import Transition
from retrorig.errors import InputError, ScriptError, did_you_mean
from retrorig.user_code import Code, code_name, described, imported


class RewardFunction:
    """For the agent, or for its `opponent`."""

    def __init__(self, code: Code, backend: Backend, opponent: bool = False) -> None:
        self._function, self._name = imported(code), code_name(code)
        self._backend, self._opponent = backend, opponent
        self._failure: type[Exception] = InputError  # Until it has worked once.

    def before_step(self) -> None:
        self._backend.begin_step()
        self._before = self._backend.variables(self._opponent)

    def after_step(self) -> float:
        after = self._backend.variables(self._opponent)
        try:
            # An environment may leave variables out of its first info.
            reward = self._function(after | self._before, after)
        except Exception as error:
            fix = "It is called as reward(before, after), with two dicts."
            if isinstance(error, KeyError):
                near = did_you_mean(str(error.args[:1]).strip("(',)"), after)
                fix = f"The variables are {', '.join(after) or 'none'}.{near}"
            raise self._failure(f"{self._name} failed with {described(error)}. {fix}") from None
        if not (hasattr(reward, "__float__") and math.isfinite(reward)):
            raise self._failure(f"{self._name} returned {reward!r:.80}. Return a finite number.")
        self._failure = ScriptError
        return float(reward)


class OwnReward(gymnasium.Wrapper):
    def __init__(self, env: gymnasium.Env, function: RewardFunction) -> None:
        super().__init__(env)
        self._function = function

    def step(self, action: Any) -> Transition:
        self._function.before_step()
        obs, _, terminated, truncated, info = self.env.step(action)
        return obs, self._function.after_step(), terminated, truncated, info
