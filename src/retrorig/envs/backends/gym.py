"""Any Gymnasium environment with discrete actions, as a backend."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from retrorig.envs.actions import Action
from retrorig.envs.backends.base import Backend
from retrorig.errors import InputError, missing_extra
from retrorig.games.gymnasium_ids import register_atari
from retrorig.records import State
from retrorig.user_code import described


def make_registered(env_id: str, renders: bool) -> gymnasium.Env:
    register_atari(env_id)
    entry = gymnasium.registry.get(env_id)
    # ALE skips frames by itself. We do that, so that frames can be pooled and none skipped twice.
    options: dict[str, Any] = {"frameskip": 1} if entry and "frameskip" in entry.kwargs else {}
    if renders:
        options["render_mode"] = "rgb_array"
    try:
        return gymnasium.make(env_id, disable_env_checker=True, **options)
    except (gymnasium.error.Error, ImportError) as error:
        raise InputError(f"Gymnasium cannot make {env_id}: {error}") from None


class GymBackend(Backend):
    def __init__(self, env: gymnasium.Env, on_frame: Callable[[], object]) -> None:
        if not isinstance(env, gymnasium.Env):
            raise InputError(f"The factory returned {env!r}. It should return a gymnasium.Env.")
        if not isinstance(env.action_space, gymnasium.spaces.Discrete):
            raise InputError(
                f"The actions are {env.action_space}, and retrorig needs Discrete ones. "
                "Give a factory that wraps the environment in a discretizer."
            )
        self.env = env
        self._on_frame = on_frame
        self.frame_rate = env.metadata.get("render_fps") or self.frame_rate
        self._first_action = int(env.action_space.start)
        meanings: list[str] = getattr(env.unwrapped, "get_action_meanings", list)()
        count = int(env.action_space.n)
        self.action_names = tuple(meanings if len(meanings) == count else map(str, range(count)))
        self.observation_space = env.observation_space
        self._action = 0
        self._obs: Any = None
        self._info: dict[str, Any] = {}

    def restart(self, state: State, seed: int | None, rng: np.random.Generator) -> None:
        self._obs, self._info = self.env.reset(seed=seed)
        self._action = 0

    def press(self, action: Action) -> None:
        assert isinstance(action, int)
        self._action = action

    def press_fire(self) -> None:
        if "FIRE" not in self.action_names:
            raise InputError("This environment has no FIRE action. Switch fire_on_reset off.")
        self._action = self.action_names.index("FIRE")

    def advance(self, draw: bool = True) -> tuple[float, bool, bool]:
        step = self.env.step(self._first_action + self._action)
        self._obs, reward, terminated, truncated, self._info = step
        self._on_frame()
        return float(reward), bool(terminated), bool(truncated)

    def observe(self) -> Any:
        # Some environments draw every frame into the same array.
        return self._obs.copy() if isinstance(self._obs, np.ndarray) else self._obs

    def info(self) -> dict[str, Any]:
        return dict(self._info)

    def render(self) -> Any:
        """Return in RGB the environment's own rendering, or else its observation's picture."""
        try:
            image: Any = self.env.render() if self.env.render_mode == "rgb_array" else self._obs
        except gymnasium.error.DependencyNotInstalled:
            raise missing_extra("Drawing this environment", "play") from None
        except Exception as error:  # Being looked at must not cost a worker its episode.
            raise InputError(f"The environment's render failed with {described(error)}.") from None
        if np.ndim(image) not in (2, 3):
            raise InputError(
                'The environment has no picture. Make it with render_mode="rgb_array".'
            )
        image = np.atleast_3d(image)
        return image.repeat(3, 2) if image.shape[2] == 1 else image

    def close(self) -> None:
        self.env.close()
