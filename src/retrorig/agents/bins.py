"""Learning a value as a histogram: HL-Gauss (Farebrother et al. 2024)."""

import math

import torch
from torch import Tensor, nn

from retrorig.config.learner import MOST_BINNED_VALUE

_BLUR = 0.75  # The deviation of a target's Gaussian, in bins.
_SPARE_BINS = 2  # At each end, so that no target's Gaussian is cut off.


class Bins(nn.Module):
    """They are evenly spaced in asinh(value): narrow near 0, and wide where values are large.

    So one set of bins suits a game of rare points and one that pays on every step.
    """

    def __init__(self, count: int) -> None:
        super().__init__()
        self._width = width = 2 * math.asinh(MOST_BINNED_VALUE) / (count - 2 * _SPARE_BINS)
        self.edges = nn.Buffer(width * (torch.arange(count + 1) - count / 2), persistent=False)
        self.centres = nn.Buffer(self.edges[1:] - width / 2, persistent=False)
        # Blurring raises the mean of a sinh by this factor. Left in, it would add to the discount.
        swelling = math.exp((_BLUR**2 / 2 + 1 / 24) * width**2)
        self.values = nn.Buffer(self.centres.sinh() / swelling, persistent=False)

    def forward(self, logits: Tensor) -> Tensor:
        """The mean of each histogram."""
        return logits.softmax(-1) @ self.values

    def histogram(self, value: Tensor) -> Tensor:
        """(..., bins), whose mean is the value."""
        at = value.clamp(-MOST_BINNED_VALUE, MOST_BINNED_VALUE).asinh().unsqueeze(-1)
        below = torch.special.ndtr((self.edges - at) / (_BLUR * self._width))
        return below.diff() / (below[..., -1:] - below[..., :1])

    def cross_entropy(self, logits: Tensor, targets: Tensor) -> Tensor:
        return -(self.histogram(targets) * logits.log_softmax(-1)).sum(-1)
