"""Playing a fixed set of seeded games with a policy that does not learn."""

import statistics
from collections.abc import Sequence
from typing import Any

import numpy as np

from retrorig.games.states import State
from retrorig.pool.master import WorkerPool
from retrorig.records import Policy
from retrorig.training.collect import Collector


def play_games(
    pool: WorkerPool,
    policy: Policy | None,
    states: Sequence[State],
    episodes: int,
    epsilon: float,
    seed: int,
) -> dict[str, list[dict[str, Any]]]:
    """The results of `episodes` whole games on each state.

    Every game that starts is played to its end, so short ones are not favoured; and each has a
    seed of its own, so the number of workers changes nothing.
    """
    seeds = np.random.default_rng([seed, 2]).integers(2**31, size=episodes).tolist()
    distinct = {state.name: state for state in states}
    results: dict[str, list[Any]] = {name: [None] * episodes for name in distinct}
    waiting = [(name, index) for name in distinct for index in range(episodes)][::-1]
    playing: dict[int, tuple[str, int]] = {}
    collector = Collector(pool, policy, np.random.default_rng(seed))
    while waiting or playing:
        for worker in range(pool.workers):
            if waiting and worker not in playing:
                name, index = playing[worker] = waiting.pop()
                collector.restart(worker, distinct[name], seeds[index])
        _, step = collector.collect(epsilon, idle=set(range(pool.workers)) - set(playing))
        for worker, info in enumerate(step.info):
            if "result" in info:
                name, index = playing.pop(worker)
                results[name][index] = info["result"]
    return results


def summarise(results: dict[str, list[dict[str, Any]]]) -> dict[str, Any]:
    def figures(games: list[dict[str, Any]]) -> dict[str, Any]:
        returns = [game["return"] for game in games]
        return {
            "episodes": len(games),
            "win_rate": statistics.fmean(bool(game["won"]) for game in games)
            if "won" in games[0]
            else None,
            "mean_return": statistics.fmean(returns),
            "std_return": statistics.pstdev(returns),
            "mean_steps": statistics.fmean(game["steps"] for game in games),
        }

    overall = figures([game for games in results.values() for game in games])
    return overall | {"states": {name: figures(games) for name, games in results.items()}}
