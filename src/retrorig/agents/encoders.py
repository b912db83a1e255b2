"""From each part of an observation to a vector."""

import torch
from torch import nn

from retrorig.config.learner import LearnerConfig
from retrorig.errors import InputError

# In grey levels. A warm-up in which nothing moved must not blow up what moves later.
_LEAST_SPREAD = 16.0


class _Residual(nn.Sequential):
    def __init__(self, channels: int) -> None:
        first, second = (nn.Conv2d(channels, channels, 3, padding=1) for _ in range(2))
        super().__init__(nn.ReLU(), first, nn.ReLU(), second)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        return image + super().forward(image) / 2  # Halved, or six blocks would swell the signal.


class _AxisSums(nn.Module):
    """Each channel summed along every column and every row, as one line of a picture.

    What is learned about a thing at one height then holds wherever it is across, and the other way
    round. A flattened map has to learn each position by itself.
    """

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        cells = image.permute(0, 2, 3, 1)
        return torch.cat([cells.sum(1), cells.sum(2)], 1).unsqueeze(1).permute(0, 3, 1, 2)


def _layers(shape: tuple[int, ...], network: str) -> list[nn.Module]:
    channels, layers = shape[0], list[nn.Module]()
    if network == "impala":
        for out in (16, 32, 32):
            layers += [nn.Conv2d(channels, out, 3, padding=1), nn.MaxPool2d(3, 2, padding=1)]
            layers += [_Residual(out), _Residual(out)]
            channels = out
        return [*layers, nn.ReLU()]
    # This first stride brings any size down to about 10x10, so the cost grows slowly.
    first = max(1, round(min(shape[1:]) / 10.5))
    if network == "axes":
        return [nn.Conv2d(channels, 64, first, first), nn.ReLU(inplace=True), _AxisSums()]
    if network == "deep-axes":  # The second layer sees how near things are to each other.
        cells, near = nn.Conv2d(channels, 32, first, first), nn.Conv2d(32, 32, 3, padding=1)
        return [cells, nn.ReLU(inplace=True), near, nn.ReLU(inplace=True), _AxisSums()]
    plan = [(32, 8, 4), (64, 4, 2), (64, 3, 1)]  # Channels, kernel, stride.
    if network == "small":
        plan = [(32, first + first // 2, first), (32, 4, 2)]
    for out, kernel, stride in plan:
        layers += [nn.Conv2d(channels, out, kernel, stride), nn.ReLU(inplace=True)]
        channels = out
    return layers


class PixelEncoder(nn.Module):
    """uint8 (batch, channels, height, width) to (batch, width_out)."""

    def __init__(self, shape: tuple[int, ...], config: LearnerConfig) -> None:
        super().__init__()
        self.layers = nn.Sequential(*_layers(shape, config.network))
        try:
            self.width_out = self.layers(torch.zeros(1, *shape)).numel()
        except RuntimeError:
            raise InputError(
                f"Frames of {shape[1]}x{shape[2]} are too small for the {config.network} "
                "network. Raise size to 36 or more."
            ) from None
        self.mean = nn.Buffer(torch.zeros(1, *shape))
        self.scale = nn.Buffer(torch.tensor(1.0 if config.pixel_scaling == "none" else 1 / 255))

    def centre_on(self, pixels: torch.Tensor) -> None:
        """Take the still background out. Beside it, a ball is too faint to learn from quickly."""
        self.mean.copy_(pixels.float().mean(0))
        self.scale.copy_(1 / (pixels - self.mean).std().clamp(min=_LEAST_SPREAD))

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        # Stacking puts the channels last in under half the time of a change of memory format.
        pixels = torch.stack(pixels.unbind(1), -1).float().permute(0, 3, 1, 2)
        pixels = pixels.sub_(self.mean).mul_(self.scale)
        return self.layers(pixels).permute(0, 2, 3, 1).flatten(1)  # No copy, in this layout.


class FeatureEncoder(nn.Sequential):
    def __init__(self, shape: tuple[int, ...], config: LearnerConfig) -> None:
        super().__init__(nn.Linear(shape[0], config.hidden_units), nn.ReLU(inplace=True))
        self.width_out = config.hidden_units
