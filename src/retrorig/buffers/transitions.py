"""Replay buffers of n-step transitions, and of whole episodes."""

import numpy as np

from retrorig.buffers.base import ReplayBuffer, Stacks
from retrorig.buffers.frames import ACTED, FrameStore
from retrorig.config.learner import LearnerConfig
from retrorig.records import Transitions


def _transitions(
    store: FrameStore,
    config: LearnerConfig,
    times: np.ndarray,
    workers: np.ndarray,
    weight: np.ndarray,
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    reward, discount, steps = store.returns(times, workers, config.n_step, config.gamma)
    return {
        "action": store.action[store.at(times, workers)].astype(np.int64),
        "reward": reward,
        "discount": discount,
        "valid": np.ones(len(times), bool),
        "item": times * store.workers + workers,
        "weight": weight,
    }, steps


class TransitionBuffer(ReplayBuffer):
    def __init__(self, store: FrameStore, config: LearnerConfig, rng: np.random.Generator) -> None:
        super().__init__(store, config, rng, ahead=config.n_step)

    def _drawable(self, times: np.ndarray, workers: np.ndarray) -> np.ndarray:
        return self.store.kind[self.store.at(times, workers)] == ACTED

    def sample(self, size: int, stacks: Stacks | None = None) -> Transitions | None:
        if (drawn := self._draw(size)) is None:
            return None
        store = self.store
        (times, workers, _) = drawn
        fields, steps = _transitions(store, self._config, *drawn)
        stacks = stacks or store.stacks
        obs, next_obs = stacks(times, workers), stacks(times + steps, workers)
        return Transitions(**fields, obs=obs, next_obs=next_obs)


class EpisodeBuffer(ReplayBuffer):
    """This buffer draws an episode's last frame, so every finished episode is as likely."""

    def __init__(self, store: FrameStore, config: LearnerConfig, rng: np.random.Generator) -> None:
        super().__init__(store, config, rng, ahead=0, behind=1)

    def _drawable(self, times: np.ndarray, workers: np.ndarray) -> np.ndarray:
        return self.store.kind[self.store.at(times, workers)] != ACTED

    def sample(self, size: int, stacks: Stacks | None = None) -> Transitions | None:
        """Return one episode in order, whatever the size, less any part that is overwritten."""
        if (drawn := self._draw(1)) is None:
            return None
        store = self.store
        end = drawn[0][0]
        worker = drawn[1][0]
        times = np.arange(
            max(end - store.age[store.at(end, worker)], store.oldest[worker]), end + 1
        )
        workers = np.full(len(times), worker)
        ones = np.ones(len(times) - 1, np.float32)
        fields, _ = _transitions(store, self._config, times[:-1], workers[:-1], ones)
        seen = (stacks or store.stacks)(times, workers)
        obs, next_obs = (
            {n: s[part] for n, s in seen.items()} for part in (slice(-1), slice(1, None))
        )
        return Transitions(**fields, obs=obs, next_obs=next_obs)
