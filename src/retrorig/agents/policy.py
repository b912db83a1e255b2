"""Acting on a network's values."""

from functools import cached_property
from typing import Any

import numpy as np
import torch

from retrorig.agents.agent import NetworkPolicy
from retrorig.agents.devices import moved_whole, to_device
from retrorig.agents.ensemble import scores
from retrorig.agents.fused.acting import FusedValues
from retrorig.agents.fused.choice import why_not_fused
from retrorig.agents.losses import unsquash
from retrorig.agents.networks import InputTensors, QNetwork
from retrorig.records import PolicyInput, PolicyOutput, PolicyState


class QPolicy(NetworkPolicy):
    """This policy plays a network's best action. Only sampling a head needs `rng`."""

    network: QNetwork

    def __init__(
        self, network: QNetwork, acting: str = "vote", rng: np.random.Generator | None = None
    ) -> None:
        self.network = network
        self._config = network.config
        self._acting = acting
        self._rng = rng

    @cached_property
    def _fused(self) -> FusedValues | None:
        return None if why_not_fused(self.network) else FusedValues(self.network.learned)

    def __getstate__(self) -> dict[str, Any]:
        """Leave the programs out. A copy has its weights at other addresses."""
        return {name: value for name, value in vars(self).items() if name != "_fused"}

    def values(
        self, inputs: PolicyInput, hidden: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the values, (workers, heads, actions), and the hidden state after this step."""
        if self._config.recurrent and hidden is None:
            hidden = np.zeros((len(inputs.first), 2 * self._config.drqn.lstm_units), np.float32)
        values, hidden = (self._fused or self._by_pytorch)(inputs, hidden)
        if self._config.squash_values:
            values = unsquash(torch.from_numpy(values)).numpy()
        return values, hidden

    @torch.inference_mode()
    def _by_pytorch(
        self, inputs: PolicyInput, hidden: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        network, device = self.network, self.network.device
        if hidden is None or not self._config.recurrent:
            return network(to_device(inputs.obs, device)).cpu().numpy(), hidden
        tensors, state = moved_whole((InputTensors.unmoved(inputs[None]), hidden), device)
        unrolled, after = network.learned.unroll(tensors, state)
        return (unrolled + network.prior_values(tensors))[0].cpu().numpy(), after.cpu().numpy()

    def act(self, inputs: PolicyInput, policy_state: PolicyState) -> PolicyOutput:
        values, hidden = self.values(inputs, policy_state.hidden)
        count = len(values)
        heads = policy_state.heads
        if self._config.ensemble.heads == 1:
            ranked = values[:, 0]
        elif self._acting == "sample" and self._rng:
            heads = np.zeros(count, int) if heads is None else heads.copy()
            heads[inputs.first] = self._rng.integers(
                self._config.ensemble.heads, size=inputs.first.sum()
            )
            ranked = values[np.arange(count), heads]
        else:
            ranked = scores(values, self._acting)
        if temperature := self._config.temperature:  # The best after Gumbel noise is a softmax.
            noise = [rng.gumbel(size=ranked.shape[1]) for rng in policy_state.rngs]
            ranked = ranked + temperature * np.array(noise)
        return PolicyOutput(ranked.argmax(1), values.mean(1).max(1), PolicyState(hidden, heads))
