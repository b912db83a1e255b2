"""One environment in this process."""

from pathlib import Path
from typing import Any

import gymnasium

from retrorig.config.env import EnvSpec
from retrorig.envs.build import Built, build
from retrorig.envs.episodes import Reset, Transition
from retrorig.envs.resolve import resolve, with_stack_default
from retrorig.envs.shelf import StateShelf
from retrorig.envs.stack import FrameStack


def make_env(spec: EnvSpec, state: str | Path | None = None) -> gymnasium.Env:
    """The environment that a pool's worker plays, frame stack included.

    A process can hold one Retro game at a time: close one before making the next.
    """
    spec, plan = resolve(spec)
    shelf = StateShelf(plan.game)
    return Stacked(build(plan, shelf.get(state)), spec, shelf)


class Stacked(gymnasium.Wrapper):
    def __init__(self, built: Built, spec: EnvSpec, shelf: StateShelf) -> None:
        super().__init__(env := built.env)
        self._stepper, self._shelf = built.stepper, shelf
        self._stack = FrameStack(env.shapes, with_stack_default(spec, env.shapes).stack_frames, 1)
        self.observation_space, self.shapes = self._stack.space, self._stack.shapes

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        if options and "state" in options:
            self._stepper.next_state = self._shelf.get(options["state"])
        frame, info = self.env.reset(seed=seed, options=options)
        self._stack.start(0, frame)
        return self._stack.one(0), info

    def step(self, action: Any) -> Transition:
        frame, reward, terminated, truncated, info = self.env.step(action)
        self._stack.push(0, frame)
        return self._stack.one(0), reward, terminated, truncated, info
