"""Comparing speeds. Set-ups take short turns, so a machine whose speed drifts treats them alike."""

import statistics
import time
from collections.abc import Callable, Mapping

Turn = Callable[[], float]
"""Works for a while, and returns its steps a second."""


def timed(work: Callable[[int], object], steps: int) -> Turn:
    def turn() -> float:
        started = time.perf_counter()
        work(steps)
        return steps / (time.perf_counter() - started)

    return turn


def take_turns(turns: Mapping[str, Turn], rounds: int) -> dict[str, list[float]]:
    """Each set-up's rates, by round. One more round goes first, to warm up."""
    found = [{name: turn() for name, turn in turns.items()} for _ in range(1 + rounds)]
    return {name: [rates[name] for rates in found[1:]] for name in turns}


def medians(rates: Mapping[str, list[float]]) -> dict[str, float]:
    return {name: statistics.median(found) for name, found in rates.items()}
