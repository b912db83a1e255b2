"""What is particular to several heads: ways to act, bootstrap masks and uncertainty bonuses."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from retrorig.agents.losses import immediate_bonus, next_bonus
from retrorig.config.learner import LearnerConfig

_OPTIMISM = 0.1
_LEAST_SPREAD = 1e-8


def scores(values: np.ndarray, acting: str) -> np.ndarray:
    """Return (batch, actions) of (batch, heads, actions). The first highest score is played."""
    if acting == "vote":
        return (values.argmax(-1)[..., None] == np.arange(values.shape[-1])).sum(1)
    mean = values.mean(1)
    spread = values.std(1)
    hope = mean + _OPTIMISM * spread
    if acting == "ucb":
        return hope
    regret = hope.max(-1, keepdims=True) - (mean - _OPTIMISM * spread)
    return -(regret**2) / (np.log1p(spread**2) + 1e-5)


def bootstrap_masks(items: np.ndarray, heads: int, probability: float) -> np.ndarray:
    """Return masks, (..., heads), hashed from the items' numbers so that none need be stored."""
    bits = (items[..., None] * heads + np.arange(1, heads + 1)).astype(np.uint64)
    for factor in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        bits *= np.uint64(factor)
        bits ^= bits >> np.uint64(31)
    return (bits >> np.uint64(11)) < probability * 2**53


class Spread(NamedTuple):
    """These sums give the standard deviation of all values seen, without leaving the device."""

    seen: Tensor
    mean: Tensor
    squares: Tensor

    def including(self, values: Tensor, counted: Tensor) -> "Spread":
        mask = counted[..., None].expand_as(values)
        gaps = (values - self.mean) * mask
        seen = self.seen + mask.sum()
        mean = self.mean + gaps.sum() / seen.clamp(min=1)
        return Spread(seen, mean, self.squares + (gaps * (values - mean)).sum())

    def divide(self, values: Tensor) -> Tensor:
        deviation = (self.squares / self.seen).sqrt()
        return values / torch.where(deviation > _LEAST_SPREAD, deviation, 1)


Spreads = dict[str, Spread]
"""There is one for each kind of bonus that is normalised."""


def first_spreads(config: LearnerConfig) -> Spreads:
    which = config.ensemble.normalise_bonuses
    if which == "auto":
        which = "both" if config.backward_update else "next"
    kinds = (kind for kind in ("immediate", "next") if which in (kind, "both"))
    return {kind: Spread(*torch.zeros(3)) for kind in kinds}


def bonuses(
    values: Tensor,
    actions: Tensor,
    next_values: Tensor,
    valid: Tensor,
    spreads: Spreads,
    config: LearnerConfig,
) -> tuple[Tensor | float, Tensor | float, Spreads]:
    """Return what is added to the reward, what to the next value, and the spreads afterwards."""
    after = dict(spreads)

    def scaled(kind: str, bonus: Tensor) -> Tensor:
        if kind not in spreads:
            return bonus
        after[kind] = spreads[kind].including(bonus, valid)
        return after[kind].divide(bonus)

    now = config.ensemble.immediate_bonus
    later = config.ensemble.next_bonus
    return (
        now and now * scaled("immediate", immediate_bonus(values, actions)),
        later and later * scaled("next", next_bonus(next_values)),
        after,
    )
