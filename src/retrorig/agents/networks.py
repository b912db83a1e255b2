"""Q-networks. Values are always (..., heads, actions), with one head as the plain case."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence

from retrorig.agents.agent import Network
from retrorig.agents.devices import Tensors, moved, moved_whole, seeded, uses_bfloat16
from retrorig.agents.encoders import Encoders, PixelEncoder
from retrorig.agents.heads import Heads, action_mix
from retrorig.agents.losses import squash
from retrorig.agents.torso import Torso
from retrorig.config.learner import LearnerConfig
from retrorig.observations import Shapes, picture_shape
from retrorig.records import PolicyInput


@dataclass(frozen=True)
class InputTensors:
    """These are a policy's inputs on the device. The fields are (time, batch, ...)."""

    obs: Tensors
    first: torch.Tensor
    previous_action: torch.Tensor
    previous_reward: torch.Tensor

    @classmethod
    def of(cls, inputs: PolicyInput, device: torch.device) -> Self:
        return moved_whole(cls.unmoved(inputs), device)

    @classmethod
    def unmoved(cls, inputs: PolicyInput) -> Self:
        """Return a record that still holds arrays, for `moved_whole`."""
        previous = inputs.previous_action.astype("int64"), inputs.previous_reward.astype("float32")
        fields: tuple[Any, ...] = (inputs.obs, inputs.first, *previous)
        return cls(*fields)

    def at(self, times: list[int]) -> "InputTensors":
        obs = {name: part[times] for name, part in self.obs.items()}
        rest = (self.first, self.previous_action, self.previous_reward)
        return InputTensors(obs, *(field[times] for field in rest))

    @property
    def flat_obs(self) -> Tensors:
        return {name: part.flatten(0, 1) for name, part in self.obs.items()}


class Pass(NamedTuple):
    """A pass holds what a loss needs from running the network."""

    outputs: torch.Tensor
    """They are the heads', (..., heads, actions, bins)."""
    first_hidden: torch.Tensor
    """It has one row for each observation."""


