"""A replay buffer of sequences, for a recurrent network."""

from collections.abc import Sequence

import numpy as np

from retrorig.buffers.base import ReplayBuffer, Stacks
from retrorig.buffers.frames import ACTED, FrameStore
from retrorig.config.learner import LearnerConfig
from retrorig.observations import Parts
from retrorig.records import Experience, PolicyInput, Sequences


def opens_burn_in(ages: np.ndarray, config: LearnerConfig) -> np.ndarray:
    """Tell at which of these steps of an episode the hidden state is kept."""
    due = (ages + config.drqn.burn_in_steps) % config.drqn.sequence_stride == 0
    return due & (ages > 0) & config.drqn.stored_states


class SequenceBuffer(ReplayBuffer):
    """A sequence starts at each episode's first step, and every `sequence_stride` steps after it.

    Those that pass its end are padded. A burn-in never reaches back past the episode's start, where
    the state is zero; elsewhere it starts from the state that the actor had.
    """

    def __init__(self, store: FrameStore, config: LearnerConfig, rng: np.random.Generator) -> None:
        ahead = config.drqn.sequence_steps + config.n_step - 1
        super().__init__(store, config, rng, ahead, behind=config.drqn.burn_in_steps + 1)
        self._hidden: dict[int, np.ndarray] = {}
        """By slot, and only where a burn-in can start."""

    def _drawable(self, times: np.ndarray, workers: np.ndarray) -> np.ndarray:
        store = self.store
        where = self.store.at(times, workers)
        return (store.kind[where] == ACTED) & (
            store.age[where] % self._config.drqn.sequence_stride == 0
        )

    def add(self, experience: Experience) -> None:
        super().add(experience)
        store, workers, step = self.store, experience.workers, experience.step
        hidden = experience.policy_state.hidden
        for ended in workers[step.terminated | step.truncated]:
            self._hidden.pop(int(store.index(store.newest[ended] - 1, ended)), None)
        newest = store.newest[workers]
        opens = opens_burn_in(store.age[store.at(newest, workers)], self._config)
        for i, slot in enumerate(store.index(newest, workers).tolist()):
            if opens[i] and hidden is not None:
                self._hidden[slot] = hidden[i].copy()
            else:
                self._hidden.pop(slot, None)

    def begin(self, workers: Sequence[int], obs: Parts) -> None:
        super().begin(workers, obs)
        for worker in workers:
            self._hidden.pop(int(self.store.index(self.store.newest[worker], worker)), None)

    def slots(self, times: np.ndarray, worker: int) -> dict[str, np.ndarray]:
        indices = self.store.index(times, worker).tolist()
        stored = np.array([index in self._hidden for index in indices], bool)
        states = np.array([self._hidden[i] for i in indices if i in self._hidden], np.float32)
        return super().slots(times, worker) | {"stored": stored, "states": states}

    def load_slots(self, times: np.ndarray, worker: int, saved: dict[str, np.ndarray]) -> None:
        super().load_slots(times, worker, saved)
        indices = self.store.index(times, worker)
        states = iter(saved["states"])
        for index, is_stored in zip(indices.tolist(), saved["stored"], strict=True):
            self._hidden.pop(index, None)
            if is_stored:
                self._hidden[index] = next(states).copy()

    def sample(self, size: int, stacks: Stacks | None = None) -> Sequences | None:
        if (drawn := self._draw(size)) is None:
            return None
        store = self.store
        config = self._config
        (starts, workers, weight) = drawn
        burn_in_steps = np.minimum(store.age[store.at(starts, workers)], config.drqn.burn_in_steps)
        opening = starts - burn_in_steps
        zero = np.zeros(2 * config.drqn.lstm_units, np.float32)
        offsets = np.arange(config.drqn.sequence_steps)[:, None]
        times = starts + offsets
        reward, discount, steps = store.returns(times, workers, config.n_step, config.gamma)
        return Sequences(
            action=store.action[store.at(times, workers)].astype(np.int64),
            reward=reward,
            discount=discount,
            valid=np.logical_and.accumulate(store.kind[store.at(times, workers)] == ACTED),
            item=times * store.workers + workers,
            weight=weight,
            inputs=self._inputs(
                starts, workers, config.drqn.sequence_steps + config.n_step, stacks
            ),
            next_time=offsets + steps,
            burn_in=self._inputs(opening, workers, config.drqn.burn_in_steps, stacks),
            burn_in_steps=burn_in_steps.astype(np.int64),
            hidden=np.stack(
                [self._hidden.get(s, zero) for s in store.index(opening, workers).tolist()]
            ),
        )

    def _inputs(
        self, starts: np.ndarray, workers: np.ndarray, length: int, stacks: Stacks | None
    ) -> PolicyInput:
        store = self.store
        times = starts + np.arange(length)[:, None]
        first = store.age[store.at(times, workers)] == 0
        before = store.at(times - 1, workers)
        previous = (store.action[before] * ~first, store.reward[before] * ~first)
        return PolicyInput((stacks or store.stacks)(times, workers), first, *previous)
