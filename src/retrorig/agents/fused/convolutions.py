"""Convolutions, each with its ReLU. Pictures are (rows, height, width, channels).

Every block of the batch keeps its own part of the weights' gradient. The parts are added in order,
so the result does not depend on which thread took which block.
"""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from torch import nn

from retrorig.agents.fused.layers import Layer
from retrorig.agents.fused.program import ADD, RELU, Matrix, Program, each, floats
from retrorig.agents.fused.signals import BLOCK_ROWS, Memory, Signal, numbers

_TO_POINTS = (
    np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
)
_KERNEL_TO_POINTS = np.kron(_TO_POINTS, _TO_POINTS).astype(np.float32)


def summed(program: Program, parts: np.ndarray) -> np.ndarray:
    """Return a new array that will hold the sum over the first axis."""
    total = floats(*parts.shape[1:])
    program.sum(total.reshape(-1), parts.reshape(len(parts), -1))
    return total


class Convolution(Layer):
    """It takes any kernel and stride. Padding is a border of `x` that nothing writes to."""

    def __init__(self, memory: Memory, module: nn.Conv2d, x: Signal, y: Signal) -> None:
        self._weight = numbers(module.weight)
        self._bias = numbers(module.bias)
        self._gradients = [memory.gradients[one] for one in module.parameters() if memory.learns]
        self._stride = module.stride
        self._x = x
        self._y = y
        outputs, inputs, *kernel = self._weight.shape
        self._by_input = floats(inputs, *kernel, outputs)
        self._by_output = floats(outputs, *kernel, inputs) if x.gradient is not None else None
        self._weight_parts = floats(memory.blocks, inputs, *kernel, outputs)
        self._bias_parts = floats(memory.blocks, outputs)

    def _windows(self, pictures: np.ndarray) -> np.ndarray:
        """Return a view that is (rows, height, width, channels, kernel height, kernel width)."""
        windows = sliding_window_view(pictures, self._weight.shape[2:], (1, 2))
        return windows[:, :: self._stride[0], :: self._stride[1]]

    def prepare(self, program: Program, rows: range) -> None:
        program.copy(self._by_input, self._weight.transpose(1, 2, 3, 0))
        if self._by_output is not None:
            program.copy(self._by_output, self._weight.transpose(0, 2, 3, 1))

    def forward(self, program: Program, rows: range) -> None:
        windows = Matrix(self._windows(self._x.values(rows)), 3)
        program.matmul(self._y.values(rows), windows, self._by_input, self._bias, RELU)

    def backward(self, program: Program, rows: range, block: int) -> None:
        gradient = self._before_relu(program, rows, block)
        windows = Matrix(self._windows(self._x.values(rows)), 3)
        program.matmul(self._weight_parts[block], windows.transposed, gradient)
        assert self._by_output is not None
        kernel_rows = self._windows(self._x.gradients(rows)).transpose(4, 0, 1, 2, 5, 3)
        weights = each(self._by_output.swapaxes(0, 1), 2)
        program.matmul(each(kernel_rows, 2), gradient, weights, flags=ADD)

    def _before_relu(self, program: Program, rows: range, block: int) -> np.ndarray:
        """Take the output's gradient back through the ReLU, and to the bias."""
        gradient = self._y.gradients(rows)
        program.call("relu_backward", Matrix(gradient, 2), Matrix(self._y.values(rows), 2))
        program.sum(self._bias_parts[block], gradient)
        return gradient

    def weight_gradients(self, program: Program, rows: range, after: int) -> Iterator[np.ndarray]:
        of_weight, of_bias = self._gradients
        blocks = -(-len(rows) // BLOCK_ROWS)
        program.begin_task(after)
        program.copy(of_weight.transpose(1, 2, 3, 0), self._total_gradient(program, blocks))
        yield of_weight.ravel("K")
        program.sum(of_bias, self._bias_parts[:blocks])
        yield of_bias

    def _total_gradient(self, program: Program, blocks: int) -> np.ndarray:
        return summed(program, self._weight_parts[:blocks])


class WinogradConvolution(Convolution):
    """A 3x3 kernel with a padding of 1, in about a third of the products. See winograd.h."""

    def __init__(self, memory: Memory, module: nn.Conv2d, x: Signal, y: Signal) -> None:
        super().__init__(memory, module, x, y)
        (height, width, inputs), outputs = x.shape, module.out_channels
        assert (module.kernel_size, module.stride, module.padding) == ((3, 3), (1, 1), (1, 1))
        assert inputs % 8 == outputs % 8 == 0
        points = len(_KERNEL_TO_POINTS)
        tiles = -(-height // 4) * -(-width // 4)
        self._points = floats(points, inputs, outputs)
        self._input_tiles = memory.team.scratch(points, BLOCK_ROWS, tiles, inputs)
        self._output_tiles = memory.team.scratch(points, BLOCK_ROWS, tiles, outputs)
        if memory.learns:
            self._points_back = floats(points, outputs, inputs)
            self._points_gradient = memory.team.scratch(points, inputs, outputs)

    def prepare(self, program: Program, rows: range) -> None:
        super().prepare(program, rows)
        program.matmul(each(self._points.swapaxes(0, 1)), _KERNEL_TO_POINTS, each(self._by_input))
        if self._by_output is not None:
            points = each(self._points_back.swapaxes(0, 1))
            program.matmul(points, _KERNEL_TO_POINTS, each(self._by_output))

    def _transform(
        self, program: Program, kernel: str, tiles: np.ndarray, pictures: np.ndarray
    ) -> None:
        program.call(kernel, each(tiles[:, :, 0].swapaxes(0, 1)), each(pictures, 2), self._bias)

    def forward(self, program: Program, rows: range) -> None:
        x, y = self._input_tiles[:, : len(rows)], self._output_tiles[:, : len(rows)]
        self._transform(program, "input_tiles", x, self._x.values(rows))
        program.matmul(each(y), each(x), each(self._points))
        self._transform(program, "output_tiles", y, self._y.values(rows))

    def backward(self, program: Program, rows: range, block: int) -> None:
        x, y = self._input_tiles[:, : len(rows)], self._output_tiles[:, : len(rows)]
        gradient = self._before_relu(program, rows, block)
        self._transform(program, "output_tiles_backward", y, gradient)
        self._transform(program, "input_tiles", x, self._x.values(rows))
        program.matmul(each(self._points_gradient), each(x).transposed, each(y))
        by_input = each(self._points_gradient.swapaxes(0, 1))
        program.matmul(each(self._weight_parts[block]), _KERNEL_TO_POINTS.T, by_input)
        program.matmul(each(x), each(y), each(self._points_back))
        self._transform(program, "input_tiles_backward", x, self._x.gradients(rows))
