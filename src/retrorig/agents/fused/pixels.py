"""A picture's first layer, which reads the bytes where they lie. See native/pixels.h."""

import numpy as np
from torch import nn

from retrorig.agents.encoders import PixelEncoder
from retrorig.agents.fused.convolutions import Convolution, summed
from retrorig.agents.fused.program import MASK_BLANKS, Matrix, Operand, Program, each, floats
from retrorig.agents.fused.signals import Memory, Signal, numbers

_MOST_VOTERS = 11  # For the background.


class PixelConvolution(Convolution):
    def __init__(self, memory: Memory, encoder: PixelEncoder, y: Signal) -> None:
        module = encoder.layers[0]
        assert isinstance(module, nn.Conv2d) and module.padding == (0, 0)
        assert module.out_channels % 8 == 0
        self._encoder = encoder
        self._shape = planes, height, width = tuple(encoder.mean.shape[1:])
        layout = floats(1, planes, height, width).transpose(0, 2, 3, 1)  # Only its strides count.
        super().__init__(memory, module, Signal(layout), y)
        self._layout = self._windows(layout)[0]
        self._mean = floats(*self._layout.shape)
        self._motion = None if encoder.motion is None else numbers(encoder.motion)
        self._pictures: list[np.ndarray] = []
        self._addresses = np.zeros((memory.rows, 1), np.uint64)
        self._background = np.zeros((planes, height * width), np.uint8)
        self._background_address = np.array([self._background.ctypes.data], np.uint64)
        self._background_cells = floats(*y.shape)
        self._background_gradients = floats(memory.blocks, *y.shape)
        cells = y.shape[0] * y.shape[1]
        self._patches = memory.team.scratch(cells, self._weight[0].size)
        self._notes = memory.team.scratch(cells + (height * width + self._mean.size) // 4 + 1)

    def point_to(self, *batches: np.ndarray) -> None:
        """Take these pictures as the first rows. They are (rows, channels, height, width)."""
        self._pictures = [np.ascontiguousarray(batch) for batch in batches]
        at = 0
        for batch in self._pictures:
            if batch.dtype != np.uint8 or batch.shape[1:] != self._shape:
                raise ValueError(
                    f"The network takes uint8 pictures of shape {self._shape}, "
                    f"not {batch.dtype} of {batch.shape[1:]}."
                )
            starts = batch.ctypes.data + self._background.size * np.arange(len(batch))
            self._addresses[at : at + len(batch), 0] = starts
            at += len(batch)

    def _call(
        self,
        program: Program,
        kernel: str,
        cells: Operand,
        weights: np.ndarray,
        shared: np.ndarray | None = None,
        rows: range | None = None,
    ) -> None:
        """Record a call for each of the rows, or without them one for the background."""
        program.call(
            kernel,
            cells,
            weights,
            self._bias,
            shared,
            each(self._addresses[rows.start : rows.stop]) if rows else self._background_address,
            self._background,
            Matrix(self._mean, 3),
            numbers(self._encoder.scale).reshape(1),
            Matrix(self._layout, 3),
            self._layout[0, 0, 0],
            self._patches,
            self._notes,
            flags=MASK_BLANKS if rows and self._encoder.masks_blanks else 0,
        )

    def prepare(self, program: Program, rows: range) -> None:
        mean = numbers(self._encoder.mean).transpose(0, 2, 3, 1)
        program.call("copy", Matrix(self._mean, 3), Matrix(self._windows(mean), 3))
        stored = self._by_input if self._motion is None else floats(*self._by_input.shape)
        program.copy(stored, self._weight.transpose(1, 2, 3, 0))
        if self._motion is not None:
            program.matmul(Matrix(self._by_input, 3), self._motion.T, Matrix(stored, 3))
        voters = self._addresses[rows.start : rows.stop : -(-len(rows) // _MOST_VOTERS)]
        background = self._background.reshape(-1)
        program.call("guess_background", background, voters, np.zeros_like(background))
        self._call(program, "convolve_pixels", self._background_cells, self._by_input)

    def forward(self, program: Program, rows: range) -> None:
        cells = each(self._y.values(rows))
        self._call(program, "convolve_pixels", cells, self._by_input, self._background_cells, rows)

    def backward(self, program: Program, rows: range, block: int) -> None:
        gradient = each(self._before_relu(program, rows, block))
        totals = self._weight_parts[block], self._background_gradients[block]
        for total in totals:
            program.call("clear", total.reshape(-1))
        self._call(program, "convolve_pixels_backward", gradient, *totals, rows)

    def _total_gradient(self, program: Program, blocks: int) -> np.ndarray:
        total = super()._total_gradient(program, blocks)
        of_background = summed(program, self._background_gradients[:blocks])
        self._call(program, "convolve_pixels_backward", of_background, total)
        if self._motion is None:
            return total
        stored = floats(*total.shape)
        program.matmul(Matrix(stored, 3), self._motion, Matrix(total, 3))
        return stored
