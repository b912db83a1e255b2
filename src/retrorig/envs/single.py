"""One environment in this process."""

from pathlib import Path
from typing import Any

import gymnasium

from retrorig.config.env import EnvSpec
from retrorig.envs.build import build
from retrorig.envs.episodes import Reset, Transition
from retrorig.envs.pictures import Arrange
from retrorig.envs.resolve import resolve, with_stack_default
from retrorig.envs.shelf import StateShelf
from retrorig.envs.stack import FrameStack


def make_env(spec: EnvSpec, state: str | Path | None = None) -> gymnasium.Env:
    """The environment that a pool's worker plays, frame stack included.

    A process can hold one Retro game at a time: close one before making the next.
    """
    spec, plan = resolve(spec)
    return Stacked(build(plan, StateShelf(plan.game).get(state)).env, spec)


class Stacked(gymnasium.Wrapper):
    def __init__(self, env: Arrange, spec: EnvSpec) -> None:
        super().__init__(env)
        self._stack = FrameStack(env.shapes, with_stack_default(spec, env.shapes).stack_frames, 1)
        self.observation_space, self.shapes = self._stack.space, self._stack.shapes

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        frame, info = self.env.reset(seed=seed, options=options)
        self._stack.start(0, frame)
        return self._stack.one(0), info

    def step(self, action: Any) -> Transition:
        frame, reward, terminated, truncated, info = self.env.step(action)
        self._stack.push(0, frame)
        return self._stack.one(0), reward, terminated, truncated, info
