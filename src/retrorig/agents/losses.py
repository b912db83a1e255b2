"""Targets and losses, as pure functions. Values are (..., heads, actions)."""

import torch
from torch import Tensor
from torch.nn import functional

_SQUASH_SLOPE = 1e-3
SIDE_GAIN = 0.1  # Adam's steps suit layers that begin at random, and not one that begins at zero.


def squash(value: Tensor) -> Tensor:
    """Return Pohlen et al.'s h: about half the value near 0, and its square root far from 0."""
    return value.sign() * ((value.abs() + 1).sqrt() - 1) + _SQUASH_SLOPE * value


def unsquash(value: Tensor) -> Tensor:
    # The root of a quadratic, in the form that does not cancel in float32.
    shifted = value.abs() + 1 + _SQUASH_SLOPE
    root = 2 * shifted / (1 + (1 + 4 * _SQUASH_SLOPE * shifted).sqrt())
    return value.sign() * (root**2 - 1)


def taken(values: Tensor, actions: Tensor) -> Tensor:
    """Return the values, (..., heads), of an action for each head or of one for all."""
    if actions.ndim < values.ndim - 1:
        actions = actions.unsqueeze(-1).expand(values.shape[:-1])
    return values.gather(-1, actions.unsqueeze(-1)).squeeze(-1)


def spread(values: Tensor) -> Tensor:
    """Return the population standard deviation over heads, (..., actions)."""
    return values.std(-2, correction=0)


def immediate_bonus(values: Tensor, actions: Tensor) -> Tensor:
    """Return how much the heads disagree about the action taken, (..., 1)."""
    return spread(values).gather(-1, actions.unsqueeze(-1))


def next_bonus(next_values: Tensor) -> Tensor:
    """Return how much the heads disagree about each one's best next action, (..., heads)."""
    return spread(next_values).gather(-1, next_values.argmax(-1))


def action_gap(values: Tensor, actions: Tensor) -> Tensor:
    """Return how far the action taken is below the best, (..., heads)."""
    return values.amax(-1) - taken(values, actions)


def q_targets(
    reward: Tensor, discount: Tensor, chooser: Tensor, valuer: Tensor, bonus: Tensor | float = 0
) -> Tensor:
    """Return targets, (..., heads), from `chooser`'s best action at `valuer`'s value and `bonus`.

    Double Q-learning chooses with the online network, plain Q-learning with the target network.
    """
    return reward + discount * (taken(valuer, chooser.argmax(-1)) + bonus)


def backward_targets(
    reward: Tensor, discount: Tensor, actions: Tensor, table: Tensor, beta: float, bonus: Tensor
) -> Tensor:
    """Return an episode's targets, (time, heads). `table[t]` has the next state's target values.

    Each target is diffused into the table of the step before it, so a reward travels all the way.
    """
    following = actions.roll(-1)
    played = taken(table, following)
    others = table.scatter(-1, following.view(-1, 1, 1).expand(*played.shape, 1), -torch.inf)
    # Where the best action was played, its own target already holds the bonuses that follow.
    extra = bonus * (table.argmax(-1) != following[:, None])
    targets = [reward[-1] + discount[-1] * (table[-1].amax(-1) + bonus[-1])]
    rows = zip(reward, discount, (1 - beta) * played, others.amax(-1), extra, strict=True)
    for paid, kept, stale, best_other, added in list(rows)[-2::-1]:
        targets.append(
            paid + kept * (torch.maximum(beta * targets[-1] + stale, best_other) + added)
        )
    return torch.stack(targets[::-1])


def masked_mean(losses: Tensor, weight: Tensor, mask: Tensor) -> Tensor:
    """Return the sum over heads of each one's weighted losses, averaged over its mask."""
    losses = losses * weight * mask
    return (losses.flatten(0, -2).sum(0) / mask.flatten(0, -2).sum(0).clamp(min=1)).sum()


def margin_loss(values: Tensor, actions: Tensor, margin: float) -> Tensor:
    """Return how far the action taken is from leading every other by the margin, (..., heads)."""
    others = 1 - functional.one_hot(actions, values.shape[-1]).unsqueeze(-2)
    return (values + margin * others).amax(-1) - taken(values, actions)


def side_loss(hidden: Tensor, labels: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """Return half the squared error of predicting a fight's features from a hidden layer.

    Rewards alone are slow to teach a network which pixels of a busy stage are the fighters.
    """
    predicted = SIDE_GAIN * functional.linear(hidden, weight, bias)
    return (predicted - labels.flatten(0, -2)).square().sum(1).mean() / 2


def sequence_priority(errors: Tensor, valid: Tensor) -> Tensor:
    """Return each sequence's priority from its errors, (time, batch): mostly the largest."""
    errors = errors * valid
    return 0.9 * errors.amax(0) + 0.1 * errors.sum(0) / valid.sum(0)