class QFunction(nn.Module):
    """A Q-function has encoders, hidden layers, an LSTM if it is recurrent, and the heads."""

    def __init__(
        self, shapes: Shapes, actions: int, config: LearnerConfig, recurrent: bool
    ) -> None:
        super().__init__()
        self.encoders = (Torso if config.own_network else Encoders)(shapes, config)
        self.actions = actions
        self.precision = config.precision
        width = config.hidden_units
        self.hidden = nn.Linear(self.encoders.width_out, width)
        norm = nn.LayerNorm if config.layer_norm else nn.Identity
        self.norm = norm(width)
        self.deeper = nn.Sequential()
        for _ in range(config.hidden_layers - 1):
            self.deeper += nn.Sequential(
                nn.Linear(width, width), norm(width), nn.ReLU(inplace=True)
            )
        if recurrent:
            self.lstm = nn.LSTM(width + actions + 1, config.drqn.lstm_units)
        self.heads = Heads(width + recurrent * config.drqn.lstm_units, actions, config)

    def _embed(self, obs: Tensors) -> torch.Tensor:
        """Return the first hidden layer. Later layers never use bfloat16, which hides small gaps.

        Acting never does: its batches are too small to gain, and it should be alike everywhere.
        """
        device = self.hidden.weight.device
        mixed = uses_bfloat16(self.precision, device) and not torch.is_inference_mode_enabled()
        with torch.autocast(device.type, torch.bfloat16) if mixed else nullcontext():
            hidden = self.hidden(self.encoders(obs))
        return self.norm(hidden.float()).relu_()

    def run(self, obs: Tensors) -> Pass:
        first_hidden = self._embed(obs)
        return Pass(self.heads(self.deeper(first_hidden)), first_hidden)

    def forward(self, obs: Tensors) -> torch.Tensor:
        return self.heads.values(self.run(obs).outputs)

    def unroll(
        self, inputs: InputTensors, state: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the values at each time, and the state after. Only time 0 may begin an episode."""
        found, after = self.run_unrolled(inputs, state)
        return self.heads.values(found.outputs), after

    def run_unrolled(self, inputs: InputTensors, state: torch.Tensor) -> tuple[Pass, torch.Tensor]:
        first_hidden = self._embed(inputs.flat_obs)
        seen, fed = self._feed(first_hidden, inputs)
        remembered, after = self.lstm(fed, self._opened(state, inputs))
        # The heads see the frame too, so learning starts before the LSTM has anything to say.
        outputs = self.heads(torch.cat([seen, remembered], -1))
        return Pass(outputs, first_hidden), torch.cat(after, -1)[0]

    def burn_in(
        self, inputs: InputTensors, state: torch.Tensor, lengths: torch.Tensor
    ) -> torch.Tensor:
        """Return the state after each sequence's first `lengths` steps, which may be none."""
        # Left to sort them itself, PyTorch would wait for a GPU to copy the order to it.
        longest_first, order = lengths.clamp(min=1).sort(descending=True)
        there, back = (moved(indices, state.device) for indices in (order, order.argsort()))
        _, unpacked = self._feed(self._embed(inputs.flat_obs), inputs)
        fed = pack_padded_sequence(unpacked[:, there], longest_first)
        hidden, cell = (part[:, there] for part in self._opened(state, inputs))
        after = torch.cat(self.lstm(fed, (hidden, cell))[1], -1)[0, back]
        return torch.where(moved(lengths[:, None] > 0, state.device), after, state)

    def _feed(
        self, first_hidden: torch.Tensor, inputs: InputTensors
    ) -> tuple[torch.Tensor, torch.Tensor]:
        seen = self.deeper(first_hidden).unflatten(0, inputs.first.shape)
        action = nn.functional.one_hot(inputs.previous_action, self.actions)
        before = torch.cat([action, squash(inputs.previous_reward)[..., None]], -1)
        return seen, torch.cat([seen, before * ~inputs.first[..., None]], -1)

    @staticmethod
    def _opened(state: torch.Tensor, inputs: InputTensors) -> tuple[torch.Tensor, torch.Tensor]:
        hidden, cell = (state * ~inputs.first[0, :, None])[None].chunk(2, -1)
        return hidden.contiguous(), cell.contiguous()


class QNetwork(Network):
    """A Q-network adds a fixed random function, each head's prior, to the learned one."""

    def __init__(self, shapes: Shapes, actions: int, config: LearnerConfig) -> None:
        super().__init__(shapes, actions)
        self.config = config
        self.learned = QFunction(self.shapes, actions, config, config.recurrent)
        self.prior = (
            QFunction(self.shapes, actions, config, False) if config.ensemble.prior_scale else None
        )
        if self.prior:
            self.prior.requires_grad_(False)

    @property
    def device(self) -> torch.device:
        return self.learned.hidden.weight.device

    def prior_values(self, obs: Tensors | InputTensors) -> torch.Tensor | float:
        """Return the prior's values, which the online and the target network both add."""
        if self.prior is None:
            return 0.0
        if isinstance(obs, InputTensors):
            return self.config.ensemble.prior_scale * self.prior(obs.flat_obs).unflatten(
                0, obs.first.shape
            )
        return self.config.ensemble.prior_scale * self.prior(obs)

    def forward(self, obs: Tensors) -> torch.Tensor:
        return self.learned(obs) + self.prior_values(obs)


def make_network(
    shapes: Shapes,
    actions: int,
    config: LearnerConfig,
    seed: int,
    device: torch.device,
    action_names: Sequence[str] = (),
    frame_stack: int = 1,
) -> QNetwork:
    """Return a network that depends on no global seed. The last two arguments end up in it."""
    with seeded(seed):  # The user's torso keeps the weights that it gives itself.
        network = QNetwork(shapes, actions, config)
    theirs = {m for torso in network.modules() if isinstance(torso, Torso) for m in torso.modules()}
    generator = torch.Generator().manual_seed(seed)
    # He's scale keeps a few moving pixels visible at the top. Learned values start near zero, and
    # a prior's at a tenth of a clipped reward. On pictures it is a hundredth: there the prior is
    # too rough a function for a small network to cancel, and more would drown the action gaps.
    gains = {network.learned.heads.out: 0.01}
    if network.prior:
        gains[network.prior.heads.out] = 0.01 if picture_shape(shapes) else 0.1
    for layer in (layer for layer in network.modules() if layer not in theirs):
        if isinstance(layer, nn.Conv2d | nn.Linear):
            deviation = gains.get(layer, 2**0.5) / layer.weight[0].numel() ** 0.5  # type: ignore[arg-type]
            nn.init.normal_(layer.weight, std=deviation, generator=generator)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)
        elif isinstance(layer, nn.LSTM):
            for parameter in layer.parameters():
                reach = layer.hidden_size**-0.5
                nn.init.uniform_(parameter, -reach, reach, generator=generator)
            # An open forget gate lets a cue last until learning can find it.
            nn.init.ones_(layer.get_parameter("bias_ih_l0").data.view(4, -1)[1])
    for heads in (layer for layer in network.modules() if isinstance(layer, Heads)):
        if heads.bins:  # A flat histogram's mean would swing with the slightest change at its ends.
            heads.out.bias.data.view(-1, config.value_bins).sub_(heads.bins.centres.abs())
        if heads.mix is not None and action_names:
            heads.mix.copy_(action_mix(action_names))
    for encoder in (layer for layer in network.modules() if isinstance(layer, PixelEncoder)):
        encoder.watch_motion(frame_stack)
    # A user's torso may take a view of a convolution's output, and MPS mishandles this layout.
    if theirs or device.type == "mps":
        return network.to(device)
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
