"""Acting: a network's values, and the chance of ignoring them."""

from typing import Any

import numpy as np
import torch

from retrorig.agents.devices import to_device
from retrorig.agents.networks import QNetwork
from retrorig.config.learner import LearnerConfig
from retrorig.records import Percept


class QPolicy:
    """It cannot learn, but it follows a network that does."""

    def __init__(self, network: QNetwork) -> None:
        self._network = network
        self._device = next(network.parameters()).device

    @torch.inference_mode()
    def values(self, percept: Percept, carry: Any) -> tuple[np.ndarray, Any]:
        return self._network(to_device(percept.obs, self._device)).cpu().numpy(), carry


def epsilon_at(step: int, config: LearnerConfig) -> float:
    start, end = config.epsilon_start, config.epsilon_end
    if step >= config.epsilon_decay_steps:
        return end
    progress = step / config.epsilon_decay_steps
    if config.epsilon_schedule == "exponential":
        return start * (end / start) ** progress
    return start + (end - start) * progress
