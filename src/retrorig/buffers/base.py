"""What the replay buffers share: a frame store, and the slots in it that can be drawn."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from retrorig.buffers.frames import FrameStore
from retrorig.buffers.priorities import Priorities, leaf_count
from retrorig.config.learner import LearnerConfig
from retrorig.errors import InputError
from retrorig.observations import Parts
from retrorig.records import Batch, Experience

Stacks = Callable[[np.ndarray, np.ndarray], Parts]
"""It takes the place of `FrameStore.stacks`, for a learner that has the frames elsewhere."""


class ReplayBuffer:
    """A slot can be drawn once `ahead` slots follow it, and until the `behind` before it go."""

    def __init__(
        self,
        store: FrameStore,
        config: LearnerConfig,
        rng: np.random.Generator,
        ahead: int,
        behind: int = 0,
    ) -> None:
        self.store = store
        self._config = config
        self._rng = rng
        self._ahead = ahead
        self._behind = behind + store.frame_stack - 1
        if store.length < (least := ahead + self._behind + 3):
            raise InputError(
                "buffer_size is too small to hold one sample per worker. "
                f"Raise it to at least {least * store.workers}."
            )
        self._priorities = Priorities(store.length * store.workers, config, rng)

    def _drawable(self, times: np.ndarray, workers: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def sample(self, size: int, stacks: Stacks | None = None) -> Batch | None:
        """Return a batch, or None until there is something whole to give."""
        raise NotImplementedError

    def add(self, experience: Experience) -> None:
        store, workers = self.store, experience.workers
        ended = store.add(experience.actions, experience.step, workers)
        heads = np.concatenate([store.newest[workers], store.newest[ended] - 1])
        self._admit(heads, np.concatenate([workers, ended]))

    def begin(self, workers: Sequence[int], obs: Parts) -> None:
        """Begin new episodes for these workers. `obs` has one entry for each of them."""
        rows = np.array(workers, int)
        self.store.begin(rows, obs)
        self._admit(self.store.newest[rows], rows)

    def _admit(self, heads: np.ndarray, workers: np.ndarray) -> None:
        """Bring the drawable slots up to date with these newly written ones."""
        store = self.store
        ready = heads - self._ahead
        stale = heads - self.store.length + self._behind
        new = (ready >= 0) & self._drawable(ready, workers)
        gone = store.index(stale, workers)[stale >= 0]
        self._priorities.replace(gone, store.index(ready, workers)[new])

    def _draw(self, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        """Return the times, workers and importance weights of so many slots."""
        if (drawn := self._priorities.draw(size)) is None:
            return None
        slots, workers = np.divmod(drawn[0], self.store.workers)
        newest = self.store.newest[workers]
        return newest - (newest - slots) % self.store.length, workers, drawn[1]

    @property
    def last_sampled(self) -> np.ndarray:
        return self._priorities.drawn

    def update_priorities(self, slots: np.ndarray, errors: np.ndarray) -> None:
        self._priorities.update(slots, errors)

    def observations(self, count: int) -> Parts:
        store = self.store
        started = np.flatnonzero(store.newest >= 0)
        workers = started[self._rng.integers(len(started), size=count)]
        times = self._rng.integers(store.oldest[workers], store.newest[workers] + 1)
        return store.stacks(times, workers)

    @property
    def most_slot_bytes(self) -> int:
        return (
            sum(a[0, 0].nbytes for a in self.store.arrays.values())
            + 8 * self._config.drqn.lstm_units
        )

    def slots(self, times: np.ndarray, worker: int) -> dict[str, np.ndarray]:
        """Return all that is stored at these times. With `state_dict`, that is the whole buffer."""
        return {
            name: array[self.store.at(times, worker)] for name, array in self.store.arrays.items()
        }

    def load_slots(self, times: np.ndarray, worker: int, saved: dict[str, np.ndarray]) -> None:
        """Take what `slots` gave. Of more times than fit, the latest stay."""
        fitting = slice(-self.store.length, None)
        for name, array in self.store.arrays.items():
            array[self.store.at(times[fitting], worker)] = saved[name][fitting]

    def state_dict(self) -> dict[str, Any]:
        own = {"newest": self.store.newest, "rng": self._rng.bit_generator.state}
        return own | {"priorities": self._priorities.state_dict()}

    def load_state_dict(self, state: dict[str, Any], length: int) -> None:
        """Take the state of a buffer whose rings had this `length`."""
        store = self.store
        store.newest[:] = state["newest"]
        self._rng.bit_generator.state = state["rng"]
        leaves = state["priorities"]["leaves"]
        if len(leaves) != leaf_count(length * store.workers):
            raise ValueError("the replay buffer had another size")
        filled = np.flatnonzero(leaves)
        slots, workers = np.divmod(filled, store.workers)
        ages = (store.newest[workers] - slots) % length
        fits = ages < store.length - self._behind
        places = store.index(store.newest[workers] - ages, workers)
        self._priorities.restore(places[fits], leaves[filled[fits]], state["priorities"]["highest"])
