"""Epsilon-greedy exploration. It needs no PyTorch, so random play starts at once."""

import numpy as np

from retrorig.config.learner import LearnerConfig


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
