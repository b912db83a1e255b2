"""Playing a fixed set of seeded episodes with a policy that does not learn."""

import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from retrorig.errors import WorkerError
from retrorig.interfaces import Policy
from retrorig.observations import as_parts
from retrorig.pool.master import WorkerPool
from retrorig.records import State
from retrorig.rollout.opponents import Opponent, Opponents
from retrorig.rollout.runner import Runner
from retrorig.tasks.versus import is_versus

Results = dict[str, list[dict[str, Any]]]
_MOST_RETRIES = 3


@dataclass
class _Episode:
    matchup: str
    index: int
    action_counts: Counter[int] = field(default_factory=Counter)
    fingerprint: int = 0

    def note(self, action: int, reward: float, seen: Sequence[np.ndarray]) -> None:
        self.action_counts[int(action)] += 1
        for part in (np.array([action, reward], float), *seen):
            self.fingerprint = zlib.crc32(part.tobytes(), self.fingerprint)


def episode_seeds(seed: int, count: int, periodic: bool = False) -> list[int]:
    """Return seeds. Training, its periodic evaluation and `eval` each have their own stream."""
    return np.random.default_rng([seed, 3 if periodic else 2]).integers(2**31, size=count).tolist()


def play_episodes(
    pool: WorkerPool,
    policy: Policy | None,
    states: Sequence[State],
    seeds: Sequence[int],
    epsilon: float,
    between_steps: Callable[[], None] = lambda: None,
    against: Sequence[Opponent] = (),
) -> Results:
    """Play one episode per seed on each state and, if it has two players, `against` each.

    Every episode is played to its end, so short ones are not favoured; and each depends
    on its seed alone, so the number of workers changes nothing.
    """
    matchups: dict[str, tuple[State, Opponent | None]] = {}
    for state in states:
        if against and is_versus(pool.game.build_spec.rules, state):
            matchups |= {
                f"{state.name} v {opponent.name}": (state, opponent) for opponent in against
            }
        else:
            matchups[state.name] = (state, None)
    results: dict[str, list[Any]] = {name: [None] * len(seeds) for name in matchups}
    waiting = [(name, index) for name in matchups for index in range(len(seeds))][::-1]
    playing: dict[int, _Episode] = {}
    failures: Counter[tuple[str, int]] = Counter()
    opponents = Opponents(pool, lambda worker: matchups[playing[worker].matchup][1], epsilon)
    runner = Runner(pool, np.random.default_rng(0), opponents if against else None)
    while waiting or playing:
        for worker in range(pool.workers):
            if waiting and worker not in playing:
                episode = playing[worker] = _Episode(*waiting.pop())
                runner.restart(worker, matchups[episode.matchup][0], seeds[episode.index])
        experience = runner.step(policy, epsilon, idle=set(range(pool.workers)) - set(playing))
        actions, step = experience.actions, experience.step
        for worker, episode in list(playing.items()):
            if "incident" in step.info[worker]:
                failures[again := (episode.matchup, episode.index)] += 1
                if failures[again] > _MOST_RETRIES:
                    raise WorkerError(f"An episode keeps failing. {step.info[worker]['incident']}")
                waiting.append(again)
                del playing[worker]
                continue
            over = "result" in step.info[worker]
            seen = [] if over else [part[worker] for part in as_parts(step.obs).values()]
            episode.note(actions[worker], step.reward[worker], seen)
            if over:
                extra = {"action_counts": episode.action_counts, "fingerprint": episode.fingerprint}
                results[episode.matchup][episode.index] = step.info[worker]["result"] | extra
                del playing[worker]
        between_steps()
    return results
