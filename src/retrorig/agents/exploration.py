"""Exploring by random actions. It needs no PyTorch, so random play starts at once."""

from dataclasses import dataclass

import numpy as np

from retrorig.config.learner import LearnerConfig
from retrorig.interfaces import Policy
from retrorig.records import PolicyInput, PolicyOutput, PolicyState, Progress

_STEPS_PER_REWARD = 1000
_ENOUGH_REWARDS = 20
_TURN_STEPS = 4000


def is_searching(progress: Progress, config: LearnerConfig) -> bool:
    """Tell whether rewards have been too rare for the values to be worth following."""
    due = min(progress.steps // _STEPS_PER_REWARD - 1, _ENOUGH_REWARDS)
    return config.search_for_reward and progress.rewards_seen < due


def release_chances(step: int, config: LearnerConfig, workers: range) -> list[float]:
    """Return each searching worker's chance of a new action.

    No one hold will do. Without long ones a player only jitters on the spot, and without short
    ones it seldom strikes, since a button that is held strikes once.
    """
    holds = config.search_hold_steps
    return [1 / holds[(worker + step // _TURN_STEPS) % len(holds)] for worker in workers]


def epsilon_greedy(best: int | None, epsilon: float, actions: int, rng: np.random.Generator) -> int:
    """Return `best`, or a random action with chance `epsilon`, and always if `best` is None."""
    return int(rng.integers(actions) if best is None or rng.random() < epsilon else best)


@dataclass(frozen=True)
class EpsilonGreedy(Policy):
    """This policy plays as another does, but at random with a fixed chance; without one, always."""

    policy: Policy | None
    epsilon: float
    actions: int

    def act(self, inputs: PolicyInput, policy_state: PolicyState) -> PolicyOutput:
        if self.policy:
            output = self.policy.act(inputs, policy_state)
        else:
            output = PolicyOutput(np.full(len(inputs.first), None), None, PolicyState())
        each = zip(output.actions.tolist(), policy_state.rngs, strict=True)
        actions = [epsilon_greedy(best, self.epsilon, self.actions, rng) for best, rng in each]
        return PolicyOutput(np.array(actions), output.values, output.policy_state)


def epsilon_at(step: int, config: LearnerConfig, end: float | None = None) -> float:
    start = config.epsilon_start
    end = config.epsilon_end if end is None else end
    if step >= config.epsilon_decay_steps:
        return end
    progress = step / config.epsilon_decay_steps
    if config.epsilon_schedule == "exponential":
        return start * (end / start) ** progress
    return start + (end - start) * progress


def worker_epsilons(step: int, config: LearnerConfig, workers: int) -> list[float]:
    if config.parameter_noise:
        return [float(step < config.learning_starts)] * workers
    if not config.epsilon_spread:
        return [epsilon_at(step, config)] * workers
    ends = (0.4 ** (1 + 7 * worker / max(1, workers - 1)) for worker in range(workers))
    return [epsilon_at(step, config, end) for end in ends]
