"""Playing a policy on a pool. Training, evaluation and Ray's actors all go through here."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from retrorig.agents.exploration import epsilon_greedy, held_action
from retrorig.config.env import EnvSpec
from retrorig.config.run import Config
from retrorig.interfaces import Policy
from retrorig.observations import as_parts
from retrorig.pool.master import WorkerPool
from retrorig.records import Experience, PolicyInput, PolicyState, State
from retrorig.rollout.opponents import Opponents
from retrorig.tasks.opening import OpenGame


def open_pool(
    config: Config,
    game: OpenGame,
    states: Sequence[State],
    replays: Path | None = None,
    views: Sequence[EnvSpec] = (),
    habits: bool = False,
) -> WorkerPool:
    """A run's pool, with a worker for each of `states`."""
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
        _views=views,
        _labels=bool(config.learner.side_loss),
        _habits=habits,
    )


class Runner:
    """Holds what each worker sees, and explores with a random generator per worker."""

    def __init__(
        self, pool: WorkerPool, rng: np.random.Generator, opponents: Opponents | None = None
    ) -> None:
        self._pool, self._opponents, count = pool, opponents, pool.workers
        self._rngs, self._policy_state = rng.spawn(count), PolicyState()
        self.inputs = PolicyInput(
            as_parts(pool.reset()), np.ones(count, bool), np.zeros(count, int), np.zeros(count)
        )

    def restart(self, worker: int, state: State, seed: int | None = None) -> None:
        """Begin an episode that depends on the state and the seed alone, whoever plays it."""
        inputs = self.inputs
        for name, part in as_parts(self._pool.restart(worker, state, seed)).items():
            inputs.obs[name][worker] = part
        inputs.first[worker] = True
        inputs.previous_action[worker] = inputs.previous_reward[worker] = 0
        if seed is not None:
            self._rngs[worker] = np.random.default_rng([seed, 1])

    def send(
        self,
        policy: Policy | None,
        epsilon: float | Sequence[float],
        idle: Collection[int] = (),
        searching: bool = False,
    ) -> None:
        """Choose the actions and start the step. Without a policy, every action is random."""
        best, values = [None] * self._pool.workers, None
        if policy:  # Asked even if every action is random, so that its hidden state advances.
            output = policy.act(self.inputs, self._policy_state)
            best, values = output.actions.tolist(), output.values
            self._policy_state = output.policy_state
        count, epsilons = self._pool.action_map.count, np.broadcast_to(epsilon, len(best)).tolist()
        each = zip(best, self.inputs.previous_action.tolist(), epsilons, self._rngs, strict=True)
        actions = [
            held_action(last, count, rng) if searching else epsilon_greedy(own, chance, count, rng)
            for own, last, chance, rng in each
        ]
        self._actions = np.array(actions)
        chosen: dict[int, tuple[int, ...]] = {
            w: (a,) for w, a in enumerate(actions) if w not in idle
        }
        if self._opponents:
            for worker, other in self._opponents.act(self.inputs.first, idle, self._rngs).items():
                chosen[worker] += (other,)
        self._pool.send_numbers(chosen, values)

    def receive(self) -> Experience:
        step, actions = self._pool.receive(), self._actions
        if self._opponents:
            self._opponents.sign_results(step)
        ended = step.terminated | step.truncated
        self.inputs = PolicyInput(as_parts(step.obs), ended, actions * ~ended, step.reward * ~ended)
        return Experience(np.arange(len(actions)), actions, step, self._policy_state)

    def step(self, policy: Policy | None, epsilon: float, idle: Collection[int] = ()) -> Experience:
        self.send(policy, epsilon, idle)
        return self.receive()

    def state_dict(self) -> dict[str, Any]:
        return {
            "inputs": dict(vars(self.inputs)),
            "policy_state": {"state": self._policy_state.hidden, "heads": self._policy_state.heads},
            "rngs": [rng.bit_generator.state for rng in self._rngs],
        }

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.inputs = PolicyInput(**saved["inputs"])
        self._policy_state = PolicyState(
            saved["policy_state"]["state"], saved["policy_state"]["heads"]
        )
        for rng, state in zip(self._rngs, saved["rngs"], strict=True):
            rng.bit_generator.state = state
