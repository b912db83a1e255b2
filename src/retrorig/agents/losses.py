"""Targets and losses, as pure functions on tensors."""

import torch
from torch.nn import functional


def q_targets(
    reward: torch.Tensor, discount: torch.Tensor, chooser: torch.Tensor, valuer: torch.Tensor
) -> torch.Tensor:
    """The next action is `chooser`'s best, at `valuer`'s value; both are (batch, actions).

    Double Q-learning chooses with the online network, plain Q-learning with the target network.
    """
    return reward + discount * taken(valuer, chooser.argmax(-1))


def taken(values: torch.Tensor, actions: torch.Tensor) -> torch.Tensor:
    return values.gather(-1, actions.unsqueeze(-1)).squeeze(-1)


def td_loss(predicted: torch.Tensor, targets: torch.Tensor, delta: float) -> torch.Tensor:
    return functional.huber_loss(predicted, targets, delta=delta)
