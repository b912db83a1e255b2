"""Learning a value as a histogram: HL-Gauss (Farebrother et al. 2024)."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from retrorig.agents.losses import unsquash
from retrorig.config.learner import MOST_BINNED_VALUE, LearnerConfig
from retrorig.records import Experience

_BLUR = 0.75  # The deviation of a target's Gaussian, in bins.
_SPARE_BINS = 2  # At each end, so that no target's Gaussian is cut off.


class Bins(nn.Module):
    """The bins are evenly spaced in asinh(value): narrow near 0, and wide where values are large.

    So one set of bins suits a game of rare points and one that pays on every step.
    """

    def __init__(self, count: int) -> None:
        super().__init__()
        width = 2 * math.asinh(MOST_BINNED_VALUE) / (count - 2 * _SPARE_BINS)
        self.blur = _BLUR * width
        self.edges = nn.Buffer(width * (torch.arange(count + 1) - count / 2), persistent=False)
        self.centres = nn.Buffer(self.edges[1:] - width / 2, persistent=False)
        # Blurring raises the mean of a sinh by this factor. Left in, it would add to the discount.
        swelling = math.exp((_BLUR**2 / 2 + 1 / 24) * width**2)
        self.values = nn.Buffer(self.centres.sinh() / swelling, persistent=False)

    def forward(self, logits: Tensor) -> Tensor:
        """Return the mean of each histogram."""
        return logits.softmax(-1) @ self.values

    def histogram(self, value: Tensor) -> Tensor:
        """Return a histogram, (..., bins), whose mean is the value."""
        at = value.clamp(-MOST_BINNED_VALUE, MOST_BINNED_VALUE).asinh().unsqueeze(-1)
        below = torch.special.ndtr((self.edges - at) / self.blur)
        return below.diff() / (below[..., -1:] - below[..., :1])

    def cross_entropy(self, logits: Tensor, targets: Tensor) -> Tensor:
        return -(self.histogram(targets) * logits.log_softmax(-1)).sum(-1)


class BinWatch:
    """The watch sums each worker's discounted rewards, to notice a value beyond the bins."""

    def __init__(self, config: LearnerConfig, workers: int) -> None:
        top = torch.tensor(MOST_BINNED_VALUE)
        self.limit = int(unsquash(top) if config.squash_values else top)
        self._gamma = config.gamma
        self._sums = np.zeros(workers)

    def overflows(self, experience: Experience) -> bool:
        step = experience.step
        sums = self._gamma * self._sums[experience.workers] + step.reward
        self._sums[experience.workers] = sums * ~(step.terminated | step.truncated)
        return bool(np.abs(sums).max().round() > self.limit)
