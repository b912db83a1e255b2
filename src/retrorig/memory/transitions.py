"""Uniformly drawn n-step transitions."""

import numpy as np

from retrorig.errors import InputError
from retrorig.memory.frames import ACTED, TERMINAL, FrameStore
from retrorig.records import Batch, Parts, Step


class TransitionMemory:
    def __init__(
        self, store: FrameStore, n_step: int, discount: float, rng: np.random.Generator
    ) -> None:
        least = store.stack_frames + n_step + 2
        if store.length < least:
            raise InputError(
                "memory_steps is too small to hold one transition per worker. "
                f"Raise it to at least {least * len(store.newest)}."
            )
        self._store, self._n_step, self._discount, self._rng = store, n_step, discount, rng

    def start(self, obs: Parts) -> None:
        self._store.start(obs)

    def add(self, actions: np.ndarray, step: Step) -> None:
        self._store.add(actions, step)

    def sample(self, size: int) -> Batch:
        """Needs `n_step` steps to have been added."""
        store = self._store
        oldest = store.oldest
        counts = np.maximum(store.newest - self._n_step - oldest + 1, 0)
        ends = np.cumsum(counts)
        times, workers = np.zeros((2, size), int)
        missing = np.arange(size)
        while len(missing):  # An episode's last frame starts no transition: draw again.
            drawn = self._rng.integers(ends[-1], size=len(missing))
            lanes = workers[missing] = np.searchsorted(ends, drawn, side="right")
            times[missing] = oldest[lanes] + drawn - (ends - counts)[lanes]
            missing = missing[store.kind[times[missing] % store.length, lanes] != ACTED]
        return self._transitions(times, workers)

    def _transitions(self, times: np.ndarray, workers: np.ndarray) -> Batch:
        store, ahead = self._store, np.arange(self._n_step)
        window = ((times[:, None] + ahead) % store.length, workers[:, None])
        same_episode = np.logical_and.accumulate(store.kind[window] == ACTED, axis=1)
        steps = same_episode.sum(axis=1)
        reward = (store.reward[window] * same_episode) @ self._discount**ahead
        goes_on = store.kind[(times + steps) % store.length, workers] != TERMINAL
        return Batch(
            obs=store.stacks(times, workers),
            action=store.action[times % store.length, workers].astype(np.int64),
            reward=reward.astype(np.float32),
            discount=(self._discount**steps * goes_on).astype(np.float32),
            next_obs=store.stacks(times + steps, workers),
        )
