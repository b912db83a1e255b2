"""What is particular to several heads: ways to act, bootstrap masks and uncertainty bonuses."""

from typing import Any

import numpy as np
import torch

from retrorig.agents.losses import immediate_bonus, next_bonus
from retrorig.config.learner import LearnerConfig

_OPTIMISM = 0.1
_LEAST_SPREAD = 1e-8


def scores(values: np.ndarray, acting: str) -> np.ndarray:
    """From (batch, heads, actions) to (batch, actions), of which the first highest is played."""
    if acting == "vote":
        return (values.argmax(-1)[..., None] == np.arange(values.shape[-1])).sum(1)
    mean, spread = values.mean(1), values.std(1)
    hope = mean + _OPTIMISM * spread
    if acting == "ucb":
        return hope
    regret = hope.max(-1, keepdims=True) - (mean - _OPTIMISM * spread)
    return -(regret**2) / (np.log1p(spread**2) + 1e-5)


def bootstrap_masks(items: np.ndarray, heads: int, probability: float) -> np.ndarray:
    """(..., heads). A hash of the item's number, so that it lasts for good and is never stored."""
    bits = (items[..., None] * heads + np.arange(1, heads + 1)).astype(np.uint64)
    for factor in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        bits *= np.uint64(factor)
        bits ^= bits >> np.uint64(31)
    return (bits >> np.uint64(11)) < probability * 2**53


class RunningSpread:
    """The standard deviation of everything seen. It stays on the device, so no update waits."""

    def __init__(self) -> None:
        self.count, self.mean, self.squares = (torch.tensor(0.0) for _ in range(3))

    def divide(self, values: torch.Tensor, counted: torch.Tensor) -> torch.Tensor:
        mask = counted[..., None].expand_as(values)
        gaps = (values - self.mean) * mask
        self.count = self.count + mask.sum()
        self.mean = self.mean + gaps.sum() / self.count.clamp(min=1)
        self.squares = self.squares + (gaps * (values - self.mean)).sum()
        spread = (self.squares / self.count).sqrt()
        return values / torch.where(spread > _LEAST_SPREAD, spread, 1)


class Bonuses:
    def __init__(self, config: LearnerConfig) -> None:
        self._weights = {
            "immediate": config.ensemble.immediate_bonus,
            "next": config.ensemble.next_bonus,
        }
        which = config.ensemble.normalise_bonuses
        if which == "auto":
            which = "both" if config.backward_update else "next"
        self._spreads = {kind: RunningSpread() for kind in self._weights if which in (kind, "both")}

    def __call__(
        self,
        values: torch.Tensor,
        actions: torch.Tensor,
        next_target_values: torch.Tensor,
        valid: torch.Tensor,
    ) -> tuple[Any, Any]:
        """What is added to the reward, and to the next value; each is 0 if it is switched off."""
        now, later = self._weights.values()
        return (
            now and now * self._scaled("immediate", immediate_bonus(values, actions), valid),
            later and later * self._scaled("next", next_bonus(next_target_values), valid),
        )

    def _scaled(self, kind: str, bonus: torch.Tensor, valid: torch.Tensor) -> torch.Tensor:
        return self._spreads[kind].divide(bonus, valid) if kind in self._spreads else bonus

    def state_dict(self) -> dict[str, Any]:
        sums = {kind: vars(spread).items() for kind, spread in self._spreads.items()}
        return {kind: {name: float(value) for name, value in own} for kind, own in sums.items()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for kind, spread in self._spreads.items():
            vars(spread).update({name: torch.tensor(float(v)) for name, v in state[kind].items()})
