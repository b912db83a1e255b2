"""Exploring by noise in the weights, which keeps a whole episode's outputs consistent."""

import copy
import math
from typing import Any

import numpy as np
import torch
from torch import nn

from retrorig.agents.networks import QNetwork
from retrorig.agents.policy import QPolicy
from retrorig.records import PolicyInput, PolicyOutput, PolicyState

_FIRST_SCALE = 0.01
_GROWTH = 1.01
_ADAPT_EVERY_STEPS = 48


def divergence(clean: np.ndarray, noisy: np.ndarray) -> float:
    """Return the mean KL divergence between the softmax policies of two tables of values."""
    log_p, log_q = (torch.from_numpy(values).log_softmax(-1) for values in (clean, noisy))
    return float((log_p.exp() * (log_p - log_q)).sum(-1).mean())


def wanted_divergence(epsilon: float, actions: int) -> float:
    """Return the KL divergence of an epsilon-greedy policy from the greedy one."""
    return -math.log(1 - epsilon + epsilon / actions)


class NoisyCopies:
    """Each worker acts on a noisy copy of the network, made anew when its episode begins."""

    def __init__(self, network: QNetwork, workers: int, seed: int) -> None:
        self._network = network
        self.scale = _FIRST_SCALE
        self._generator = torch.Generator().manual_seed(seed)
        self._copies = [copy.deepcopy(network).requires_grad_(False) for _ in range(workers + 1)]
        self._probe = self._copies.pop()
        self._recent: list[PolicyInput] = []

    @torch.no_grad()
    def _perturb(self, noisy: QNetwork) -> QNetwork:
        noisy.load_state_dict(self._network.state_dict())
        for layer in noisy.modules():
            if isinstance(layer, nn.Linear):
                for parameter in layer.parameters():
                    noise = torch.randn(parameter.shape, generator=self._generator)
                    parameter.add_(noise.to(parameter.device), alpha=self.scale)
        return noisy

    def act(
        self, inputs: PolicyInput, epsilon: float, workers: np.ndarray | slice = slice(None)
    ) -> PolicyOutput:
        """Act, and keep the noise as strong as random actions with this chance would be."""
        outputs = []
        for row, worker in enumerate(np.arange(len(self._copies))[workers]):
            noisy = self._copies[worker]
            if inputs.first[row]:
                self._perturb(noisy)
            outputs.append(QPolicy(noisy).act(inputs[row : row + 1], PolicyState()))
        self._recent.append(inputs)
        if sum(len(seen.first) for seen in self._recent) >= _ADAPT_EVERY_STEPS:
            self._adapt(epsilon)
        actions = np.concatenate([output.actions for output in outputs])
        return PolicyOutput(actions, np.ravel([output.values for output in outputs]), PolicyState())

    def _adapt(self, epsilon: float) -> None:
        network = self._network
        seen = PolicyInput.joined(self._recent)
        self._recent.clear()
        clean, noisy = (
            QPolicy(n).values(seen, None)[0] for n in (network, self._perturb(self._probe))
        )
        wanted = wanted_divergence(epsilon, network.actions)
        self.scale *= _GROWTH if divergence(clean, noisy) < wanted else 1 / _GROWTH

    def state_dict(self) -> dict[str, Any]:
        return {
            "scale": self.scale,
            "rng": self._generator.get_state(),
            "copies": [noisy.state_dict() for noisy in self._copies],
            "recent": [vars(inputs) for inputs in self._recent],
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.scale = state["scale"]
        self._generator.set_state(state["rng"])
        self._recent = [PolicyInput(**inputs) for inputs in state["recent"]]
        for noisy, weights in zip(self._copies, state["copies"], strict=True):
            noisy.load_state_dict(weights)
