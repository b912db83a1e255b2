"""Q-networks."""

import torch
from torch import nn

from retrorig.agents.devices import Tensors
from retrorig.config.learner import LearnerConfig
from retrorig.errors import InputError
from retrorig.records import FEATURES, PIXELS, Shapes

# In grey levels. A warm-up in which nothing moved must not blow up what moves later.
_LEAST_SPREAD = 16.0


class PixelEncoder(nn.Module):
    """uint8 (batch, channels, height, width) to (batch, width_out)."""

    def __init__(self, shape: tuple[int, ...], config: LearnerConfig) -> None:
        super().__init__()
        channels, height, width = shape
        plan = [(32, 8, 4), (64, 4, 2), (64, 3, 1)]  # Channels, kernel, stride.
        if config.network == "small":
            # The first stride brings any size down to about 10x10, so the cost grows slowly.
            first = max(1, round(min(height, width) / 10.5))
            plan = [(32, first + first // 2, first), (32, 4, 2)]
        layers: list[nn.Module] = []
        for out, kernel, stride in plan:
            layers += [nn.Conv2d(channels, out, kernel, stride), nn.ReLU(inplace=True)]
            channels = out
            height, width = (height - kernel) // stride + 1, (width - kernel) // stride + 1
            if min(height, width) < 1:
                raise InputError(
                    f"Frames of {shape[1]}x{shape[2]} are too small for the {config.network} "
                    "network. Raise size to 36 or more."
                )
        self.layers = nn.Sequential(*layers)
        self.width_out = channels * height * width
        self.mean = nn.Buffer(torch.zeros(1, *shape))
        self.scale = nn.Buffer(torch.tensor(1.0 if config.pixel_scaling == "none" else 1 / 255))

    def centre_on(self, pixels: torch.Tensor) -> None:
        """Take the still background out. Beside it, a ball is too faint to learn from quickly."""
        self.mean.copy_(pixels.float().mean(0))
        self.scale.copy_(1 / (pixels - self.mean).std().clamp(min=_LEAST_SPREAD))

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        pixels = pixels.contiguous(memory_format=torch.channels_last).float()
        pixels = pixels.sub_(self.mean).mul_(self.scale)
        return self.layers(pixels).permute(0, 2, 3, 1).flatten(1)  # No copy, in this layout.


class FeatureEncoder(nn.Sequential):
    def __init__(self, shape: tuple[int, ...], config: LearnerConfig) -> None:
        super().__init__(nn.Linear(shape[0], config.hidden_units), nn.ReLU(inplace=True))
        self.width_out = config.hidden_units


class QNetwork(nn.Module):
    """An encoder for each part of the observation, one hidden layer, and a value per action."""

    def __init__(self, shapes: Shapes, actions: int, config: LearnerConfig) -> None:
        super().__init__()
        if (config.network == "mlp") == (PIXELS in shapes):
            seen, fits = ("pixels", "nature or small") if PIXELS in shapes else ("vectors", "mlp")
            raise InputError(f"network = {config.network!r} cannot take {seen}. Use {fits}.")
        self.shapes, self.actions = shapes, actions
        kinds: dict[str, type[PixelEncoder | FeatureEncoder]]
        kinds = {PIXELS: PixelEncoder, FEATURES: FeatureEncoder}
        encoders = {name: kinds[name](shapes[name], config) for name in kinds if name in shapes}
        self.encoders = nn.ModuleDict(encoders)
        width = sum(encoder.width_out for encoder in encoders.values())
        self.hidden = nn.Linear(width, config.hidden_units)
        self.advantage = nn.Linear(config.hidden_units, actions)
        self.value = nn.Linear(config.hidden_units, 1) if config.dueling else None

    def check_fit(self, shapes: Shapes, actions: int) -> None:
        if (shapes, actions) != (self.shapes, self.actions):
            raise InputError(
                f"The agent was trained on {self.shapes} with {self.actions} actions, and this "
                f"environment gives {shapes} with {actions}. Keep its observations and actions."
            )

    def forward(self, obs: Tensors) -> torch.Tensor:
        encoded = [encoder(obs[name]) for name, encoder in self.encoders.items()]
        hidden = self.hidden(encoded[0] if len(encoded) == 1 else torch.cat(encoded, 1)).relu_()
        advantage = self.advantage(hidden)
        if self.value is None:
            return advantage
        return self.value(hidden) + advantage - advantage.mean(1, keepdim=True)


def make_network(
    shapes: Shapes, actions: int, config: LearnerConfig, seed: int, device: torch.device
) -> QNetwork:
    """A network whose weights depend on the seed alone."""
    network = QNetwork(shapes, actions, config)
    generator = torch.Generator().manual_seed(seed)
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            # He's scale keeps a few moving pixels visible at the top; outputs start near zero.
            last = layer in (network.advantage, network.value)
            deviation = (0.01 if last else 2**0.5) / layer.weight[0].numel() ** 0.5
            nn.init.normal_(layer.weight, std=deviation, generator=generator)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
