"""DQN's loss, as a pure function of weights and a batch. Values are (..., heads, actions)."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import huber_loss

from retrorig.agents import losses
from retrorig.agents.dqn.batch import PairTensors, SequenceTensors, TensorBatch
from retrorig.agents.ensemble import Spreads, bonuses
from retrorig.agents.networks import Pass, QFunction, QNetwork
from retrorig.config.learner import LearnerConfig
from retrorig.observations import LABELS


@dataclass(frozen=True)
class Weights:
    online: QNetwork
    target: QFunction
    side: nn.ParameterDict | None = None
    """This `weight` and `bias` predict the labels. An agent plays, and is shared, without them."""


@dataclass(frozen=True)
class Values:
    """These are the values of a batch's states, and of those that its targets bootstrap from."""

    now: Tensor
    next_chooser: Tensor
    next_target: Tensor


@dataclass(frozen=True)
class Loss:
    total: Tensor
    """This is what is minimised. No other field has a gradient."""
    of_values: Tensor
    """This is a head's share of the total, without the side loss."""
    mean_value: Tensor
    errors: Tensor
    """Each step's absolute error is averaged over the heads."""
    spreads: Spreads
    """The running statistics have taken this batch in."""


def dqn_loss(weights: Weights, batch: TensorBatch, spreads: Spreads, config: LearnerConfig) -> Loss:
    """Return the loss of any variant of DQN. It changes none of its arguments."""
    if batch.targets is None:
        learned, values = evaluate(weights, batch.seen, config)
        now = values.now
        targets, spreads = find_targets(values, batch, spreads, config)
    else:
        learned, now = _online(weights.online, batch.seen)
        targets = batch.targets
    predicted = losses.taken(now, batch.action)
    if bins := weights.online.learned.heads.bins:
        logits = learned.outputs.take_along_dim(batch.action[..., None, None, None], -2)
        each = bins.cross_entropy(logits.squeeze(-2), targets)
    else:
        each = huber_loss(predicted, targets, reduction="none", delta=config.huber_delta)
    total = of_values = losses.masked_mean(each, batch.weight[..., None], batch.mask)
    if batch.demo_values is not None:
        total = of_values = of_values + _demo_loss(now, batch, batch.demo_values, config)
    if weights.side is not None:
        side = losses.side_loss(learned.first_hidden, batch.seen.obs[LABELS], **weights.side)
        total = total + config.side_loss * side
    predicted = predicted.detach()
    mask = batch.mask.expand_as(predicted)
    return Loss(
        total,
        of_values=of_values.detach() / config.ensemble.heads,
        mean_value=(predicted * mask).sum() / mask.sum().clamp(min=1),
        errors=(targets - predicted).abs().mean(-1),
        spreads=spreads,
    )


def evaluate(
    weights: Weights, seen: PairTensors | SequenceTensors, config: LearnerConfig
) -> tuple[Pass, Values]:
    """Run the networks. Return the pass that is learned from, and the values."""
    if isinstance(seen, SequenceTensors):
        return _unrolled(weights, seen, config)
    online = weights.online
    with torch.no_grad():
        prior = online.prior_values(seen.next_obs)
        target = weights.target(seen.next_obs) + prior
        chooser = online.learned(seen.next_obs) + prior if config.double_q else target
    learned, now = _online(online, seen)
    return learned, Values(now, chooser, target)


def _online(online: QNetwork, seen: PairTensors | SequenceTensors) -> tuple[Pass, Tensor]:
    learned = online.learned.run(seen.obs)
    return learned, online.learned.heads.values(learned.outputs) + online.prior_values(seen.obs)


def _unrolled(
    weights: Weights, seen: SequenceTensors, config: LearnerConfig
) -> tuple[Pass, Values]:
    function = weights.online.learned
    online_state = target_state = seen.hidden
    with torch.no_grad():
        if seen.burn_in:
            online_state = function.burn_in(seen.burn_in, seen.hidden, seen.burn_in_steps)
            target_state = weights.target.burn_in(seen.burn_in, seen.hidden, seen.burn_in_steps)
        prior = weights.online.prior_values(seen.inputs)
    learned, _ = function.run_unrolled(seen.inputs, online_state)
    online = function.heads.values(learned.outputs) + prior
    target = weights.target.unroll(seen.inputs, target_state)[0] + prior
    chooser = online.detach() if config.double_q else target
    steps, sequences = seen.next_time.shape
    later = (seen.next_time, torch.arange(sequences, device=online.device))
    values = Values(online[:steps], chooser[later], target[later])
    return learned._replace(outputs=learned.outputs[:steps]), values


@torch.no_grad()
def find_targets(
    values: Values, batch: TensorBatch, spreads: Spreads, config: LearnerConfig
) -> tuple[Tensor, Spreads]:
    """Return the targets, (..., heads), and the running statistics after them."""
    now = _true(values.now, config)
    table = _true(values.next_target, config)
    immediate, later, spreads = bonuses(now, batch.action, table, batch.valid, spreads, config)
    reward = batch.reward[..., None] + immediate
    discount = batch.discount[..., None]
    if config.backward_update:
        later = later + torch.zeros_like(table[..., 0])
        beta = config.backward_beta
        targets = losses.backward_targets(reward, discount, batch.action, table, beta, later)
    else:
        targets = losses.q_targets(reward, discount, values.next_chooser, table, later)
    if config.advantage_learning:
        targets = targets - config.advantage_learning * losses.action_gap(now, batch.action)
    return (losses.squash(targets) if config.squash_values else targets), spreads


def _demo_loss(now: Tensor, batch: TensorBatch, recorded: Tensor, config: LearnerConfig) -> Tensor:
    """Return the margin loss, which gives way where the agent expects more than the demo got."""
    shown = recorded.shape[-1]
    values = now[..., -shown:, :, :]
    short = losses.margin_loss(values, batch.action[..., -shown:], config.demo_margin)
    outdone = _true(values.detach(), config).amax(-1) > recorded[..., None]
    kept = batch.mask[..., -shown:, :] & ~outdone
    return (short * kept).sum() / batch.mask[..., 0].sum().clamp(min=1)


def _true(values: Tensor, config: LearnerConfig) -> Tensor:
    return losses.unsquash(values) if config.squash_values else values
