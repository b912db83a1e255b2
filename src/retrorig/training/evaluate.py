"""Playing a fixed set of seeded games with a policy that does not learn."""

import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from retrorig.errors import WorkerError
from retrorig.games.states import State
from retrorig.pool.master import WorkerPool
from retrorig.records import Policy, as_parts
from retrorig.training.collect import Collector

Results = dict[str, list[dict[str, Any]]]
_MOST_RETRIES = 3


@dataclass
class _Game:
    state: str
    index: int
    action_counts: np.ndarray
    fingerprint: int = 0

    def note(self, action: int, reward: float, seen: Sequence[np.ndarray]) -> None:
        self.action_counts[action] += 1
        for part in (np.array([action, reward], float), *seen):
            self.fingerprint = zlib.crc32(part.tobytes(), self.fingerprint)


def game_seeds(seed: int, count: int, periodic: bool = False) -> list[int]:
    """Training, its periodic evaluation and `eval` each draw from a stream of their own."""
    return np.random.default_rng([seed, 3 if periodic else 2]).integers(2**31, size=count).tolist()


def play_games(
    pool: WorkerPool,
    policy: Policy | None,
    states: Sequence[State],
    seeds: Sequence[int],
    epsilon: float,
    between_steps: Callable[[], None] = lambda: None,
) -> Results:
    """On each state, the result of one whole game per seed.

    Every game that starts is played to its end, so short ones are not favoured; and each depends
    on its seed alone, so the number of workers changes nothing.
    """
    distinct = {state.name: state for state in states}
    results: dict[str, list[Any]] = {name: [None] * len(seeds) for name in distinct}
    waiting = [(name, index) for name in distinct for index in range(len(seeds))][::-1]
    playing: dict[int, _Game] = {}
    failures: Counter[tuple[str, int]] = Counter()
    collector = Collector(pool, policy, np.random.default_rng(0))
    while waiting or playing:
        for worker in range(pool.workers):
            if waiting and worker not in playing:
                game = playing[worker] = _Game(*waiting.pop(), np.zeros(pool.action_space.n, int))
                collector.restart(worker, distinct[game.state], seeds[game.index])
        actions, step = collector.collect(epsilon, idle=set(range(pool.workers)) - set(playing))
        for worker, game in list(playing.items()):
            if "incident" in step.info[worker]:
                failures[again := (game.state, game.index)] += 1
                if failures[again] > _MOST_RETRIES:
                    raise WorkerError(f"One game fails every time. {step.info[worker]['incident']}")
                waiting.append(again)
                del playing[worker]
                continue
            over = "result" in step.info[worker]
            seen = [] if over else [part[worker] for part in as_parts(step.obs).values()]
            game.note(actions[worker], step.reward[worker], seen)
            if over:
                extra = {"action_counts": game.action_counts, "fingerprint": game.fingerprint}
                results[game.state][game.index] = step.info[worker]["result"] | extra
                del playing[worker]
        between_steps()
    return results
