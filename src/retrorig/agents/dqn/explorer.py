"""How DQN plays in training: by random actions, held ones, noise in its weights, or its heads."""

from dataclasses import replace
from typing import Any

import numpy as np

from retrorig.agents.agent import Explorer
from retrorig.agents.exploration import (
    epsilon_at,
    epsilon_greedy,
    is_searching,
    release_chances,
    worker_epsilons,
)
from retrorig.agents.networks import QNetwork
from retrorig.agents.noise import NoisyCopies
from retrorig.agents.policy import QPolicy
from retrorig.buffers.sequences import opens_burn_in
from retrorig.config.run import Config
from retrorig.records import PolicyInput, PolicyOutput, PolicyState


class QExplorer(Explorer):
    network: QNetwork

    def __init__(
        self, network: QNetwork, config: Config, workers: range, rng: np.random.Generator
    ) -> None:
        self.network = network
        self._config = config
        self._workers = workers
        self._rng = rng
        self._policy = QPolicy(network, config.learner.ensemble.acting, rng)
        self._noise = None
        if config.learner.parameter_noise:
            self._noise = NoisyCopies(network, len(workers), int(rng.integers(2**31)))

    @property
    def searching(self) -> bool:
        return is_searching(self.progress, self._config.learner)

    @property
    def epsilons(self) -> list[float]:
        config = self._config
        of_all = worker_epsilons(self.progress.steps, config.learner, config.workers)
        return [of_all[worker] for worker in self._workers]

    def act(self, inputs: PolicyInput, policy_state: PolicyState) -> PolicyOutput:
        # The network is asked even in a search, so that its hidden state advances.
        if self._noise:
            epsilon = epsilon_at(self.progress.steps + len(inputs.first), self._config.learner)
            output = self._noise.act(inputs, epsilon, policy_state.workers)
        else:
            output = self._policy.act(inputs, policy_state)
        if self.searching:
            preferred = inputs.previous_action
            chances = release_chances(self.progress.steps, self._config.learner, self._workers)
        else:
            preferred = output.actions
            chances = self.epsilons
        own = np.array(chances)[policy_state.workers]
        each = zip(preferred.tolist(), own.tolist(), policy_state.rngs, strict=True)
        count = self.network.actions
        actions = [epsilon_greedy(action, chance, count, rng) for action, chance, rng in each]
        return replace(output, actions=np.array(actions))

    def worth_sending(self, policy_state: PolicyState, ages: np.ndarray) -> PolicyState:
        """Keep the hidden states that the replay buffer stores. Zeros cost nothing to send."""
        if policy_state.hidden is None:
            return PolicyState()
        stored = opens_burn_in(ages, self._config.learner)
        return PolicyState(np.where(stored[:, None], policy_state.hidden, 0))

    def state_dict(self) -> dict[str, Any]:
        return self._noise.state_dict() if self._noise else {"rng": self._rng.bit_generator.state}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        if self._noise:
            self._noise.load_state_dict(state)
        else:
            self._rng.bit_generator.state = state["rng"]
