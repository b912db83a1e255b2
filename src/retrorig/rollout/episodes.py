"""Playing episodes in this process."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from retrorig.envs.build import BuiltEnv, TimeStep
from retrorig.records import State


def play_episodes(
    env: BuiltEnv, act: Callable[[TimeStep], Any], states: Iterable[State], seed: int = 0
) -> Iterator[TimeStep]:
    """Play an episode on each state, over all its lives, and yield its start and every step.

    Episode n gets `seed` + n. `act` is asked for an action only when the next step is wanted, so
    the caller may stop anywhere, and finds the game as the latest step left it.
    """
    for number, state in enumerate(states):
        step = TimeStep(*env.reset(seed=seed + number, state=state))
        yield step
        while not step.result:
            step = env.advance(act(step))
            yield step
