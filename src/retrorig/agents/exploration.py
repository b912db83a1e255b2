"""Exploring by random actions. It needs no PyTorch, so random play starts at once."""

import numpy as np

from retrorig.config.learner import LearnerConfig

_HOLD_CHANCE = 0.95
_STEPS_PER_REWARD = 1000
_ENOUGH_REWARDS = 20


def is_searching(step: int, rewards_seen: int, config: LearnerConfig) -> bool:
    """Whether rewards have been too rare for the values to be worth following."""
    due = min(step // _STEPS_PER_REWARD - 1, _ENOUGH_REWARDS)
    return config.search_for_reward and rewards_seen < due


def held_action(previous: int, actions: int, rng: np.random.Generator) -> int:
    """A new random action on every step would only jitter on the spot."""
    return epsilon_greedy(previous, 1 - _HOLD_CHANCE, actions, rng)


def epsilon_greedy(best: int | None, epsilon: float, actions: int, rng: np.random.Generator) -> int:
    """A player without a policy has no `best` action, and always draws one."""
    return int(rng.integers(actions) if best is None or rng.random() < epsilon else best)


def epsilon_at(step: int, config: LearnerConfig, end: float | None = None) -> float:
    start, end = config.epsilon_start, config.epsilon_end if end is None else end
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
