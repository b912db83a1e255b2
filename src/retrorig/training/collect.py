"""Playing a policy through a pool. Training and evaluation both go through here."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from retrorig.config.env import EnvSpec
from retrorig.config.run import Config
from retrorig.games.catalog import Game
from retrorig.games.states import State
from retrorig.pool.master import WorkerPool
from retrorig.records import Carry, Percept, Policy, Pool, Step, as_parts
from retrorig.training.rivals import Rivals
from retrorig.training.stopwatch import Stopwatch


def open_pool(
    config: Config,
    states: Sequence[State],
    replays: Path,
    game: Game | None = None,
    views: Sequence[EnvSpec] = (),
) -> WorkerPool:
    """A run's pool, with a worker for each of `states`."""
    return WorkerPool(
        config.env,
        len(states),
        states,
        config.seed,
        deadline_seconds=config.deadline_seconds,
        max_failures=config.max_failures,
        record=replays,
        record_every=config.record_every,
        record_best=config.record_best,
        _game=game,
        _views=views,
    )


class Collector:
    """Holds what each worker sees, and explores with a generator per worker.

    Without a policy, every action is random.
    """

    def __init__(
        self,
        pool: Pool,
        policy: Policy | None,
        rng: np.random.Generator,
        rivals: Rivals | None = None,
    ) -> None:
        self._pool, self._policy, self._rivals = pool, policy, rivals
        self._rngs = rng.spawn(pool.workers)
        self.carry, self.stopwatch = Carry(), Stopwatch("acting", "learning", "waiting")
        count = pool.workers
        self.percept = Percept(
            as_parts(pool.reset()), np.ones(count, bool), np.zeros(count, int), np.zeros(count)
        )

    def restart(self, worker: int, state: Any, seed: int | None = None) -> None:
        """Begin a game that depends on the state and the seed alone, whichever worker plays it."""
        percept = self.percept
        for name, part in as_parts(self._pool.restart(worker, state, seed)).items():
            percept.obs[name][worker] = part
        percept.first[worker] = True
        percept.previous_action[worker] = percept.previous_reward[worker] = 0
        if seed is not None:
            self._rngs[worker] = np.random.default_rng([seed, 1])

    def collect(
        self,
        epsilon: float | Sequence[float],
        meanwhile: Callable[[], None] = lambda: None,
        idle: Collection[int] = (),
    ) -> tuple[np.ndarray, Step]:
        """One step of the pool, with `meanwhile` called while the workers emulate."""
        with self.stopwatch.timing("acting"):
            actions, estimates = self._choose(epsilon)
            chosen = [None if i in idle else action for i, action in enumerate(actions.tolist())]
            if self._rivals:
                others = self._rivals.choose(self.percept.first, idle, self._rngs)
                for worker, other in others.items():
                    chosen[worker] = (chosen[worker], other)
            self._pool.send(chosen, estimates)
        with self.stopwatch.timing("learning"):
            meanwhile()
        with self.stopwatch.timing("waiting"):
            step = self._pool.receive()
        if self._rivals:
            self._rivals.sign_results(step)
        ended = step.terminated | step.truncated
        self.percept = Percept(as_parts(step.obs), ended, actions * ~ended, step.reward * ~ended)
        return actions, step

    def _choose(self, epsilon: float | Sequence[float]) -> tuple[np.ndarray, list[float] | None]:
        actions, estimates = np.zeros(self._pool.workers, int), None
        if self._policy:  # Asked even if every action is random, so that its state advances.
            choice = self._policy.choose(self.percept, self.carry)
            actions, estimates, self.carry = choice.actions, choice.values.tolist(), choice.carry
        chances = np.broadcast_to(epsilon, len(actions)).tolist()
        for worker, rng in enumerate(self._rngs):
            if not self._policy or rng.random() < chances[worker]:
                actions[worker] = rng.integers(self._pool.action_space.n)
        return actions, estimates

    def state_dict(self) -> dict[str, Any]:
        return {
            "percept": dict(vars(self.percept)),
            "carry": dict(vars(self.carry)),
            "rngs": [rng.bit_generator.state for rng in self._rngs],
            "policy": self._policy and self._policy.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.percept, self.carry = Percept(**state["percept"]), Carry(**state["carry"])
        for rng, saved in zip(self._rngs, state["rngs"], strict=True):
            rng.bit_generator.state = saved
        if self._policy:
            self._policy.load_state_dict(state["policy"])
