"""The layers of each `PixelEncoder`, module by module."""

from itertools import accumulate, pairwise

from torch import nn

from retrorig.agents.encoders import AxisConvolutions, AxisSums, PixelEncoder
from retrorig.agents.fused.convolutions import Convolution, WinogradConvolution
from retrorig.agents.fused.layers import Layer, Sum
from retrorig.agents.fused.pixels import PixelConvolution
from retrorig.agents.fused.signals import Memory, Signal

NETWORKS = ("axes", "conv-axes", "deep-axes", "small", "nature", "mlp")
"""These are the values of `network` whose modules all have layers here."""


def pixel_layers(memory: Memory, encoder: PixelEncoder, out: Signal) -> list[Layer]:
    """Return layers that write the encoder's vector to `out`. The first takes the pictures."""
    modules = [module for module in encoder.layers if not isinstance(module, nn.ReLU)]
    layers: list[Layer] = []
    size: tuple[int, ...] = encoder.mean.shape[2:]
    x = out  # The first layer does not read it.
    for module in modules:
        if isinstance(module, AxisSums):
            lines = out.reshaped(-1, x.shape[2])
            layers += _axis_sums(x, lines[:, : size[1]], lines[:, size[1] :])
        elif isinstance(module, AxisConvolutions):
            layers += _axis_convolutions(memory, module, x, out)
        else:
            assert isinstance(module, nn.Conv2d)
            size = _size_after(module, size)
            shape = (*size, module.out_channels)
            y = out.reshaped(*shape) if module is modules[-1] else memory.block_signal(*shape)
            kind = Convolution if module.padding == (0, 0) else WinogradConvolution
            layers += [
                kind(memory, module, x, y) if layers else PixelConvolution(memory, encoder, y)
            ]
            x = y
    return layers


def _size_after(module: nn.Conv2d, size: tuple[int, ...]) -> tuple[int, ...]:
    assert isinstance(module.padding, tuple)
    axes = zip(size, module.padding, module.kernel_size, module.stride, strict=True)
    return tuple((n + 2 * pad - kernel) // stride + 1 for n, pad, kernel, stride in axes)


def _axis_sums(picture: Signal, columns: Signal, rows: Signal) -> list[Layer]:
    return [Sum(picture.view(lambda array: array.swapaxes(1, 2)), columns), Sum(picture, rows)]


def _axis_convolutions(
    memory: Memory, module: AxisConvolutions, cells: Signal, out: Signal
) -> list[Layer]:
    height, width, _ = cells.shape
    maps = [cells]
    layers: list[Layer] = []
    for convolution in (module.shapes, *module.deeper):
        assert isinstance(convolution, nn.Conv2d)
        maps.append(memory.block_signal(height, width, convolution.out_channels))
        layers.append(WinogradConvolution(memory, convolution, *maps[-2:]))
    along: list[Layer] = []
    sums: list[Signal] = []
    at = 0
    for convolution, length in zip(module.axes, (width, height), strict=True):
        assert isinstance(convolution, nn.Conv2d)
        border = int(convolution.padding[1])
        padded = memory.block_signal(1, length + 2 * border, convolution.in_channels)
        sums.append(padded[:, 0, border : border + length])
        found = out.reshaped(-1, convolution.out_channels)[:, at : at + length + 1]
        near, total = found[:, :length], found[:, length]
        along += [Convolution(memory, convolution, padded, near[:, None]), Sum(near, total)]
        at += length + 1
    edges = accumulate((one.shape[2] for one in maps), initial=0)
    for one, (start, stop) in zip(maps, pairwise(edges), strict=True):
        layers += _axis_sums(one, *(line[..., start:stop] for line in sums))
    return layers + along
