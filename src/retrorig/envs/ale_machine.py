"""An ale-py game, driven directly, so that only the screens that are looked at are made."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from retrorig.envs.gym_machine import GymMachine


def is_plain_ale(env: gymnasium.Env) -> bool:
    """Whether it gives RGB screens, with nothing around it that a step would have to pass."""
    spec = env.spec
    return (
        type(env.unwrapped).__module__ == "ale_py.env"
        and len(env.observation_space.shape or ()) == 3
        and bool(spec and not spec.max_episode_steps and not spec.additional_wrappers)
    )


class AleMachine(GymMachine):
    def __init__(self, env: gymnasium.Env, on_frame: Callable[[], object]) -> None:
        from ale_py import Action

        super().__init__(env, on_frame)
        self._ale = env.get_wrapper_attr("ale")
        self._actions = [getattr(Action, name) for name in self.action_names]

    def advance(self, draw: bool = True) -> tuple[float, bool, bool]:
        ale = self._ale
        reward = ale.act(self._actions[self._action])
        self._info = {}  # A reset's has the seeds.
        self._on_frame()
        return float(reward), ale.game_over(with_truncation=False), ale.game_truncated()

    def observe(self) -> np.ndarray:
        return self._ale.getScreenRGB()

    def info(self) -> dict[str, Any]:
        return self._info | {
            "lives": self._ale.lives(),
            "episode_frame_number": self._ale.getEpisodeFrameNumber(),
            "frame_number": self._ale.getFrameNumber(),
        }

    def render(self) -> np.ndarray:
        return self.observe()
