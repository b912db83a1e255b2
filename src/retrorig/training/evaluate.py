"""Playing a fixed set of seeded games with a policy that does not learn."""

import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from retrorig.envs.versus import is_versus
from retrorig.errors import WorkerError
from retrorig.games.states import State
from retrorig.pool.master import WorkerPool
from retrorig.records import Policy, as_parts
from retrorig.training.collect import Collector
from retrorig.training.rivals import Rival, Rivals

Results = dict[str, list[dict[str, Any]]]
_MOST_RETRIES = 3


@dataclass
class _Game:
    fixture: str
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
    against: Sequence[Rival] = (),
) -> Results:
    """The result of one whole game per seed, on each state and, if it has two humans, `against`.

    Every game that starts is played to its end, so short ones are not favoured; and each depends
    on its seed alone, so the number of workers changes nothing.
    """
    fixtures: dict[str, tuple[State, Rival | None]] = {}
    for state in states:
        if against and is_versus(pool.plan.rules, state):
            fixtures |= {f"{state.name} v {rival.name}": (state, rival) for rival in against}
        else:
            fixtures[state.name] = (state, None)
    results: dict[str, list[Any]] = {name: [None] * len(seeds) for name in fixtures}
    waiting = [(name, index) for name in fixtures for index in range(len(seeds))][::-1]
    playing: dict[int, _Game] = {}
    failures: Counter[tuple[str, int]] = Counter()
    rivals = Rivals(pool, lambda worker: fixtures[playing[worker].fixture][1], epsilon)
    collector = Collector(pool, policy, np.random.default_rng(0), rivals if against else None)
    while waiting or playing:
        for worker in range(pool.workers):
            if waiting and worker not in playing:
                game = playing[worker] = _Game(*waiting.pop(), np.zeros(pool.action_space.n, int))
                collector.restart(worker, fixtures[game.fixture][0], seeds[game.index])
        actions, step = collector.collect(epsilon, idle=set(range(pool.workers)) - set(playing))
        for worker, game in list(playing.items()):
            if "incident" in step.info[worker]:
                failures[again := (game.fixture, game.index)] += 1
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
                results[game.fixture][game.index] = step.info[worker]["result"] | extra
                del playing[worker]
        between_steps()
    return results
