"""Playing a policy through a pool. Training and evaluation both go through here."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from retrorig.records import Percept, Policy, Pool, Step, as_parts


class Collector:
    """Holds what each worker sees, and explores with a generator per worker.

    Without a policy, every action is random.
    """

    def __init__(self, pool: Pool, policy: Policy | None, rng: np.random.Generator) -> None:
        self._pool, self._policy = pool, policy
        self._rngs = rng.spawn(pool.workers)
        self._carry: Any = None
        count = pool.workers
        self.percept = Percept(
            as_parts(pool.reset()), np.ones(count, bool), np.zeros(count, int), np.zeros(count)
        )

    def restart(self, worker: int, state: Any, seed: int) -> None:
        """Begin a game that depends on the state and the seed alone, whichever worker plays it."""
        percept = self.percept
        for name, part in as_parts(self._pool.restart(worker, state, seed)).items():
            percept.obs[name][worker] = part
        percept.first[worker] = True
        percept.previous_action[worker] = percept.previous_reward[worker] = 0
        self._rngs[worker] = np.random.default_rng([seed, 1])

    def collect(
        self,
        epsilon: float,
        meanwhile: Callable[[], None] = lambda: None,
        idle: Collection[int] = (),
    ) -> tuple[np.ndarray, Step]:
        """One step of the pool, with `meanwhile` called while the workers emulate."""
        actions = np.zeros(self._pool.workers, int)
        estimates = None
        if self._policy:
            values, self._carry = self._policy.values(self.percept, self._carry)
            actions, estimates = values.argmax(axis=1), values.max(axis=1).tolist()
        for worker, rng in enumerate(self._rngs):
            if not self._policy or rng.random() < epsilon:
                actions[worker] = rng.integers(self._pool.action_space.n)
        chosen = [None if i in idle else action for i, action in enumerate(actions.tolist())]
        self._pool.send(chosen, estimates)
        meanwhile()
        step = self._pool.receive()
        ended = step.terminated | step.truncated
        self.percept = Percept(as_parts(step.obs), ended, actions * ~ended, step.reward * ~ended)
        return actions, step
