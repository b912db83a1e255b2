"""Every frame stored once, with what happened after it."""

import math
from typing import Any

import numpy as np

from retrorig.config.host import available_bytes
from retrorig.errors import InputError
from retrorig.observations import DTYPES, Parts, Shapes, as_parts
from retrorig.records import Step

# What a slot is: a frame that an action was taken on, or an episode's last frame.
ACTED, TERMINAL, TRUNCATED = 0, 1, 2
_RECENT_STEPS = 4096
_BOOKKEEPING_BYTES = 19  # Action, reward, kind, age and priority.


def bytes_per_step(shapes: Shapes) -> int:
    sizes = (math.prod(shape) * np.dtype(DTYPES[name]).itemsize for name, shape in shapes.items())
    return sum(sizes) + _BOOKKEEPING_BYTES


class FrameStore:
    """A frame store has one ring of slots for each worker, and is time-major.

    A time counts a worker's slots from its first and never wraps; only indexing does. An episode's
    last frame has a slot of its own, so a truncated episode can bootstrap from it.
    """

    def __init__(
        self,
        shapes: Shapes,
        frame_stack: int,
        workers: int,
        steps: int,
        extra_bytes: int = 0,
        padding: str = "repeat",
    ) -> None:
        """Make an empty store. The buffer around it needs `extra_bytes` for each step."""
        self.length = steps // workers
        self.workers = workers
        step_bytes = bytes_per_step(shapes) + extra_bytes
        needed = steps * step_bytes
        available = available_bytes()
        if needed > available:
            raise InputError(
                f"buffer_size = {steps:,} needs {needed / 1e9:,.1f} GB, and {available / 1e9:.1f} "
                f"GB is free. Lower it to under {available // step_bytes:,}."
            )
        self.frame_stack = frame_stack
        self._pads_with_zeros = padding == "zeros"
        slots = (self.length, workers)
        self.frames: Parts = {
            n: np.zeros((*slots, *shape), DTYPES[n]) for n, shape in shapes.items()
        }
        self.action = np.zeros(slots, np.int16)
        self.reward = np.zeros(slots, np.float32)
        self.kind = np.zeros(slots, np.uint8)
        self.age = np.zeros(slots, np.int32)
        """How many steps of its episode came before this frame."""
        self.newest = np.full(workers, -1)
        """The time of each worker's newest slot, whose action is not known yet."""

    @property
    def oldest(self) -> np.ndarray:
        """Return each worker's earliest time whose whole stack is still there."""
        overwritten = self.newest - self.length + 1
        return np.where(overwritten > 0, overwritten + self.frame_stack - 1, 0)

    def at(self, times: Any, workers: Any) -> tuple[Any, Any]:
        return times % self.length, workers

    def index(self, times: Any, workers: Any) -> Any:
        """Return each slot as one number."""
        return times % self.length * self.workers + workers

    def add(self, actions: np.ndarray, step: Step, workers: np.ndarray) -> np.ndarray:
        """Add a step. Return the workers that gained a second slot, for an episode's last frame."""
        where = self.at(self.newest[workers], workers)
        doubled = []
        self.action[where] = actions
        self.reward[where] = step.reward
        age = self.age[where] + 1
        for i in np.flatnonzero(step.terminated | step.truncated):
            if step.info and "incident" in step.info[i]:
                self._end_unplayed(workers[i])
            else:
                final = {n: part[None] for n, part in as_parts(step.final_obs[i]).items()}
                kind = TERMINAL if step.terminated[i] else TRUNCATED
                self._append(workers[[i]], final, kind, age[i])
                doubled.append(workers[i])
            age[i] = 0
        self._append(workers, as_parts(step.obs), ACTED, age)
        return np.array(doubled, int)

    def begin(self, workers: np.ndarray, obs: Parts) -> None:
        """End any episodes of these workers where they stand, and begin new ones at `obs`."""
        self._end_unplayed(workers)
        self._append(workers, obs, ACTED, 0)

    def _end_unplayed(self, workers: Any) -> None:
        """Make the newest frame its episode's last, since what followed it is unknown."""
        self.kind[self.at(self.newest[workers], workers)] = TRUNCATED

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        return self.frames | {
            name: getattr(self, name) for name in ("action", "reward", "kind", "age")
        }

    def _append(self, workers: np.ndarray, stacks: Parts, kind: int, age: np.ndarray | int) -> None:
        self.newest[workers] += 1
        where = self.at(self.newest[workers], workers)
        for name, frames in self.frames.items():
            frames[where] = stacks[name][:, -frames.shape[2] :]
        self.kind[where], self.age[where] = kind, age

    def stack_slots(self, times: np.ndarray, workers: np.ndarray) -> np.ndarray:
        """Return the `index` of each frame, (*times.shape, stack), or -1 for one of zeros."""
        wanted = np.arange(self.frame_stack)[::-1]
        back = np.minimum(wanted, self.age[self.at(times, workers)][..., None])
        slots = self.index(times[..., None] - back, workers[..., None])
        return np.where(back < wanted, -1, slots) if self._pads_with_zeros else slots

    def stacks(self, times: np.ndarray, workers: np.ndarray) -> Parts:
        """Return the observations as the agent saw them, (*times.shape, stack * channels, ...)."""
        slots = self.stack_slots(times, workers)
        stacks = {}
        for name, frames in self.frames.items():
            channels, *rest = frames.shape[2:]
            found = frames.reshape(-1, channels, *rest).take(slots, axis=0)
            if self._pads_with_zeros:
                found[slots < 0] = 0
            stacks[name] = found.reshape(*times.shape, self.frame_stack * channels, *rest)
        return stacks

    def recent_pace(self) -> float:
        """Return the mean reward of the latest steps."""
        back = np.arange(1, min(self.length, _RECENT_STEPS // self.workers + 2))
        times = self.newest - back[:, None]
        where = self.at(times, np.arange(self.workers))
        played = (times >= 0) & (self.kind[where] == ACTED)
        return float(self.reward[where][played].sum() / max(1, played.sum()))

    def values_to_go(self, gamma: float) -> np.ndarray:
        """Return each slot's discounted return, by `index`. The store must not have wrapped.

        An episode that was cut short is taken to be worth as much at its end as at the slot.
        """
        paid = np.zeros(self.reward.shape)
        unknown = (self.kind != TERMINAL).astype(float)  # This share lies beyond the episode's end.
        for time in range(self.length - 2, -1, -1):
            acted = self.kind[time] == ACTED
            paid[time, acted] = self.reward[time, acted] + gamma * paid[time + 1, acted]
            unknown[time, acted] = gamma * unknown[time + 1, acted]
        values = np.full(paid.shape, np.inf, np.float32)
        return np.divide(paid, 1 - unknown, out=values, where=unknown < 1).ravel()

    def returns(
        self, times: np.ndarray, workers: np.ndarray, n_step: int, gamma: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the discounted rewards of up to n steps, the discount after, and their count."""
        ahead = np.arange(n_step)
        window = self.at(times[..., None] + ahead, workers[..., None])
        same_episode = np.logical_and.accumulate(self.kind[window] == ACTED, axis=-1)
        steps = same_episode.sum(axis=-1)
        reward = (self.reward[window] * same_episode) @ gamma**ahead
        goes_on = self.kind[self.at(times + steps, workers)] != TERMINAL
        return reward.astype(np.float32), (gamma**steps * goes_on).astype(np.float32), steps
