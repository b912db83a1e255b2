"""A side loss: predicting a fight's features from the picture.

Rewards alone are slow to teach a network which pixels of a busy stage are the fighters.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from retrorig.agents.networks import QFunction

_GAIN = 0.1  # Adam's steps suit layers that begin at random. They would be too large for this one.


class SideLoss(nn.Module):
    """It belongs to the learner, so an agent plays, and is stored, without it."""

    def __init__(self, width: int, labels: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(labels, width))
        self.bias = nn.Parameter(torch.zeros(labels))

    @contextmanager
    def watching(self, function: QFunction) -> Iterator[None]:
        """Predict from the first hidden layer, in the pass that is learned from."""

        def predict(_: nn.Module, inputs: tuple[Tensor]) -> None:
            if inputs[0].requires_grad:
                self._predicted = _GAIN * nn.functional.linear(inputs[0], self.weight, self.bias)

        with function.deeper.register_forward_pre_hook(predict):
            yield
        del self._predicted

    def forward(self, labels: Tensor) -> Tensor:
        """Half the squared error, summed over the labels and averaged over the observations."""
        return (self._predicted - labels.flatten(0, -2)).square().sum(1).mean() / 2
