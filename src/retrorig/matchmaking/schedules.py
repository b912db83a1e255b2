"""Matchmakers that take no notice of results."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import Any

import numpy as np

from retrorig.interfaces import Matchmaker


class Fixed(Matchmaker):
    """Deals the list to the workers in turn. A longer list than workers is dealt on and on."""

    def __init__(self, states: Sequence[str], workers: int) -> None:
        self._states = states
        self._next = list(range(workers))
        self._stride = workers if len(states) > workers else 0

    def choose(self, worker: int, step: int) -> str:
        state = self._states[self._next[worker] % len(self._states)]
        self._next[worker] += self._stride
        return state

    def state_dict(self) -> dict[str, Any]:
        return {"next": list(self._next)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._next = list(state["next"])


class Weighted(Matchmaker):
    def __init__(
        self, states: Sequence[str], weights: Sequence[float], rng: np.random.Generator
    ) -> None:
        self._states = states
        self._rng = rng
        self._chances = np.array(weights, float) / sum(weights)

    def choose(self, worker: int, step: int) -> str:
        return self._states[self._rng.choice(len(self._states), p=self._chances)]

    def state_dict(self) -> dict[str, Any]:
        return {"rng": self._rng.bit_generator.state}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._rng.bit_generator.state = state["rng"]


class Stages(Matchmaker):
    """Each stage's list is dealt from its step on."""

    def __init__(self, stages: dict[int, Sequence[str]], workers: int) -> None:
        self._starts = list(stages)
        self._deals = [Fixed(states, workers) for states in stages.values()]

    def choose(self, worker: int, step: int) -> str:
        return self._deals[bisect_right(self._starts, step) - 1].choose(worker, step)

    def state_dict(self) -> dict[str, Any]:
        return {"deals": [deal.state_dict() for deal in self._deals]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for deal, saved in zip(self._deals, state["deals"], strict=True):
            deal.load_state_dict(saved)


class Mixed(Matchmaker):
    """A share of the episodes goes to another matchmaker, the rest evenly to two-player states."""

    def __init__(
        self, other: Matchmaker, share: float, versus: Sequence[str], rng: np.random.Generator
    ) -> None:
        self._other = other
        self._share = share
        self._versus = versus
        self._rng = rng

    def choose(self, worker: int, step: int) -> str:
        if self._rng.random() < self._share:
            return self._other.choose(worker, step)
        return self._versus[int(self._rng.integers(len(self._versus)))]

    def report(self, worker: int, state: str, result: dict[str, Any]) -> None:
        if state not in self._versus:
            self._other.report(worker, state, result)

    def state_dict(self) -> dict[str, Any]:
        return {"rng": self._rng.bit_generator.state, "other": self._other.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._rng.bit_generator.state = state["rng"]
        self._other.load_state_dict(state["other"])
