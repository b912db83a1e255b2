"""Acting on a network's values, and the chance of ignoring them."""

from typing import Any

import numpy as np
import torch

from retrorig.agents.devices import moved, to_device
from retrorig.agents.ensemble import scores
from retrorig.agents.losses import unsquash
from retrorig.agents.networks import Inputs, QNetwork
from retrorig.config.learner import LearnerConfig
from retrorig.records import Carry, Choice, Percept


class QPolicy:
    """It cannot learn, but it follows a network that does. Only sampling heads needs `rng`."""

    def __init__(
        self, network: QNetwork, acting: str = "vote", rng: np.random.Generator | None = None
    ) -> None:
        self._network, self._config = network, network.config
        self._acting, self._rng = acting, rng

    @torch.inference_mode()
    def values(
        self, percept: Percept, state: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """(workers, heads, actions), and the recurrent state after this step."""
        network, device = self._network, self._network.device
        if not self._config.recurrent:
            values = network(to_device(percept.obs, device))
        else:
            if state is None:
                state = np.zeros((len(percept.first), 2 * self._config.lstm_units), np.float32)
            inputs = Inputs.of(percept[None], device)
            unrolled, after = network.learned.unroll(inputs, moved(state, device))
            values, state = (unrolled + network.prior_values(inputs))[0], after.cpu().numpy()
        return (unsquash(values) if self._config.squash_values else values).cpu().numpy(), state

    def choose(self, percept: Percept, carry: Carry) -> Choice:
        values, state = self.values(percept, carry.state)
        count, heads = len(values), carry.heads
        if self._config.heads == 1:
            ranked = values[:, 0]
        elif self._acting == "sample" and self._rng:
            heads = np.zeros(count, int) if heads is None else heads.copy()
            heads[percept.first] = self._rng.integers(self._config.heads, size=percept.first.sum())
            ranked = values[np.arange(count), heads]
        else:
            ranked = scores(values, self._acting)
        return Choice(ranked.argmax(1), values.mean(1).max(1), Carry(state, heads))

    def state_dict(self) -> dict[str, Any]:
        return {"rng": self._rng and self._rng.bit_generator.state}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        if self._rng:
            self._rng.bit_generator.state = state["rng"]


def epsilon_at(step: int, config: LearnerConfig, end: float | None = None) -> float:
    start, end = config.epsilon_start, config.epsilon_end if end is None else end
    if step >= config.epsilon_decay_steps:
        return end
    progress = step / config.epsilon_decay_steps
    if config.epsilon_schedule == "exponential":
        return start * (end / start) ** progress
    return start + (end - start) * progress


def random_action_chances(step: int, config: LearnerConfig, workers: int) -> list[float]:
    if config.parameter_noise:
        return [float(step < config.warmup_steps)] * workers
    if not config.epsilon_spread:
        return [epsilon_at(step, config)] * workers
    ends = (0.4 ** (1 + 7 * worker / max(1, workers - 1)) for worker in range(workers))
    return [epsilon_at(step, config, end) for end in ends]
