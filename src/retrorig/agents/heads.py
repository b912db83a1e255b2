"""From the last hidden layer to each action's value."""

import re
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from retrorig.agents.bins import Bins
from retrorig.config.learner import LearnerConfig

_HEAD_UNITS = 64
_OWN_SHARE = 0.15  # Of an action's likeness to itself: what its buttons do not explain.
_BUTTON = re.compile(r"UP|DOWN|LEFT|RIGHT|[^+]+")  # ALE writes UP+LEFT+FIRE with no signs.


def action_mix(names: Sequence[str]) -> Tensor:
    """Return the matrix through which a step that moves one action's value moves its like too.

    It is the square root of their likeness, which is the cosine of their sets of buttons.
    """
    pressed = [set(_BUTTON.findall(name.upper())) or {name} for name in names]
    cosines = torch.tensor(
        [[len(a & b) / (len(a) * len(b)) ** 0.5 for b in pressed] for a in pressed]
    )
    sizes, axes = torch.linalg.eigh(
        cosines.double().lerp(torch.eye(len(names)).double(), _OWN_SHARE)
    )
    return (axes * sizes.sqrt() @ axes.T).float()


class Heads(nn.Module):
    """One head is linear. Of several, each has a hidden layer of its own, so they can differ."""

    def __init__(self, width: int, actions: int, config: LearnerConfig) -> None:
        super().__init__()
        self._count = config.ensemble.heads
        self._dueling = config.dueling
        self._shares_gradient = config.ensemble.heads > 1 and config.ensemble.normalise_gradients
        self._shape = config.ensemble.heads, actions + config.dueling, config.value_bins or 1
        self.hidden = (
            nn.Linear(width, config.ensemble.heads * _HEAD_UNITS)
            if config.ensemble.heads > 1
            else None
        )
        self.out = nn.Linear(_HEAD_UNITS if self.hidden else width, torch.Size(self._shape).numel())
        self.bins = Bins(config.value_bins) if config.value_bins else None
        self.mix = nn.Buffer(torch.eye(actions)) if config.factored_actions else None

    def forward(self, features: Tensor) -> Tensor:
        """Return (..., heads, actions, bins). Without bins, the last axis holds the value."""
        if self.hidden is None:
            out = self.out(features).unflatten(-1, self._shape)
        else:
            if self._shares_gradient and features.requires_grad:
                # The value stays exactly as it is, and only the gradient is divided.
                features = features.detach() + (features - features.detach()) / self._count
            hidden = self.hidden(features).relu().unflatten(-1, (self._count, -1))
            weight, bias = (p.unflatten(0, (self._count, -1)) for p in self.out.parameters())
            out = torch.einsum("...ku,kau->...ka", hidden, weight) + bias
            out = out.unflatten(-1, self._shape[1:])
        own = out[..., 1:, :] if self._dueling else out
        if self.mix is not None:
            own = self.mix @ own
        return out[..., :1, :] + own - own.mean(-2, keepdim=True) if self._dueling else own

    def values(self, outputs: Tensor) -> Tensor:
        return self.bins(outputs) if self.bins else outputs.squeeze(-1)
