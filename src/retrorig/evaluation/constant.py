"""The trivial player that repeats one action."""

from collections.abc import Callable

import numpy as np

from retrorig.errors import InputError
from retrorig.evaluation.episodes import Results
from retrorig.evaluation.summary import summarise
from retrorig.interfaces import Policy
from retrorig.pool.master import WorkerPool
from retrorig.records import PolicyInput, PolicyOutput, PolicyState

CONSTANT = "constant"
_MOST_ACTIONS = 256


class ConstantPolicy(Policy):
    def __init__(self, action: int) -> None:
        self._action = action

    def act(self, inputs: PolicyInput, policy_state: PolicyState) -> PolicyOutput:
        return PolicyOutput(np.full(len(inputs.first), self._action), None, policy_state)


def best_action(
    pool: WorkerPool,
    play: Callable[[Policy], Results],
    win_return: float | None,
    say: Callable[[str], object],
) -> tuple[int, Results]:
    """Return the best action to repeat, by win rate and then by return, and its results."""
    if (count := pool.action_map.count) > _MOST_ACTIONS:
        raise InputError(
            f"There are {count:,} actions, which is too many to try. Name some as actions, or add "
            "a wrapper that picks them."
        )

    def tried(action: int) -> tuple[int, Results]:
        say(f"Trying action {action + 1} of {count}...")
        return action, play(ConstantPolicy(action))

    def standing(trial: tuple[int, Results]) -> tuple[float, float]:
        figures = summarise(trial[1], win_return=win_return)
        return figures["win_rate"] or 0, figures["mean_return"]

    return max(map(tried, range(count)), key=standing)


def action_name(pool: WorkerPool, number: int) -> str:
    return pool.action_names[number] if pool.action_names else str(pool.action_map.action(number))
