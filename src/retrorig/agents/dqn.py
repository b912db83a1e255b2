"""DQN's update. Recurrence, heads, bonuses, priorities and the backward update are options."""

import copy
import math
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import huber_loss

from retrorig.agents import losses
from retrorig.agents.devices import fetch, moved, runs_ahead, seeded, to_device
from retrorig.agents.encoders import Scaler
from retrorig.agents.ensemble import Bonuses, bootstrap_masks
from retrorig.agents.networks import InputTensors, QNetwork
from retrorig.agents.optimizer import Optimizer
from retrorig.agents.side_loss import SideLoss
from retrorig.buffers.base import ReplayBuffer
from retrorig.observations import LABELS, Parts
from retrorig.records import Batch, Sequences, Transitions, joined

_EPISODE_CHUNK_STEPS = 256


@dataclass(frozen=True)
class Values:
    """Of a batch's states, and of those that its targets bootstrap from."""

    now: Tensor
    next_chooser: Tensor
    next_target: Tensor
    outputs: Tensor | None = None
    """The learned function's, from which `now` comes."""


class QLearner:
    def __init__(self, network: QNetwork, labels: int = 0) -> None:
        """`labels` is how many come with each observation, for the side loss."""
        self.network, self._config, self._device = network, network.config, network.device
        self.target = copy.deepcopy(network.learned).requires_grad_(False)
        self.averaged = network
        """What is evaluated and kept. Averaging takes out the jitter of the latest updates."""
        if self._config.average_steps:
            self.averaged = copy.deepcopy(network).requires_grad_(False)
        for layer in nn.ModuleList([self.target, self.averaged]).modules():
            if isinstance(layer, nn.LSTM):
                layer.flatten_parameters()  # Or cuDNN would gather a copy's weights on every call.
        self.updates = self.syncs = 0
        self._side = None
        if labels:
            self._side = SideLoss(self._config.hidden_units, labels).to(self._device)
        side = self._side.parameters() if self._side else ()
        self._optimizer = Optimizer([*network.learned.parameters(), *side], self._config)
        self._bonuses = Bonuses(self._config)
        self._episode: tuple[Transitions, Tensor] | None = None
        """For the backward update: the steps that are still to be learned, and their targets."""
        self.demos: ReplayBuffer | None = None
        self._late_priorities: Callable[[ReplayBuffer], None] | None = None
        # Summed on the device, so that an update never waits for a GPU.
        self._sums, self._summed = torch.zeros(2, device=self._device), 0

    @property
    def finite(self) -> bool:
        tensors = (self._sums, *self._optimizer.parameters)
        return all(bool(tensor.isfinite().all()) for tensor in tensors)

    def calibrate(self, obs: Parts) -> None:
        """Fit the input scaling to the warm-up's observations, before the first update."""
        if self._config.pixel_scaling in ("centred", "motion"):
            for layer in nn.ModuleList([self.network, self.target, self.averaged]).modules():
                if isinstance(layer, Scaler):
                    layer.centre_on(self._tensor(obs[layer.part]))

    def learn(self, buffer: ReplayBuffer) -> None:
        """One update, if the buffer has anything to give yet."""
        with seeded(self.updates) if self._config.own_network else nullcontext():
            self._learn(buffer)

    def _learn(self, buffer: ReplayBuffer) -> None:
        config = self._config
        if config.backward_update:
            self._learn_backwards(buffer)
            return
        shown = math.ceil(config.demo_share * config.batch_size) if self.demos else 0
        own = max(1, config.batch_size - shown)
        if batch := buffer.sample(own):
            batch = joined(batch, self.demos.sample(shown)) if self.demos else batch
            errors = self.update(batch, shown)
            if config.prioritized:
                if isinstance(batch, Sequences):
                    errors = losses.sequence_priority(errors, self._tensor(batch.valid))
                self._update_priorities(buffer, errors[:own])

    def learn_from_demos(self) -> None:
        """One update on those alone."""
        batch = self.demos and self.demos.sample(self._config.batch_size)
        assert batch
        with seeded(self.updates) if self._config.own_network else nullcontext():
            self.update(batch, shown=self._config.batch_size)

    def _update_priorities(self, buffer: ReplayBuffer, errors: Tensor) -> None:
        """Errors on a GPU are put in one update late, by when they have arrived by themselves."""
        self._put_late_priorities(buffer)
        slots, fetched = buffer.last_sampled, fetch(errors)
        self._late_priorities = lambda buffer: buffer.update_priorities(slots, fetched())
        if not runs_ahead(self._device):
            self._put_late_priorities(buffer)

    def _put_late_priorities(self, buffer: ReplayBuffer) -> None:
        if self._late_priorities:
            self._late_priorities(buffer)
        self._late_priorities = None

    def update(self, batch: Batch, shown: int = 0) -> Tensor:
        """The absolute errors, averaged over heads. The last `shown` entries are from demos."""
        with self._watched():
            values = self._unrolled(batch) if isinstance(batch, Sequences) else self._paired(batch)  # type: ignore[arg-type]
            errors = self._backward(
                batch, values.now, values.outputs, self.targets(batch, values), shown
            )
        self._descend()
        return errors

    def _watched(self) -> AbstractContextManager:
        return self._side.watching(self.network.learned) if self._side else nullcontext()

    @torch.no_grad()
    def targets(self, batch: Batch, values: Values) -> Tensor:
        config = self._config
        now, table = (
            losses.unsquash(v) if config.squash_values else v
            for v in (values.now, values.next_target)
        )
        action, valid = self._tensor(batch.action), self._tensor(batch.valid)
        immediate, later = self._bonuses(now, action, table, valid)
        reward = self._tensor(batch.reward)[..., None] + immediate
        discount = self._tensor(batch.discount)[..., None]
        if config.backward_update:
            later = later + torch.zeros_like(table[..., 0])
            found = losses.backward_targets(
                reward, discount, action, table, config.backward_beta, later
            )
        else:
            found = losses.q_targets(reward, discount, values.next_chooser, table, later)
        if config.advantage_learning:
            found = found - config.advantage_learning * losses.action_gap(now, action)
        return losses.squash(found) if config.squash_values else found

    def _paired(self, batch: Transitions) -> Values:
        network = self.network
        with torch.no_grad():
            next_obs = to_device(batch.next_obs, self._device)
            prior = network.prior_values(next_obs)
            target = self.target(next_obs) + prior
            chooser = network.learned(next_obs) + prior if self._config.double_q else target
        now, outputs = self._now(batch)
        return Values(now, chooser, target, outputs)

    def _now(self, batch: Transitions) -> tuple[Tensor, Tensor]:
        learned, obs = self.network.learned, to_device(batch.obs, self._device)
        outputs = learned.outputs(obs)
        return learned.heads.values(outputs) + self.network.prior_values(obs), outputs

    def _unrolled(self, batch: Sequences) -> Values:
        functions, inputs = (
            (self.network.learned, self.target),
            InputTensors.of(batch.inputs, self._device),
        )
        states = [self._tensor(batch.hidden)] * 2
        with torch.no_grad():
            if batch.burn_in_steps.any():
                before = InputTensors.of(batch.burn_in, self._device)
                lengths = torch.from_numpy(batch.burn_in_steps)
                states = [function.burn_in(before, states[0], lengths) for function in functions]
            prior = self.network.prior_values(inputs)
        outputs = self.network.learned.unroll_outputs(inputs, states[0])[0]
        online = self.network.learned.heads.values(outputs) + prior
        target = self.target.unroll(inputs, states[1])[0] + prior
        later = (
            self._tensor(batch.next_time),
            torch.arange(len(batch.hidden), device=self._device),
        )
        chooser = online.detach() if self._config.double_q else target
        steps = len(batch.action)
        return Values(online[:steps], chooser[later], target[later], outputs[:steps])

    def _learn_backwards(self, buffer: ReplayBuffer) -> None:
        if self._episode is None and (episode := buffer.sample(1)):
            assert isinstance(episode, Transitions)
            self._episode = replace(episode, next_obs={}), self._episode_targets(episode)
        if self._episode:
            steps, targets = self._episode
            rest = max(0, len(targets) - self._config.batch_size)
            self._episode = (steps[:rest], targets[:rest]) if rest else None
            batch = steps[rest:]
            with self._watched():
                self._backward(batch, *self._now(batch), targets[rest:])
            self._descend()

    def _episode_targets(self, episode: Transitions) -> Tensor:
        with torch.no_grad():
            starts = range(0, len(episode.action), _EPISODE_CHUNK_STEPS)
            chunks = [self._paired(episode[at : at + _EPISODE_CHUNK_STEPS]) for at in starts]
        now, table = torch.cat([c.now for c in chunks]), torch.cat([c.next_target for c in chunks])
        return self.targets(episode, Values(now, table, table))

    def _backward(
        self, batch: Batch, values: Tensor, outputs: Tensor | None, targets: Tensor, shown: int = 0
    ) -> Tensor:
        config, valid = self._config, batch.valid[..., None]
        if config.ensemble.mask_probability < 1:
            valid = valid & bootstrap_masks(
                batch.item, config.ensemble.heads, config.ensemble.mask_probability
            )
        action, mask = self._tensor(batch.action), self._tensor(valid)
        predicted = losses.taken(values, action)
        if bins := self.network.learned.heads.bins:
            assert outputs is not None
            logits = outputs.take_along_dim(action[..., None, None, None], -2).squeeze(-2)
            each = bins.cross_entropy(logits, targets)
        else:
            each = huber_loss(predicted, targets, reduction="none", delta=config.huber_delta)
        loss = losses.masked_mean(each, self._tensor(batch.weight)[..., None], mask)
        if shown:
            action, kept = action[..., -shown:], mask[..., -shown:, :]
            short = losses.margin_loss(values[..., -shown:, :, :], action, config.demo_margin)
            loss = loss + (short * kept).sum() / mask[..., 0].sum().clamp(min=1)
        self._optimizer.find_gradients(loss + self._side_loss(batch) if self._side else loss)
        predicted, mask = predicted.detach(), mask.expand_as(predicted)
        value = (predicted * mask).sum() / mask.sum().clamp(min=1)
        self._sums += torch.stack([loss.detach() / config.ensemble.heads, value])
        return (targets - predicted).abs().mean(-1)

    def _side_loss(self, batch: Batch) -> Tensor:
        assert self._side
        obs = batch.inputs.obs if isinstance(batch, Sequences) else batch.obs  # type: ignore[attr-defined]
        return self._config.side_loss * self._side(self._tensor(obs[LABELS]))

    def _descend(self) -> None:
        config = self._config
        self._optimizer.step(self.updates)
        self.updates += 1
        if config.average_steps:
            young = 10 / (self.updates + 9)  # The mean never spans more than a tenth of the run.
            share = min(1, max(young, config.train_freq / config.average_steps))
            self._follow(self.averaged.learned, share)
        self._summed += 1

    def _tensor(self, array: np.ndarray) -> Tensor:
        return moved(array, self._device)

    @torch.no_grad()
    def _follow(self, follower: nn.Module, share: float) -> None:
        learned = self.network.learned
        for own, online in zip(follower.parameters(), learned.parameters(), strict=True):
            own.lerp_(online, share)
        if self._config.own_network:  # Such as a batch norm's statistics.
            for kept, latest in zip(follower.buffers(), learned.buffers(), strict=True):
                kept.copy_(latest)

    def sync_target(self) -> None:
        self._follow(self.target, self._config.tau)
        self.syncs += 1

    def take_statistics(self) -> dict[str, float]:
        """Means over the updates since the last call."""
        if not self._summed:
            return {}
        loss, value = (self._sums / self._summed).tolist()
        self._sums.zero_()
        self._summed = 0
        return {"loss": loss, "q": value}

    def state_dict(self) -> dict[str, Any]:
        return {
            "network": self.network.state_dict(),
            "target": self.target.state_dict(),
            "averaged": None if self.averaged is self.network else self.averaged.state_dict(),
            "optimizer": self._optimizer.state_dict(),
            **({"side": self._side.state_dict()} if self._side else {}),
            "updates": self.updates,
            "syncs": self.syncs,
            "bonuses": self._bonuses.state_dict(),
        }

    def under_way(self, buffer: ReplayBuffer) -> dict[str, Any] | None:
        """What else an exact resume needs. The buffer is up to date afterwards."""
        self._put_late_priorities(buffer)
        if self._episode is None:
            return None
        return {"steps": vars(self._episode[0]), "targets": self._episode[1]}

    def load_state_dict(self, state: dict[str, Any], under_way: dict | None = None) -> None:
        if under_way:
            self._episode = Transitions(**under_way["steps"]), under_way["targets"].to(self._device)
        self.averaged.load_state_dict(state.get("averaged") or state["network"])
        self.network.load_state_dict(state["network"])
        self.target.load_state_dict(state["target"])
        if self._side:
            self._side.load_state_dict(state["side"])
        self._optimizer.load_state_dict(state["optimizer"])
        self._bonuses.load_state_dict(state["bonuses"])
        self.updates, self.syncs = state["updates"], state["syncs"]
