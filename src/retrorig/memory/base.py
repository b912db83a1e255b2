"""What the memories share: a frame store, and the slots in it that can be drawn."""

import numpy as np

from retrorig.config.learner import LearnerConfig
from retrorig.errors import InputError
from retrorig.memory.frames import FrameStore
from retrorig.memory.priorities import Priorities
from retrorig.records import Carry, Parts, Step


class SlotMemory:
    """A slot can be drawn once `ahead` slots follow it, and until the `behind` before it go."""

    def __init__(
        self,
        store: FrameStore,
        config: LearnerConfig,
        rng: np.random.Generator,
        ahead: int,
        behind: int = 0,
    ) -> None:
        self._store, self._config, self._rng = store, config, rng
        self._ahead, self._behind = ahead, behind + store.stack_frames - 1
        if store.length < (least := ahead + self._behind + 3):
            raise InputError(
                "memory_steps is too small to hold one sample per worker. "
                f"Raise it to at least {least * store.workers}."
            )
        self._priorities = Priorities(store.length * store.workers, config, rng)

    def _drawable(self, times: np.ndarray, workers: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def start(self, obs: Parts) -> None:
        self._store.start(obs)
        self._admit(self._store.newest, np.arange(self._store.workers))

    def add(self, actions: np.ndarray, step: Step, carry: Carry) -> None:
        store = self._store
        store.add(actions, step)
        ended = np.flatnonzero(step.terminated | step.truncated)  # These gained two slots.
        heads = np.concatenate([store.newest, store.newest[ended] - 1])
        self._admit(heads, np.concatenate([np.arange(store.workers), ended]))

    def _admit(self, heads: np.ndarray, workers: np.ndarray) -> None:
        """Bring the drawable slots up to date with these newly written ones."""
        store, ready, stale = (
            self._store,
            heads - self._ahead,
            heads - self._store.length + self._behind,
        )
        new = (ready >= 0) & self._drawable(ready, workers)
        gone = store.index(stale, workers)[stale >= 0]
        self._priorities.replace(gone, store.index(ready, workers)[new])

    def _draw(self, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        """Times, workers and importance weights."""
        if (drawn := self._priorities.draw(size)) is None:
            return None
        slots, workers = np.divmod(drawn[0], self._store.workers)
        newest = self._store.newest[workers]
        return newest - (newest - slots) % self._store.length, workers, drawn[1]

    def prioritise(self, errors: np.ndarray) -> None:
        self._priorities.update(errors)

    def observations(self, count: int) -> Parts:
        store = self._store
        workers = self._rng.integers(store.workers, size=count)
        times = self._rng.integers(store.oldest[workers], store.newest[workers] + 1)
        return store.stacks(times, workers)
