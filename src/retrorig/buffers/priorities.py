"""Drawing slots in proportion to a priority."""

from itertools import pairwise
from typing import Any

import numpy as np

from retrorig.config.learner import LearnerConfig

# A wide tree has three levels at a million leaves, and NumPy's cost is per call, not per number.
_FAN = 128
_LEAST_ERROR = 1e-3


def leaf_count(size: int) -> int:
    """Return how many leaves a tree has for so many items."""
    return size + -size % _FAN


class SumTree:
    def __init__(self, size: int) -> None:
        self._levels: list[np.ndarray] = []
        while not self._levels or size > 1:
            size = leaf_count(size) // _FAN
            self._levels.append(np.zeros((size, _FAN)))
        self.leaves = self._levels[0].reshape(-1)

    @property
    def total(self) -> float:
        return float(self._levels[-1].sum())

    def set(self, indices: np.ndarray, values: np.ndarray | float) -> None:
        """Set some leaves. Sums are made afresh from their parts, so rounding never builds up."""
        for level in self._levels:
            level.reshape(-1)[indices] = values
            indices = indices // _FAN
            values = level[indices].sum(1)

    def fill(self, values: np.ndarray) -> None:
        self.leaves[:] = values
        for lower, upper in pairwise(self._levels):
            upper.reshape(-1)[: len(lower)] = lower.sum(1)

    def find(self, shares: np.ndarray) -> np.ndarray:
        """Return the leaves at which the running sum passes these shares of the total."""
        rows = np.arange(len(shares))
        indices = np.zeros(len(shares), int)
        for level in reversed(self._levels):
            parts = level[indices]
            sums = parts.cumsum(1)
            # Staying under the whole keeps rounding from ever reaching an empty leaf.
            wanted = np.minimum(shares, 1 - 1e-12) * sums[:, -1]
            child = (sums > wanted[:, None]).argmax(1)
            part = parts[rows, child]
            shares = np.maximum(1 - (sums[rows, child] - wanted) / part, 0)
            indices = indices * _FAN + child
        return indices


class Priorities:
    """A new item gets the highest priority so far. Until any is updated, draws are uniform."""

    def __init__(self, size: int, config: LearnerConfig, rng: np.random.Generator) -> None:
        self._tree = SumTree(size)
        self._config = config
        self._rng = rng
        self._highest = 1.0
        self.drawn = np.zeros(0, int)

    def replace(self, gone: np.ndarray, new: np.ndarray) -> None:
        values = np.repeat([0, self._highest], [len(gone), len(new)])
        self._tree.set(np.concatenate([gone, new]), values)

    def draw(self, size: int) -> tuple[np.ndarray, np.ndarray] | None:
        """Return one index from each equal share of the total, and its importance weight."""
        if not self._tree.total:
            return None
        self.drawn = self._tree.find((np.arange(size) + self._rng.random(size)) / size)
        priorities = self._tree.leaves[self.drawn]
        weights = (priorities.min() / priorities) ** self._config.importance_exponent
        return self.drawn, weights.astype(np.float32)

    def update(self, indices: np.ndarray, errors: np.ndarray) -> None:
        """Set priorities from errors. An item that has gone since it was drawn stays gone."""
        # A loss that is not finite is reported by the loop; here it must only not break the sums.
        errors = np.where(np.isfinite(errors), errors, 0).astype(float)
        priorities = (errors + _LEAST_ERROR) ** self._config.priority_exponent
        self._highest = max(self._highest, float(priorities.max()))
        self._tree.set(indices, priorities * (self._tree.leaves[indices] > 0))

    def state_dict(self) -> dict[str, Any]:
        leaves = self._tree.leaves
        return {
            "leaves": leaves if self._config.prioritized else leaves > 0,
            "highest": self._highest,
        }

    def restore(self, indices: np.ndarray, priorities: np.ndarray, highest: float) -> None:
        leaves = np.zeros_like(self._tree.leaves)
        leaves[indices] = priorities
        self._tree.fill(leaves)
        self._highest = highest
