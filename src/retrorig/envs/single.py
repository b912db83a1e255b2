"""One environment in this process."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium

from retrorig.config.env import EnvSpec
from retrorig.config.resolve import with_stack_default
from retrorig.envs.build import BuiltEnv, build
from retrorig.envs.episodes import Reset, Transition
from retrorig.envs.noted_spaces import with_note
from retrorig.envs.stack import FrameStack
from retrorig.errors import InputError
from retrorig.tasks.opening import OpenGame, open_game


def make_env(spec: EnvSpec, state: str | Path | None = None) -> gymnasium.Env:
    """Make the environment that a pool's worker plays, frame stack included.

    A process can hold one Retro game at a time: close one before making the next.
    """
    game = open_game(spec)
    return Stacked(build(game.build_spec, game.states.get(state)), game)


class Stacked(gymnasium.Wrapper):
    """Stacks a built environment's frames, and finds the state that a reset's options name."""

    env: BuiltEnv

    def __init__(self, env: BuiltEnv, game: OpenGame) -> None:
        super().__init__(env)
        self._library = game.states
        spec = with_stack_default(game.spec, env.shapes)
        self._stack = FrameStack(env.shapes, spec.frame_stack, 1, spec.stack_padding)
        self.observation_space = with_note(self._stack.space, spec)
        self.shapes = self._stack.shapes
        self.action_names = env.action_names

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        if not isinstance(options, Mapping | None):
            raise InputError(
                f'options should be a dict, such as {{"state": ...}}, not {options!r:.80}.'
            )
        state = self._library.get(options["state"]) if options and "state" in options else None
        frame, info = self.env.reset(seed=seed, options=options, state=state)
        self._stack.start(0, frame)
        return self._stack.one(0), info

    def step(self, action: Any) -> Transition:
        frame, reward, terminated, truncated, info = self.env.step(action)
        self._stack.push(0, frame)
        return self._stack.one(0), reward, terminated, truncated, info
