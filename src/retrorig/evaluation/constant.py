"""The trivial player that repeats one action."""

from collections.abc import Callable
from typing import Any

import numpy as np

from retrorig.errors import InputError
from retrorig.pool.master import WorkerPool
from retrorig.records import Policy, PolicyInput, PolicyOutput, PolicyState

CONSTANT = "constant"
_MOST_ACTIONS = 256


class ConstantPolicy(Policy):
    def __init__(self, action: int) -> None:
        self._action = action

    def act(self, inputs: PolicyInput, policy_state: PolicyState) -> PolicyOutput:
        return PolicyOutput(np.full(len(inputs.first), self._action), None, policy_state)

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        return


def best_action(pool: WorkerPool, figures_of: Callable[[Policy], dict[str, Any]]) -> int:
    """By win rate, and then by return."""
    if (count := pool.numbering.count) > _MOST_ACTIONS:
        raise InputError(
            f"There are {count:,} actions, which is too many to try. Name some as actions, or add "
            "a wrapper that picks them."
        )

    def standing(action: int) -> tuple[float, float]:
        figures = figures_of(ConstantPolicy(action))
        return figures["win_rate"] or 0, figures["mean_return"]

    return max(range(count), key=standing)
