"""Frames into steps: no-op starts, fire, sticky actions, frame skip and max-pooling."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import gymnasium

from retrorig.envs.actions import FIRE, Action, is_pair
from retrorig.envs.gym_machine import GymMachine
from retrorig.envs.machine import Machine
from retrorig.envs.pictures import brighter, shows_screen
from retrorig.envs.reaction import LateSight
from retrorig.errors import InputError, RetrorigError, checked_count, checked_index
from retrorig.games.states import State

if TYPE_CHECKING:
    from retrorig.config.env import EnvSpec

_MOST_UNSUPERVISED_FRAMES = 120_000  # Over half an hour of play.


class Stepper(gymnasium.Env):
    """These act within a step, so they are one loop that asks only for the screens it uses."""

    render_mode = "rgb_array"

    def __init__(self, machine: Machine, spec: "EnvSpec", state: State) -> None:
        self.machine = machine
        self.next_state = self.state = state
        self.action_names = machine.action_names
        self.action_space: gymnasium.Space = gymnasium.spaces.Discrete(len(machine.action_names))
        self.observation_space = machine.observation_space
        self.opponent_action: Action | None = None
        """For steps that are given the agent's action alone."""
        self.resets = 0
        self.drawn_frames = (1 + spec.max_pool) * shows_screen(self.observation_space)
        """How many of a step's last frames are looked at."""
        self._late = LateSight(machine, spec, machine.observe) if spec.reaction_frames else None
        self.sights = [self._late] if self._late else []
        """Of the agent if it is late, and of any opponents that need one."""
        self._seed: int | None = None
        self._frames_left: int | None = None
        self._settings, self._started, self._closed = spec, False, False
        steps_per_second = round(machine.frame_rate / spec.frame_skip) or 1
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": steps_per_second}

    def __getattr__(self, name: str) -> Any:
        """Wrappers of a Gymnasium environment find its own members here, such as ALE's `ale`."""
        if name.startswith(("_", "machine")) or not isinstance(self.machine, GymMachine):
            raise AttributeError(f"The game has no {name!r} for wrappers to use.")
        return getattr(self.machine.env.unwrapped, name)

    @contextmanager
    def supervised(self, seed: int | None = None) -> Iterator[None]:
        """Around a call of the user's wrappers, which may drop the seed, or play on for ever."""
        self._seed, self._frames_left = seed, _MOST_UNSUPERVISED_FRAMES
        try:
            yield
        finally:
            self._seed = self._frames_left = None

    @property
    def is_late(self) -> bool:
        return self._late is not None

    def wait_frames(self) -> int:
        """Before an episode's first step."""
        return int(self.np_random.integers(self._settings.noop_max_frames + 1))

    def decode(self, action: Any) -> Action:
        return checked_index(action, len(self.action_names), "action")

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._check(started=False)
        seed, self._seed = self._seed if seed is None else seed, None
        seed = None if seed is None else checked_count(seed, "seed")
        self.resets += 1
        super().reset(seed=seed)
        self.state, self._started = self.next_state, False
        self.machine.restart(self.state, seed, self.np_random)
        for left in reversed(range(self.wait_frames())):
            if any(self.machine.advance(not left)[1:]):
                self.machine.restart(self.state, None, self.np_random)
                break
        self._started = True
        if self._late:
            self._late.begin()
        return self.machine.observe(), self._info()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._check()
        machine, settings = self.machine, self._settings
        sticky, pending = settings.sticky_probability, action is not FIRE
        opponent = self.opponent_action
        if not pending:
            machine.press_fire()
        elif type(action) is not int and is_pair(action):
            action, opponent = map(self.decode, action)
        else:
            action = self.decode(action)
        machine.begin_step()
        total, earlier = 0.0, None
        for frames_left in range(settings.frame_skip - 1, -1, -1):
            if pending and not (sticky and self.np_random.random() < sticky):
                machine.press(action)
                if opponent is not None:
                    machine.press_opponent(opponent)
                pending = False
            sights = self.sights and [sight for sight in self.sights if sight.wants(frames_left)]
            draw = bool(sights) or (frames_left < self.drawn_frames and not self._late)
            reward, terminated, truncated = machine.advance(draw)
            total += reward
            for sight in sights:
                sight.note(frames_left)
            if terminated or truncated:
                break
            if frames_left == 1 and settings.max_pool and not self._late:
                earlier = machine.observe()
        obs = (
            self._late.due
            if self._late
            else brighter(earlier, machine.observe(), bool(machine.layers))
        )
        return obs, total, terminated, truncated, self._info()

    def _info(self) -> dict[str, Any]:
        info = self.machine.info()
        info["state"] = self.state.name
        return info

    def render(self) -> Any:
        self._check(started=False)
        return self.machine.render()

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self.machine.close()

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
