"""The DQN learner."""

import copy
from typing import Any

import torch
from torch import nn

from retrorig.agents.devices import to_device
from retrorig.agents.losses import q_targets, taken, td_loss
from retrorig.agents.networks import PixelEncoder, QNetwork
from retrorig.config.learner import LearnerConfig
from retrorig.records import PIXELS, Batch


def _optimizer(network: nn.Module, config: LearnerConfig) -> torch.optim.Optimizer:
    shared: dict[str, Any] = {
        "lr": config.learning_rate,
        "eps": config.optimizer_epsilon,
        "weight_decay": config.weight_decay,
    }
    if config.optimizer == "adam":
        return torch.optim.AdamW(network.parameters(), fused=True, **shared)
    return torch.optim.RMSprop(network.parameters(), alpha=0.95, centered=True, **shared)


class DQN:
    def __init__(self, network: QNetwork, config: LearnerConfig) -> None:
        self.network = network
        self.target = copy.deepcopy(network).requires_grad_(False)
        self.updates = self.syncs = 0
        self._config = config
        self._parameters = list(network.parameters())
        self._device = self._parameters[0].device
        self._optimizer = _optimizer(network, config)
        # Summed on the device, so that an update never waits for a GPU.
        self._sums, self._summed = torch.zeros(2, device=self._device), 0

    def calibrate(self, batch: Batch) -> None:
        if self._config.pixel_scaling == "centred":
            pixels = to_device(batch.obs, self._device).get(PIXELS)
            for layer in (*self.network.modules(), *self.target.modules()):
                if isinstance(layer, PixelEncoder) and pixels is not None:
                    layer.centre_on(pixels)

    def update(self, batch: Batch) -> None:
        config, device = self._config, self._device
        action, reward, discount = (
            torch.from_numpy(array).to(device)
            for array in (batch.action, batch.reward, batch.discount)
        )
        with torch.no_grad():
            next_obs = to_device(batch.next_obs, device)
            valuer = self.target(next_obs)
            chooser = self.network(next_obs) if config.double_q else valuer
            targets = q_targets(reward, discount, chooser, valuer)
        predicted = taken(self.network(to_device(batch.obs, device)), action)
        loss = td_loss(predicted, targets, config.huber_delta)
        self._optimizer.zero_grad()
        loss.backward()
        if config.max_gradient_norm:
            nn.utils.clip_grad_norm_(self._parameters, config.max_gradient_norm)
        self._optimizer.step()
        self.updates += 1
        self._sums += torch.stack([loss.detach(), predicted.detach().mean()])
        self._summed += 1

    @torch.no_grad()
    def sync_target(self) -> None:
        for target, online in zip(self.target.parameters(), self._parameters, strict=True):
            target.lerp_(online, self._config.target_tau)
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
        moments = self._optimizer.state_dict()["state"]
        return {
            "network": self.network.state_dict(),
            "target": self.target.state_dict(),
            "optimizer": {str(index): state for index, state in moments.items()},
            "updates": self.updates,
            "syncs": self.syncs,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.network.load_state_dict(state["network"])
        self.target.load_state_dict(state["target"])
        # Fused Adam walks a moment and its weight in step, so they must be laid out alike.
        moments = {
            int(index): {
                name: torch.empty_like(self._parameters[int(index)]).copy_(value)
                if value.ndim
                else value.clone()
                for name, value in saved.items()
            }
            for index, saved in state["optimizer"].items()
        }
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": moments})
        self.updates, self.syncs = state["updates"], state["syncs"]
