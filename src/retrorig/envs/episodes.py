"""Wrappers that decide where episodes begin and end."""

from collections.abc import Callable
from typing import Any

import gymnasium

from retrorig.envs.actions import FIRE

Reset = tuple[Any, dict[str, Any]]
Transition = tuple[Any, Any, bool, bool, dict[str, Any]]


class Monitor(gymnasium.Wrapper):
    """Follows whole episodes, over all lives: limits their length, and sums their raw rewards.

    The last step gets `info["result"]`, with `return`, `steps`, `ending` and the `outcome`.
    """

    def __init__(
        self,
        env: gymnasium.Env,
        max_steps: int,
        outcome: Callable[[], dict],
        state_limit: Callable[[], int],
    ) -> None:
        super().__init__(env)
        self.max_steps = max_steps
        self._outcome = outcome
        self._state_limit = state_limit
        self._return = 0.0
        self._steps = 0
        self._cut = False
        # For what follows episodes outside the user's wrappers, and clears these when it likes.
        self.total = 0.0
        self.over = False
        self.result: dict[str, Any] | None = None

    def cut(self) -> None:
        """Truncate the episode at its next step. It will not count as finished."""
        self._cut = True

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        self._return = 0.0
        self._steps = 0
        self._cut = False
        self.over = False
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> Transition:
        obs, reward, terminated, truncated, info = self.env.step(action)
        self._return += float(reward)
        self.total += float(reward)
        self._steps += 1
        truncated = truncated or 0 < self._state_limit() <= self._steps
        if terminated or truncated:
            ending = "terminated" if terminated else "truncated"
        elif self._cut or 0 < self.max_steps <= self._steps:
            ending = "cut" if self._cut else "step_limit"
            truncated = True
        else:
            info.pop("result", None)  # The key is ours, whatever the game calls its variables.
            return obs, reward, False, False, info
        info["result"] = {"return": self._return, "steps": self._steps, "ending": ending}
        info["result"] |= self._outcome()
        self.result = info["result"]
        self.over = True
        return obs, reward, terminated, truncated and not terminated, info


class EpisodicLife(gymnasium.Wrapper):
    """Ends an episode at each lost life. The next unseeded reset carries on with the game."""

    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        self._lives = 0
        self.between_lives: Reset | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        resumed = self.between_lives
        self.between_lives = None
        if resumed and seed is None and "state" not in (options or {}):
            return resumed
        obs, info = self.env.reset(seed=seed, options=options)
        self._lives = info.get("lives", 0)
        return obs, info

    def step(self, action: Any) -> Transition:
        obs, reward, terminated, truncated, info = self.env.step(action)
        lives = info.get("lives", 0)
        # At zero the game's own ending follows, and one episode should not end twice.
        if 0 < lives < self._lives and not (terminated or truncated):
            terminated = True
            self.between_lives = (obs, dict(info))
        self._lives = lives
        return obs, reward, terminated, truncated, info


class FireOnReset(gymnasium.Wrapper):
    """Spends an episode's first step on the fire button, for games that wait for it."""

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        self.env.reset(seed=seed, options=options)
        obs, _, terminated, truncated, info = self.env.step(FIRE)
        return self.env.reset() if terminated or truncated else (obs, info)
