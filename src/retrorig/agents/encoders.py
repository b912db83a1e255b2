"""From each part of an observation to a vector."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import cast

import torch
from torch import nn

from retrorig.config.learner import LearnerConfig
from retrorig.errors import InputError
from retrorig.observations import FEATURES, FLOAT_PIXELS, PIXELS, Shapes, picture_shape

# In grey levels. A warm-up in which nothing moved must not blow up what moves later.
_LEAST_SPREAD = {"centred": 16.0, "motion": 4.0}
_MOTION_GAIN = 3
_REACH = 5  # In cells, which is half the picture.
_PLAIN_AXES = {"axes": (64,), "deep-axes": (32, 32)}


class _Residual(nn.Sequential):
    def __init__(self, channels: int) -> None:
        first, second = (nn.Conv2d(channels, channels, 3, padding=1) for _ in range(2))
        super().__init__(nn.ReLU(), first, nn.ReLU(), second)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        return image + super().forward(image) / 2  # Halved, or six blocks would swell the signal.


class AxisSums(nn.Module):
    """This layer sums each channel along every column and row, into one line of a picture.

    What is learned about a thing at one height then holds wherever it is across, and the other way
    round. A flattened map has to learn each position by itself.
    """

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        cells = image.permute(0, 2, 3, 1)
        return torch.cat([cells.sum(1), cells.sum(2)], 1).unsqueeze(1).permute(0, 3, 1, 2)


class AxisConvolutions(nn.Module):
    """This layer convolves the column sums and the row sums, and adds the totals of each.

    They see how far apart two things are wherever both stand, at little cost. Convolutions over
    the whole map, one after another, add channels to be summed, for shapes that span several cells.
    """

    def __init__(self, channels: Sequence[int]) -> None:
        """`channels` are those of the input, and then those of each convolution of the map."""
        super().__init__()
        self.shapes, *deeper = (nn.Conv2d(*pair, 3, padding=1) for pair in pairwise(channels))
        self.deeper = nn.ModuleList(deeper)
        self.axes = nn.ModuleList(
            nn.Conv2d(sum(channels), 2 * channels[-1], (1, _REACH), padding=(0, _REACH // 2))
            for _ in range(2)
        )

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        maps = [image]
        for convolution in (self.shapes, *self.deeper):
            maps.append(convolution(maps[-1]).relu())
        found = []
        for axis, convolution in enumerate(self.axes, 1):
            sums = torch.cat([cells.permute(0, 2, 3, 1).sum(axis) for cells in maps], -1)
            near = convolution(sums.unsqueeze(1).permute(0, 3, 1, 2)).relu()
            found += [near, near.sum(3, keepdim=True)]
        return torch.cat(found, 3)


def _patches(channels: int, sizes: Sequence[int], stride: int) -> list[nn.Module]:
    """Return a convolution of patches that do not overlap, and then 3x3 ones."""
    convolutions = [nn.Conv2d(channels, sizes[0], stride, stride)]
    convolutions += [nn.Conv2d(*pair, 3, padding=1) for pair in pairwise(sizes)]
    return [layer for one in convolutions for layer in (one, nn.ReLU(inplace=True))]


def _layers(shape: tuple[int, ...], config: LearnerConfig) -> list[nn.Module]:
    channels = shape[0]
    network = str(config.network)
    layers = list[nn.Module]()
    if network == "impala":
        for out in (16, 32, 32):
            layers += [nn.Conv2d(channels, out, 3, padding=1), nn.MaxPool2d(3, 2, padding=1)]
            layers += [_Residual(out), _Residual(out)]
            channels = out
        return [*layers, nn.ReLU()]
    # This first stride brings any size down to about 10x10, so the cost grows slowly.
    first = max(1, round(min(shape[1:]) / 10.5))
    if network == "conv-axes":
        return [*_patches(channels, config.channels[:1], first), AxisConvolutions(config.channels)]
    if network in _PLAIN_AXES:
        return [*_patches(channels, _PLAIN_AXES[network], first), AxisSums()]
    convolutions = [(32, 8, 4), (64, 4, 2), (64, 3, 1)]  # Channels, kernel, stride.
    if network == "small":
        convolutions = [(32, first + first // 2, first), (32, 4, 2)]
    for out, kernel, stride in convolutions:
        layers += [nn.Conv2d(channels, out, kernel, stride), nn.ReLU(inplace=True)]
        channels = out
    return layers


class Scaler(nn.Module):
    """A scaler turns a picture or RAM into floats of about unit size."""

    def __init__(self, part: str, shape: tuple[int, ...], config: LearnerConfig) -> None:
        super().__init__()
        self.part = part
        self._unit = 1 if part == FLOAT_PIXELS else 255
        self._least_spread = _LEAST_SPREAD.get(config.pixel_scaling, 1) * self._unit / 255
        self.masks_blanks = config.mask_blanks and len(shape) == 3
        self.mean = nn.Buffer(torch.zeros(1, *shape))
        self.scale = nn.Buffer(
            torch.tensor(1.0 if config.pixel_scaling == "none" else 1 / self._unit)
        )

    def centre_on(self, pixels: torch.Tensor) -> None:
        """Take the still background out. Beside it, a ball is too faint to learn from quickly."""
        shown = self._masked(torch.ones(1, device=pixels.device), pixels)
        self.mean.copy_(pixels.float().mean(0) / shown.mean(0).clamp(min=1 / len(pixels)))
        spread = ((pixels - self.mean) * shown).std().clamp(min=self._least_spread)
        self.scale.copy_(1 / spread)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return (pixels - self.mean).mul_(self._masked(self.scale, pixels))

    def _masked(self, factor: torch.Tensor, pixels: torch.Tensor) -> torch.Tensor:
        """Return the factor, or 0 for a blank frame. A background that flickers drowns a ball."""
        return factor * pixels.flatten(2).any(2)[..., None, None] if self.masks_blanks else factor


class PixelEncoder(Scaler):
    """This encoder turns (batch, channels, height, width) into (batch, width_out)."""

    def __init__(self, part: str, shape: tuple[int, ...], config: LearnerConfig) -> None:
        super().__init__(part, shape, config)
        self.layers = nn.Sequential(*_layers(shape, config))
        self.motion = nn.Buffer(torch.eye(shape[0])) if config.pixel_scaling == "motion" else None
        try:
            self.width_out = self.layers(torch.zeros(1, *shape)).numel()
        except RuntimeError:
            raise InputError(
                f"Frames of {shape[1]}x{shape[2]} are too small for the {config.network} "
                "network. Raise size to 36 or more."
            ) from None

    def watch_motion(self, frame_stack: int) -> None:
        """See the newest frame, and in place of each older one, what changed after it."""
        if self.motion is not None:
            changes = _MOTION_GAIN * torch.eye(frame_stack).diff(dim=0)
            frames = torch.cat([changes, torch.eye(frame_stack)[-1:]])
            self.motion.copy_(frames.kron(torch.eye(len(self.motion) // frame_stack)))

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        scale = self._masked(self.scale, pixels)
        # Stacking puts the channels last in under half the time of a change of memory format.
        pixels = torch.stack(pixels.unbind(1), -1).float().permute(0, 3, 1, 2)
        pixels = pixels.sub_(self.mean).mul_(scale)
        first, *rest = self.layers
        weight = first.get_parameter("weight")
        assert isinstance(first, nn.Conv2d)
        if self.motion is not None:  # The weights are far fewer than the pixels.
            weight = (weight.permute(0, 2, 3, 1) @ self.motion).permute(0, 3, 1, 2)  # type: ignore[assignment]
        cells = nn.functional.conv2d(pixels, weight, first.bias, first.stride, first.padding)
        for layer in rest:
            cells = layer(cells)
        return cells.permute(0, 2, 3, 1).flatten(1)  # No copy, in this layout.


class FlatEncoder(Scaler):
    """This encoder takes RAM, or a picture of floats, as a vector."""

    def __init__(self, part: str, shape: tuple[int, ...], config: LearnerConfig) -> None:
        super().__init__(part, shape, config)
        self.layers = FeatureEncoder((math.prod(shape),), config)
        self.width_out = self.layers.width_out

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.layers(super().forward(pixels).flatten(1))


class FeatureEncoder(nn.Sequential):
    def __init__(self, shape: tuple[int, ...], config: LearnerConfig) -> None:
        super().__init__(nn.Linear(shape[0], config.hidden_units), nn.ReLU(inplace=True))
        self.width_out = config.hidden_units


class Encoders(nn.ModuleDict):
    """Each part of the observation has an encoder, and their outputs lie side by side."""

    def __init__(self, shapes: Shapes, config: LearnerConfig) -> None:
        flat = config.network == "mlp"
        if PIXELS in shapes if flat else not picture_shape(shapes):
            seen, fits = ("pixels", "another, such as small") if flat else ("vectors", "mlp")
            raise InputError(f"network = {config.network!r} cannot take {seen}. Use {fits}.")
        kind = FlatEncoder if flat else PixelEncoder
        encoders: dict[str, Scaler | FeatureEncoder]
        encoders = {n: kind(n, shape, config) for n, shape in shapes.items() if n != FEATURES}
        if FEATURES in shapes:
            encoders[FEATURES] = FeatureEncoder(shapes[FEATURES], config)
        super().__init__(encoders)
        self.width_out = sum(cast(int, encoder.width_out) for encoder in encoders.values())

    def forward(self, obs: dict[str, torch.Tensor]) -> torch.Tensor:
        encoded = [encoder(obs[name]) for name, encoder in self.items()]
        return encoded[0] if len(encoded) == 1 else torch.cat(encoded, 1)
