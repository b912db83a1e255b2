"""The figures of an evaluation."""

import math
import statistics
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from retrorig.evaluation.behaviour import behaviour
from retrorig.evaluation.matchups import ladders, matchups
from retrorig.matchmaking.tally import Z_95, is_win

MOST_EPISODES = 100_000
"""The limit for each state of an evaluation, whose results are all held in memory."""


def wilson_interval(wins: int, episodes: int) -> tuple[float, float]:
    """Return the 95 % interval of a win rate, which holds at no wins and at all wins too."""
    centre = wins + Z_95**2 / 2
    reach = Z_95 * math.sqrt(wins * (episodes - wins) / episodes + Z_95**2 / 4)
    total = episodes + Z_95**2
    return max(0.0, (centre - reach) / total), min(1.0, (centre + reach) / total)


def headline(figures: Mapping[str, Any]) -> float:
    """Return the one figure that agents are ranked by: the win rate, or else the return."""
    return figures["mean_return"] if figures["win_rate"] is None else figures["win_rate"]


def action_variety(counts: np.ndarray) -> float:
    """Return the number of equally used actions that would have the same entropy."""
    shares = counts[counts > 0] / counts.sum()
    return float(np.exp(-(shares * np.log(shares)).sum()))


def summarise(
    results: dict[str, list[dict[str, Any]]], win_return: float | None = None
) -> dict[str, Any]:
    states = {name: _figures(episodes, win_return) for name, episodes in results.items()}
    overall = _figures(every := [one for own in results.values() for one in own], win_return)
    if all("habits" in episode for episode in every):
        overall["behaviour"] = behaviour(every)
        overall["matchups"] = matchups(every)
        overall["ladders"] = ladders(every)
    overall["identical"] = sum(figures["identical"] for figures in states.values())
    return overall | {"states": states}


def _figures(episodes: list[dict[str, Any]], win_return: float | None) -> dict[str, Any]:
    def mean(key: str) -> float | None:
        return (
            statistics.fmean(episode[key] for episode in episodes) if key in episodes[0] else None
        )

    counts = sum((episode["action_counts"] for episode in episodes), Counter[int]())
    outcomes = [is_win(episode, win_return) for episode in episodes]
    wins = outcomes.count(True)
    judged = None not in outcomes
    return {
        "episodes": len(episodes),
        "win_rate": wins / len(episodes) if judged else None,
        "win_interval": list(wilson_interval(wins, len(episodes))) if judged else None,
        "mean_return": mean("return"),
        "std_return": statistics.pstdev(episode["return"] for episode in episodes),
        "mean_trained_return": mean("trained_return"),
        "mean_steps": mean("steps"),
        "timed_out": sum(episode["ending"] == "step_limit" for episode in episodes),
        "damage_dealt": mean("damage_dealt"),
        "damage_taken": mean("damage_taken"),
        "specials": mean("specials"),
        "action_variety": action_variety(np.array([counts[action] for action in sorted(counts)])),
        "identical": len(episodes) - len({episode["fingerprint"] for episode in episodes}),
    }
