"""Putting the user's wrappers on, and following episodes from outside them."""

import inspect
import re
from collections.abc import Sequence
from typing import Any

import gymnasium

from retrorig.envs.base_env import BaseEnv
from retrorig.envs.episodes import EpisodicLife, Monitor, Reset, Transition
from retrorig.envs.recording import Recorder
from retrorig.errors import InputError, RetrorigError
from retrorig.user_code import OLD_GYM, Code, code_name, described, imported

_FORCED_ENDINGS = ("cut", "step_limit", "stalled")
_OLD_STEP = re.compile(r"expected 4|expected 5, got 4")
_OLD_RESET = re.compile(r"unexpected keyword argument '(seed|options)'|values to unpack|tuple")


def wrapped(env: gymnasium.Env, wrappers: Sequence[Code]) -> gymnasium.Env:
    """Put wrappers on. One that fails on numbered actions is offered stable-retro's buttons."""
    base: Any = env.unwrapped
    for code in wrappers:
        wrapper = imported(code)
        try:
            env = _put_on(wrapper, env, code_name(code))
        except InputError:
            if env.action_space is not base.action_space or not hasattr(base, "button_space"):
                raise
            base.action_space = base.button_space
            env = _put_on(wrapper, env, code_name(code))
    return env


def _put_on(wrapper: Any, env: gymnasium.Env, name: str) -> gymnasium.Env:
    try:
        outer = wrapper(env)
    except Exception as error:
        fix = "It is called with the environment alone."
        if _OLD_STEP.search(str(error)):
            fix = OLD_GYM
        raise InputError(f"The wrapper {name} failed with {described(error)}. {fix}") from None
    if not isinstance(outer, gymnasium.Env):
        old = any(kind.__module__.startswith("gym.") for kind in type(outer).__mro__)
        fix = OLD_GYM if old else "Return the wrapped gymnasium.Env."
        raise InputError(f"The wrapper {name} returned {outer!r:.80}. {fix}")
    return outer


def reset_wrappers(env: gymnasium.Env, **arguments: Any) -> Reset:
    """Reset wrappers with only those arguments that they take, as a user's own loop would."""
    parameters = inspect.signature(env.reset).parameters
    takes_any = any(one.kind == one.VAR_KEYWORD for one in parameters.values())
    given = {k: v for k, v in arguments.items() if v is not None and (takes_any or k in parameters)}
    try:
        answer: Any = env.reset(**given)
    except Exception as error:
        if _OLD_RESET.search(str(error)) and not isinstance(error, RetrorigError):
            raise InputError(f"A wrapper's reset failed: {described(error)}. {OLD_GYM}") from None
        raise
    if not (isinstance(answer, tuple) and len(answer) == 2 and isinstance(answer[1], dict)):
        raise InputError(f"A wrapper's reset did not return (obs, info). {OLD_GYM}")
    return answer


def step_wrappers(env: gymnasium.Env, action: Any) -> Transition:
    try:
        answer: Any = env.step(action)
    except ValueError as error:
        if _OLD_STEP.search(str(error)):
            raise InputError(f"A wrapper's step failed: {described(error)}. {OLD_GYM}") from None
        raise
    if not (isinstance(answer, tuple | list) and len(answer) == 5 and isinstance(answer[4], dict)):
        raise InputError(f"A wrapper's step did not return five values. {OLD_GYM}")
    return answer[0], answer[1], bool(answer[2]), bool(answer[3]), answer[4]


class Outermost(gymnasium.Wrapper):
    """Ends an episode where the user's wrappers do, or at a limit that they cannot hide.

    Its result counts their steps, and has the sum of their rewards as `trained_return`.
    """

    def __init__(
        self,
        env: gymnasium.Env,
        base_env: BaseEnv,
        monitor: Monitor,
        recorder: Recorder,
        lives: EpisodicLife | None,
    ) -> None:
        super().__init__(env)
        self._base_env = base_env
        self._monitor = monitor
        self._recorder = recorder
        self._lives = lives
        self._between_lives = False
        self._return = 0.0
        self._steps = 0
        recorder.follows_game = False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        if not (self._between_lives and seed is None and "state" not in (options or {})):
            self._recorder.finish(None)
            self._return = 0.0
            self._steps = 0
            self._monitor.total = 0.0
            if self._lives:
                self._lives.between_lives = None
        self._between_lives = False
        with self._base_env.supervised(seed):
            obs, info = reset_wrappers(self.env, seed=seed, options=options)
        return obs, {"state": self._base_env.state.name} | info

    def step(self, action: Any) -> Transition:
        monitor, state = self._monitor, self._base_env.state
        if not monitor.over:  # The wrappers have begun another game within this episode.
            monitor.result = None
        with self._base_env.supervised():
            obs, reward, terminated, truncated, info = step_wrappers(self.env, action)
        self._return += float(reward)
        self._steps += 1
        info = {"state": state.name} | info
        result = monitor.result
        theirs = info.pop("result", None)
        ending = "terminated" if terminated else "truncated" if truncated else None
        if result and result["ending"] in _FORCED_ENDINGS and not terminated:
            ending = result["ending"]
        elif self._steps == monitor.max_steps and not ending:
            ending = "step_limit"
        lost_life = self._lives and self._lives.between_lives
        self._between_lives = bool(lost_life and ending == "terminated" and not truncated)
        if ending and not self._between_lives:
            if terminated:
                self._base_env.backend.settle()
            result = theirs if result and isinstance(theirs, dict) else result
            info["result"] = (result or self._base_env.backend.outcome()) | {
                "return": monitor.total,
                "trained_return": self._return,
                "steps": self._steps,
                "ending": ending,
            }
            self._recorder.finish(info["result"])
        return obs, reward, terminated, truncated or bool(ending and not terminated), info

    def close(self) -> None:
        try:
            self.env.close()
        finally:
            self._recorder.close()  # A wrapper may not have passed it on.
