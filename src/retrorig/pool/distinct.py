"""Finding out, by playing, which button combinations do the same thing in a game."""

import warnings
import zlib
from collections.abc import Sequence

import numpy as np

from retrorig.config.env import EnvSpec
from retrorig.envs.resolve import open_game
from retrorig.envs.states import Reference
from retrorig.games.states import State
from retrorig.pool.master import WorkerPool

_WORKERS = 3
_MOST_STATES = 3
_TURNS = 20
_HELD_STEPS = 3


def distinct_actions(
    spec: EnvSpec, actions: Sequence[str], states: Sequence[Reference]
) -> list[str]:
    """Without the combinations that never showed anything that a simpler action did not.

    Every single button and direction stays, because its use may come later: think of a ladder.
    """
    singles = [number for number, name in enumerate(actions) if "+" not in name]
    seen = EnvSpec(
        game=spec.game, scenario=spec.scenario, as_fight=False, resize=False, frame_stack=1
    )
    game = open_game(seen.replace(actions=actions, noop_max_frames=0, max_episode_steps=0))
    tried = game.states.get_all(states)[:_MOST_STATES]
    # Between its turns, each action is followed by the same random play.
    between = np.random.default_rng(0).choice(singles, _TURNS).tolist()
    with warnings.catch_warnings(action="ignore"), WorkerPool(game, _WORKERS, tried) as pool:
        pool.reset()
        groups = (
            range(len(actions))[at : at + _WORKERS] for at in range(0, len(actions), _WORKERS)
        )
        traces = [trace for group in groups for trace in _traces(pool, tried, group, between)]
    if len(set(traces)) == 1:  # The game has not begun to listen.
        return list(actions)
    shown = {traces[number] for number in singles}
    return [
        name
        for number, (name, trace) in enumerate(zip(actions, traces, strict=True))
        if number in singles or not (trace in shown or trace in traces[:number])
    ]


def _traces(pool: WorkerPool, states: list[State], group: range, between: list[int]) -> list[int]:
    """For each action, a checksum of all the screens and rewards."""
    traces, idle = [0] * len(group), [None] * (pool.workers - len(group))
    for state in states:
        for worker in range(len(group)):
            pool.restart(worker, state, 0)
        for other in between:
            for chosen in [[other] * len(group)] * _HELD_STEPS + [list(group)] * _HELD_STEPS:
                step = pool.step([*chosen, *idle])
                for at, trace in enumerate(traces):
                    traces[at] = zlib.crc32(
                        step.obs[at].tobytes() + step.reward[at].tobytes(), trace
                    )
    return traces
