"""Playing a policy on a pool. Training, evaluation and Ray's actors all go through here."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from retrorig.agents.exploration import EpsilonGreedy
from retrorig.config.env import EnvSpec
from retrorig.config.run import Config
from retrorig.interfaces import Policy
from retrorig.observations import as_parts
from retrorig.pool.master import WorkerPool
from retrorig.pool.protocol import ALONE
from retrorig.records import Experience, PolicyInput, PolicyState, State
from retrorig.rollout.opponents import Opponents
from retrorig.tasks.opening import OpenGame

_KEPT = ("hidden", "heads")


def open_pool(
    config: Config,
    game: OpenGame,
    states: Sequence[State],
    replays: Path | None = None,
    opponent_specs: Sequence[EnvSpec] = (),
    habits: bool = False,
) -> WorkerPool:
    """Open a run's pool, with a worker for each of `states`."""
    return WorkerPool(
        game,
        len(states),
        states,
        config.seed,
        deadline_seconds=config.deadline_seconds,
        max_failures=config.max_failures,
        record=replays,
        record_every=config.record_every,
        record_best=config.record_best,
        _opponents=opponent_specs,
        _labels=bool(config.learner.side_loss),
        _habits=habits,
        _infos=False,
    )


class Runner:
    """A runner holds what each worker's player knows, and a random generator for its players.

    With one group, each `receive` waits for every worker. With more, the groups take turns, so
    that the others step while one's actions are chosen; and a worker in a long step sits turns out.
    """

    def __init__(
        self,
        pool: WorkerPool,
        rng: np.random.Generator,
        opponents: Opponents | None = None,
        groups: int = 1,
    ) -> None:
        count = pool.workers
        self._pool = pool
        self._opponents = opponents
        self._rngs = rng.spawn(count)
        self._groups = np.array_split(pool.everyone, min(groups, count))
        self._turn = 0
        self._first = np.ones(count, bool)
        self._actions = np.zeros(count, int)
        """Each worker's latest, which may be under way."""
        self._rewards = np.zeros(count, np.float32)
        self._kept: dict[str, np.ndarray] = {}
        """The fields of the policy's state, with an entry for every worker."""
        self._latest: Experience | None = None
        pool.reset()

    @property
    def in_lockstep(self) -> bool:
        return len(self._groups) == 1

    def inputs(self, workers: np.ndarray) -> PolicyInput:
        first = self._first[workers]
        latest = self._latest
        at_hand = latest and np.array_equal(latest.workers, workers)
        obs = as_parts(latest.step.obs if latest and at_hand else self._pool.observations(workers))
        return PolicyInput(
            obs, first, self._actions[workers] * ~first, np.where(first, 0, self._rewards[workers])
        )

    def restart(self, worker: int, state: State, seed: int | None = None) -> None:
        """Begin an episode that depends on the state and the seed alone, whoever plays it."""
        self._pool.restart(worker, state, seed)
        self._latest = None
        self._first[worker] = True
        if seed is not None:
            self._rngs[worker] = np.random.default_rng([seed, 1])

    def send(self, policy: Policy, idle: Collection[int] = ()) -> None:
        """Have the policy choose for the workers that wait, and start all but the `idle` ones."""
        workers = (~self._pool.stepping).nonzero()[0]
        if not len(workers):
            return
        rngs = [self._rngs[worker] for worker in workers.tolist()]
        output = policy.act(
            self.inputs(workers), self._policy_state(workers, rngs=rngs, workers=workers)
        )
        self._actions[workers] = output.actions
        for name in _KEPT:
            if (own := getattr(output.policy_state, name)) is not None:
                if name not in self._kept:
                    self._kept[name] = np.zeros((self._pool.workers, *own.shape[1:]), own.dtype)
                self._kept[name][workers] = own
        values = output.values
        if idle:
            acting = [worker not in idle for worker in workers.tolist()]
            workers = workers[acting]
            values = None if values is None else values[acting]
        others = np.full(self._pool.workers, ALONE)
        if self._opponents:
            for worker, other in self._opponents.act(workers, self._first, self._rngs).items():
                others[worker] = other
        self._pool.start_steps(workers, self._actions[workers], others[workers], values)

    def receive(self) -> Experience:
        """Return the step of all the workers, or of those that the next group's turn finishes."""
        workers = self._pool.everyone if self.in_lockstep else self._take_turns()
        step = self._pool.finish_steps(workers)
        experience = Experience(workers, self._actions[workers], step, self._policy_state(workers))
        if self._opponents:
            self._opponents.sign_results(experience.infos)
        self._first[workers] = step.terminated | step.truncated
        self._rewards[workers] = step.reward
        self._latest = experience
        return experience

    def _take_turns(self) -> np.ndarray:
        while True:
            group = self._groups[self._turn]
            self._turn = (self._turn + 1) % len(self._groups)
            if len(finished := self._pool.take_turn(group)):
                return finished

    def _policy_state(self, rows: np.ndarray, **lent: Any) -> PolicyState:
        return PolicyState(**{name: kept[rows] for name, kept in self._kept.items()}, **lent)

    def step(self, policy: Policy | None, epsilon: float, idle: Collection[int] = ()) -> Experience:
        """Play a step as an evaluation does. Without a policy, every action is random."""
        self.send(EpsilonGreedy(policy, epsilon, self._pool.action_map.count), idle)
        return self.receive()

    def state_dict(self) -> dict[str, Any]:
        latest = {"previous_action": self._actions, "previous_reward": self._rewards}
        return {
            "inputs": {"first": self._first} | latest,
            "policy_state": dict(self._kept),
            "rngs": [rng.bit_generator.state for rng in self._rngs],
            "turn": self._turn,
        }

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        inputs, kept = saved["inputs"], saved["policy_state"]
        self._first[:] = inputs["first"]
        self._actions[:] = inputs["previous_action"]
        self._rewards[:] = inputs["previous_reward"]
        self._kept = {name: kept[name] for name in _KEPT if kept.get(name) is not None}
        self._turn = saved["turn"] % len(self._groups)
        for rng, state in zip(self._rngs, saved["rngs"], strict=True):
            rng.bit_generator.state = state
