"""What `gymnasium.make` and `gymnasium.make_vec` build."""

from collections.abc import Sequence
from typing import Any

import gymnasium
from gymnasium.vector import VectorEnv

from retrorig.adapters.vector import PoolVectorEnv
from retrorig.config.env import EnvSpec
from retrorig.envs.episodes import Reset, Transition
from retrorig.envs.single import make_env
from retrorig.errors import InputError
from retrorig.pool.master import WorkerPool


def _check(render_mode: str | None) -> None:
    if render_mode not in (None, "rgb_array"):
        raise InputError(f"There is no render_mode {render_mode!r} here. Use 'rgb_array'.")


class RetroEnv(gymnasium.Env):
    """Hides our wrappers, so that `unwrapped` still has the task's actions, frames and reward."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 15}  # noqa: RUF012

    def __init__(
        self, state: str | None = None, render_mode: str | None = None, **settings: Any
    ) -> None:
        _check(render_mode)
        self._env = make_env(EnvSpec(**settings), state)
        self.render_mode = render_mode
        self.metadata = self._env.metadata
        self.observation_space = self._env.observation_space
        self.action_space = self._env.action_space
        self.action_names = self._env.get_wrapper_attr("action_names")

    def __getattr__(self, name: str) -> Any:
        """Find what stable-retro's wrappers reach for, such as `data` and `buttons`."""
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._env.unwrapped, name)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        super().reset(seed=seed)
        return self._env.reset(seed=seed, options=options)

    def step(self, action: Any) -> Transition:
        return self._env.step(action)

    def render(self) -> Any:
        return self._env.render() if self.render_mode else None

    def close(self) -> None:
        self._env.close()


def make_vector(
    num_envs: int,
    state: str | Sequence[str] | None = None,
    render_mode: str | None = None,
    autoreset_mode: str = "NextStep",
    **settings: Any,
) -> VectorEnv:
    _check(render_mode)
    return PoolVectorEnv(WorkerPool(EnvSpec(**settings), num_envs, state), autoreset_mode)
