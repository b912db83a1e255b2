"""Playing a policy on a pool. Training, evaluation and Ray's actors all go through here."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from retrorig.agents.exploration import EpsilonGreedy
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
    )


class Runner:
    """A runner holds what each worker sees, and a random generator for its players."""

    def __init__(
        self, pool: WorkerPool, rng: np.random.Generator, opponents: Opponents | None = None
    ) -> None:
        self._pool = pool
        self._opponents = opponents
        count = pool.workers
        self._rngs = rng.spawn(count)
        self._policy_state = PolicyState()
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

    def send(self, policy: Policy, idle: Collection[int] = ()) -> None:
        """Have the policy choose the actions, and start the step."""
        output = policy.act(self.inputs, replace(self._policy_state, rngs=self._rngs))
        self._actions = output.actions
        self._policy_state = replace(output.policy_state, rngs=())
        chosen: dict[int, tuple[int, ...]] = {
            w: (a,) for w, a in enumerate(output.actions.tolist()) if w not in idle
        }
        if self._opponents:
            for worker, other in self._opponents.act(self.inputs.first, idle, self._rngs).items():
                chosen[worker] += (other,)
        self._pool.send_numbers(chosen, output.values)

    def receive(self) -> Experience:
        step = self._pool.receive()
        actions = self._actions
        if self._opponents:
            self._opponents.sign_results(step)
        ended = step.terminated | step.truncated
        self.inputs = PolicyInput(as_parts(step.obs), ended, actions * ~ended, step.reward * ~ended)
        return Experience(np.arange(len(actions)), actions, step, self._policy_state)

    def step(self, policy: Policy | None, epsilon: float, idle: Collection[int] = ()) -> Experience:
        """Play a step as an evaluation does. Without a policy, every action is random."""
        self.send(EpsilonGreedy(policy, epsilon, self._pool.action_map.count), idle)
        return self.receive()

    def state_dict(self) -> dict[str, Any]:
        return {
            "inputs": dict(vars(self.inputs)),
            "policy_state": vars(self._policy_state),
            "rngs": [rng.bit_generator.state for rng in self._rngs],
        }

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.inputs = PolicyInput(**saved["inputs"])
        self._policy_state = PolicyState(**saved["policy_state"])
        for rng, state in zip(self._rngs, saved["rngs"], strict=True):
            rng.bit_generator.state = state
