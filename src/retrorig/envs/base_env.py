"""Frames into steps: no-op starts, fire, sticky actions, frame skip and max-pooling."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import gymnasium

from retrorig.envs.actions import FIRE, Action, is_pair
from retrorig.envs.backends.base import Backend
from retrorig.envs.backends.gym import GymBackend
from retrorig.envs.pictures import brighter, shows_screen
from retrorig.envs.reaction import DelayedObservation
from retrorig.errors import InputError, RetrorigError, checked_count, checked_index
from retrorig.records import State

if TYPE_CHECKING:
    from retrorig.config.env import EnvSpec

_MOST_UNSUPERVISED_FRAMES = 120_000  # Over half an hour of play.


class BaseEnv(gymnasium.Env):
    """Plays a backend's frames as steps, in one loop that asks only for the screens it uses."""

    render_mode = "rgb_array"

    def __init__(self, backend: Backend, spec: "EnvSpec", state: State) -> None:
        self.backend = backend
        self.next_state = self.state = state
        self.action_names = backend.action_names
        self.action_space: gymnasium.Space = gymnasium.spaces.Discrete(len(backend.action_names))
        self.observation_space = backend.observation_space
        self.opponent_action: Action | None = None
        """The opponent's action for steps that are given the agent's alone."""
        self.resets = 0
        self.reads_variables = True
        """Whether `info` has the game's variables. An owner that never looks may save the time."""
        self.drawn_frames = (1 + spec.max_pool) * shows_screen(self.observation_space)
        """How many of a step's last frames are looked at."""
        self.delayed = (
            DelayedObservation(backend, spec, backend.observe) if spec.reaction_frames else None
        )
        self.delays = [self.delayed] if self.delayed else []
        """The delayed observations of the agent, if it is late, and of any opponents."""
        self._seed: int | None = None
        self._frames_left: int | None = None
        self._settings = spec
        self._started = False
        self._closed = False
        steps_per_second = round(backend.frame_rate / spec.frame_skip) or 1
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": steps_per_second}

    def __getattr__(self, name: str) -> Any:
        """Let wrappers find a Gymnasium environment's own members, such as ALE's `ale`."""
        if name.startswith(("_", "backend")) or not isinstance(self.backend, GymBackend):
            raise AttributeError(f"The game has no {name!r} for wrappers to use.")
        return getattr(self.backend.env.unwrapped, name)

    @contextmanager
    def supervised(self, seed: int | None = None) -> Iterator[None]:
        """Guard a call of the user's wrappers, which may drop the seed, or play on for ever."""
        self._seed = seed
        self._frames_left = _MOST_UNSUPERVISED_FRAMES
        try:
            yield
        finally:
            self._seed = self._frames_left = None

    def wait_frames(self) -> int:
        """Draw how many frames pass before an episode's first step."""
        return int(self.np_random.integers(self._settings.noop_max_frames + 1))

    def is_pair(self, action: Any) -> bool:
        """Tell whether an action is the agent's and the opponent's, and not one of two parts."""
        return is_pair(action) and self.action_space.shape != (2,)

    @property
    def own_action_names(self) -> tuple[str, ...]:
        """The names of the actions in `action_space`, if that is a discrete one."""
        return self.action_names

    def decode(self, action: Any) -> Action:
        return checked_index(action, len(self.action_names), "action")

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._check(started=False)
        seed = self._seed if seed is None else seed
        self._seed = None
        seed = None if seed is None else checked_count(seed, "seed")
        self.resets += 1
        gymnasium.Env.reset(self, seed=seed)  # A subclass has RetroEnv's reset in between.
        self.state = self.next_state
        self._started = False
        self.backend.restart(self.state, seed, self.np_random)
        for left in reversed(range(self.wait_frames())):
            if any(self.backend.advance(not left)[1:]):
                self.backend.restart(self.state, None, self.np_random)
                break
        self._started = True
        if self.delayed:
            self.delayed.begin()
        return self.backend.observe(), self._info()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._check()
        backend, settings = self.backend, self._settings
        sticky = settings.sticky_probability
        pending = action is not FIRE
        opponent = self.opponent_action
        if not pending:
            backend.press_fire()
        elif type(action) is not int and self.is_pair(action):
            action, opponent = map(self.decode, action)
        else:
            action = self.decode(action)
        backend.begin_step()
        total, earlier = 0.0, None
        for frames_left in range(settings.frame_skip - 1, -1, -1):
            if pending and not (sticky and self.np_random.random() < sticky):
                backend.press(action)
                if opponent is not None:
                    backend.press_opponent(opponent)
                pending = False
            delays = self.delays and [
                delayed for delayed in self.delays if delayed.wants(frames_left)
            ]
            draw = bool(delays) or (frames_left < self.drawn_frames and not self.delayed)
            reward, terminated, truncated = backend.advance(draw)
            total += reward
            for delayed in delays:
                delayed.note(frames_left)
            if terminated or truncated:
                break
            if frames_left == 1 and settings.max_pool and not self.delayed:
                earlier = backend.observe()
        obs = (
            self.delayed.due
            if self.delayed
            else brighter(earlier, backend.observe(), backend.packs_screens)
        )
        return obs, total, terminated, truncated, self._info()

    def _info(self) -> dict[str, Any]:
        info = self.backend.info() if self.reads_variables else {}
        info["state"] = self.state.name
        return info

    def render(self) -> Any:
        self._check(started=False)
        return self.backend.render()

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self.backend.close()

    def _check(self, started: bool = True) -> None:
        if self._closed:
            raise RetrorigError("The environment is closed. Make a new one.")
        if started and not self._started:
            raise RetrorigError("No episode is under way. Call reset() first.")
        if self._frames_left is not None:
            self._frames_left -= self._settings.frame_skip
            if self._frames_left < 0:
                raise InputError(
                    f"A wrapper has played {_MOST_UNSUPERVISED_FRAMES:,} frames within one step "
                    "or reset. Look for a loop in it that waits for something that never comes."
                )
