"""DQN's update: sampling a batch, descending its loss, and the networks that follow."""

import copy
import math
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from retrorig.agents.devices import fetch, moved, moved_whole, runs_ahead, seeded
from retrorig.agents.dqn.batch import TensorBatch, unmoved_batch
from retrorig.agents.dqn.device_frames import DeviceFrames
from retrorig.agents.dqn.loss import Values, Weights, dqn_loss, evaluate, find_targets
from retrorig.agents.encoders import Scaler
from retrorig.agents.ensemble import Spread, first_spreads
from retrorig.agents.fused.adamw import FusedAdamW
from retrorig.agents.fused.choice import why_not_fused
from retrorig.agents.fused.update import FusedUpdate
from retrorig.agents.losses import sequence_priority
from retrorig.agents.networks import QNetwork
from retrorig.agents.optimizer import Optimizer
from retrorig.buffers.base import ReplayBuffer
from retrorig.buffers.demos import DemoBuffer
from retrorig.observations import Parts
from retrorig.records import Batch, Transitions, joined

_EPISODE_CHUNK_STEPS = 256
_PACE_SLACK = 0.2  # An agent that copies a demo and explores too would never reach its pace.


class QLearner:
    def __init__(self, network: QNetwork, labels: int = 0, demos: DemoBuffer | None = None) -> None:
        """Make a learner for the `network` that plays. Each observation has so many `labels`."""
        self._config = config = network.config
        self._device = network.device
        self.network = self.averaged = network
        """The average is evaluated and kept. It lacks the jitter of the latest updates."""
        if config.average_steps:
            if config.play_averaged:
                self.network = copy.deepcopy(network)
            else:
                self.averaged = copy.deepcopy(network)
            self.averaged.requires_grad_(False)
        network = self.network
        self.target = copy.deepcopy(network.learned).requires_grad_(False)
        for layer in nn.ModuleList([network, self.target, self.averaged]).modules():
            if isinstance(layer, nn.LSTM):
                layer.flatten_parameters()  # Or cuDNN would gather a copy's weights on every call.
        self._side = nn.ParameterDict()
        if labels:
            self._side["weight"] = torch.zeros(labels, config.hidden_units, device=self._device)
            self._side["bias"] = torch.zeros(labels, device=self._device)
        self.weights = Weights(network, self.target, self._side or None)
        parameters = [*network.learned.parameters(), *self._side.values()]
        self._optimizer: Optimizer | FusedAdamW
        if why_not_fused(network):
            self._optimizer = Optimizer(parameters, config)
        else:
            averages = list(self.averaged.learned.parameters()) if config.average_steps else []
            self._optimizer = FusedAdamW(parameters, averages, config)
        self._fused_updates: dict[torch.Size, FusedUpdate] = {}
        self._frames: dict[ReplayBuffer, DeviceFrames | None] = {}
        self._spreads = first_spreads(config)
        self.updates = self.syncs = 0
        self._demos = demos
        self._margin_gives_way = True
        self._episode: tuple[Transitions, Tensor] | None = None
        """The backward update still has these steps to learn, with these targets."""
        self._late_priorities: Callable[[ReplayBuffer], None] | None = None
        # Summed on the device, so that an update never waits for a GPU.
        self._sums = torch.zeros(2, device=self._device)
        self._summed = 0

    @property
    def finite(self) -> bool:
        tensors = (self._sums, *self._optimizer.parameters)
        return all(bool(tensor.isfinite().all()) for tensor in tensors)

    def calibrate(self, obs: Parts) -> None:
        """Fit the input scaling to the warm-up's observations, before the first update."""
        if self._config.pixel_scaling in ("centred", "motion"):
            for layer in nn.ModuleList([self.network, self.target, self.averaged]).modules():
                if isinstance(layer, Scaler):
                    layer.centre_on(moved(obs[layer.part], self._device))

    def update(self, batch: TensorBatch) -> Tensor:
        """Take one step down the loss. Return each step's absolute error."""
        config = self._config
        young = 10 / (self.updates + 10)  # The mean never spans more than a tenth of the run.
        share = min(1, max(young, config.train_freq / (config.average_steps or 1)))
        if isinstance(self._optimizer, FusedAdamW):
            self._optimizer.set_next_step(self.updates, share)
            loss = self._fused_update(self._optimizer, batch)(batch)
        else:
            with seeded(self.updates) if config.own_network else nullcontext():
                loss = dqn_loss(self.weights, batch, self._spreads, config)
                self._optimizer.descend(loss.total, self.updates)
            self._spreads = loss.spreads
            if config.average_steps:
                self._follow(self.averaged.learned, share)
        self.updates += 1
        self._sums += torch.stack([loss.of_values, loss.mean_value])
        self._summed += 1
        return loss.errors

    def _fused_update(self, optimizer: FusedAdamW, batch: TensorBatch) -> FusedUpdate:
        if (shape := batch.action.shape) not in self._fused_updates:
            threads = torch.get_num_threads()
            self._fused_updates[shape] = FusedUpdate(self.weights, optimizer, batch, threads)
        return self._fused_updates[shape]

    def tensors(self, batch: Batch) -> TensorBatch:
        return moved_whole(unmoved_batch(batch, self._config.ensemble), self._device)

    def learn(self, buffer: ReplayBuffer) -> None:
        """Update once, if the buffer has anything to give yet."""
        config = self._config
        if config.backward_update:
            self._learn_backwards(buffer)
            return
        shown = math.ceil(config.demo_share * config.batch_size) if self._demos else 0
        own = max(1, config.batch_size - shown)
        frames = None if shown else self._device_frames(buffer)
        if not (sampled := buffer.sample(own, frames.slots if frames else None)):
            return
        if frames:
            batch = frames.complete(unmoved_batch(sampled, config.ensemble))
        elif shown:
            batch = self._with_demos(sampled, shown, buffer.store.recent_pace())
        else:
            batch = self.tensors(sampled)
        errors = self.update(batch)
        if config.prioritized:
            errors = sequence_priority(errors, batch.valid) if config.recurrent else errors
            self._update_priorities(buffer, errors[:own])

    def _device_frames(self, buffer: ReplayBuffer) -> DeviceFrames | None:
        if runs_ahead(self._device) and buffer not in self._frames:
            self._frames[buffer] = DeviceFrames.if_they_fit(buffer.store, self._device)
        return self._frames.get(buffer)

    def learn_from_demos(self) -> None:
        """Update once on the demos alone."""
        self.update(self._with_demos(None, self._config.batch_size, -np.inf))

    def _with_demos(self, own: Batch | None, count: int, pace: float) -> TensorBatch:
        """Return a batch that ends with demo steps. `pace` is the agent's own mean reward.

        A demo is copied whole until the agent catches up with it, and then not at all. Values
        cannot judge that, as the margin holds them down. Of a lost match, a step is copied only
        if it led to more than the agent expects.
        """
        assert self._demos
        shown = self._demos.buffer.sample(count)
        assert shown
        paces = self._demos.paces[shown.item]
        caught_up = paces - _PACE_SLACK * np.abs(paces) <= pace
        recorded = np.where(caught_up, -np.inf, np.inf).astype(np.float32)
        recorded = np.where(np.isinf(paces), self._demos.values[shown.item], recorded)
        if not self._margin_gives_way:
            recorded[...] = np.inf
        batch = self.tensors(joined(own, shown) if own else shown)
        return replace(batch, demo_values=moved(recorded, self._device))

    def _update_priorities(self, buffer: ReplayBuffer, errors: Tensor) -> None:
        """Set the batch's priorities: on a GPU one update late, so as not to wait for them."""
        self._put_late_priorities(buffer)
        slots = buffer.last_sampled
        fetched = fetch(errors)
        self._late_priorities = lambda buffer: buffer.update_priorities(slots, fetched())
        if not runs_ahead(self._device):
            self._put_late_priorities(buffer)

    def _put_late_priorities(self, buffer: ReplayBuffer) -> None:
        if self._late_priorities:
            self._late_priorities(buffer)
        self._late_priorities = None

    def _learn_backwards(self, buffer: ReplayBuffer) -> None:
        if self._episode is None and (episode := buffer.sample(1)):
            assert isinstance(episode, Transitions)
            self._episode = replace(episode, next_obs={}), self._episode_targets(episode)
        if self._episode:
            steps, targets = self._episode
            rest = max(0, len(targets) - self._config.batch_size)
            self._episode = (steps[:rest], targets[:rest]) if rest else None
            self.update(replace(self.tensors(steps[rest:]), targets=targets[rest:]))

    @torch.no_grad()
    def _episode_targets(self, episode: Transitions) -> Tensor:
        starts = range(0, len(episode.action), _EPISODE_CHUNK_STEPS)
        chunks = (self.tensors(episode[at : at + _EPISODE_CHUNK_STEPS]) for at in starts)
        with seeded(self.updates) if self._config.own_network else nullcontext():
            found = [evaluate(self.weights, chunk.seen, self._config)[1] for chunk in chunks]
        table = torch.cat([values.next_target for values in found])
        whole = Values(torch.cat([values.now for values in found]), table, table)
        steps = self.tensors(replace(episode, obs={}, next_obs={}))
        targets, self._spreads = find_targets(whole, steps, self._spreads, self._config)
        return targets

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
        """Return means over the updates since the last call."""
        if not self._summed:
            return {}
        loss, value = (self._sums / self._summed).tolist()
        self._sums.zero_()
        self._summed = 0
        return {"loss": loss, "q": value}

    def state_dict(self) -> dict[str, Any]:
        """Return all but the averaged weights, which a checkpoint holds as its policy."""
        return {
            "network": self.network.state_dict(),
            "target": self.target.state_dict(),
            "side": self._side.state_dict(),
            "optimizer": self._optimizer.state_dict(),
            "updates": self.updates,
            "syncs": self.syncs,
            "bonuses": {kind: list(map(float, spread)) for kind, spread in self._spreads.items()},
            "margin_gives_way": self._margin_gives_way,
        }

    def under_way(self, buffer: ReplayBuffer) -> dict[str, Any] | None:
        """Return what else an exact resume needs. The buffer is up to date afterwards."""
        self._put_late_priorities(buffer)
        if self._episode is None:
            return None
        return {"steps": vars(self._episode[0]), "targets": self._episode[1]}

    def load_state_dict(self, state: dict[str, Any], under_way: dict | None = None) -> None:
        if under_way:
            self._episode = Transitions(**under_way["steps"]), under_way["targets"].to(self._device)
        self._frames.clear()  # The buffer is loaded too.
        self.network.load_state_dict(state["network"])
        self.target.load_state_dict(state["target"])
        self._side.load_state_dict(state["side"])
        self._optimizer.load_state_dict(state["optimizer"])
        sums = state["bonuses"]
        self._spreads = {kind: Spread(*torch.tensor(sums[kind])) for kind in self._spreads}
        self.updates = state["updates"]
        self.syncs = state["syncs"]
        self._margin_gives_way = state["margin_gives_way"]
