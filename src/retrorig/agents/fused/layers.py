"""Layers that take vectors. A layer computes nothing: it records the calls that will."""

from collections.abc import Iterator

import numpy as np
from torch import Tensor, nn

from retrorig.agents.fused.program import ADD, RELU, Program, floats
from retrorig.agents.fused.signals import Memory, Signal, numbers

_PIECE_FLOATS = 24_576  # Of a weight's gradient, for one task.
_BAND_ROWS = 32  # Of a weight, for one product. They are read side by side, a line at a time.


class Layer:
    def prepare(self, program: Program, rows: range) -> None:
        """Bring the weights into the form that the passes read. It precedes every forward pass."""

    def forward(self, program: Program, rows: range) -> None:
        raise NotImplementedError

    def backward(self, program: Program, rows: range, block: int) -> None:
        """Add to the input's gradient. `block` counts the parts into which the batch is cut."""
        raise NotImplementedError

    def weight_gradients(self, program: Program, rows: range, after: int) -> Iterator[np.ndarray]:
        """Begin tasks that find them. Yield each finished part from within its task."""
        return iter(())


class Linear(Layer):
    def __init__(
        self, memory: Memory, weight: Tensor, bias: Tensor, x: Signal, y: Signal, flags: int = 0
    ) -> None:
        self._weight = numbers(weight)
        self._bias = numbers(bias)
        assert self._weight.shape == (*y.shape, *x.shape)
        self._gradients = [memory.gradients[one] for one in (weight, bias) if memory.learns]
        self._x = x
        self._y = y
        self._flags = flags

    def forward(self, program: Program, rows: range) -> None:
        x, y = self._x.values(rows), self._y.values(rows)
        program.call("dots", y, x, self._weight, self._bias, flags=self._flags)

    def backward(self, program: Program, rows: range, block: int) -> None:
        gradient = self._y.gradients(rows)
        if self._flags & RELU:
            program.call("relu_backward", gradient, self._y.values(rows))
        if self._x.gradient is not None:
            for at in range(0, len(self._weight), _BAND_ROWS):
                band = slice(at, at + _BAND_ROWS)
                to = self._x.gradients(rows)
                program.matmul(to, gradient[:, band], self._weight[band], flags=ADD)

    def weight_gradients(self, program: Program, rows: range, after: int) -> Iterator[np.ndarray]:
        of_weight, of_bias = self._gradients
        gradient = self._y.gradients(rows)
        step = 6 * max(1, _PIECE_FLOATS // of_weight.shape[1] // 6)
        for at in range(0, len(of_weight), step):
            program.begin_task(after)
            piece = slice(at, at + step)
            program.matmul(of_weight[piece], gradient.T[piece], self._x.values(rows))
            yield of_weight[piece]
        program.sum(of_bias, gradient)
        yield of_bias


class RectifiedNorm(Layer):
    """Layer normalisation and then ReLU. It overwrites its input."""

    def __init__(self, memory: Memory, norm: nn.LayerNorm, x: Signal, y: Signal) -> None:
        self._weight = numbers(norm.weight)
        self._bias = numbers(norm.bias)
        self._gradients = [memory.gradients[one] for one in norm.parameters() if memory.learns]
        self._x = x
        self._y = y
        self._inverse_spread = Signal(floats(memory.rows, 1))

    def forward(self, program: Program, rows: range) -> None:
        x, y, inverse = (one.values(rows) for one in (self._x, self._y, self._inverse_spread))
        program.call("layer_norm", y, x, self._weight, self._bias, inverse)

    def backward(self, program: Program, rows: range, block: int) -> None:
        x, y, inverse = (one.values(rows) for one in (self._x, self._y, self._inverse_spread))
        gradient, to = self._y.gradients(rows), self._x.gradients(rows)
        program.call("relu_backward", gradient, y)
        program.call("layer_norm_backward", to, gradient, x, self._weight, inverse)

    def weight_gradients(self, program: Program, rows: range, after: int) -> Iterator[np.ndarray]:
        program.begin_task(after)
        terms = (self._x.values(rows), self._y.gradients(rows))
        for total, parts in zip(self._gradients, terms, strict=True):
            program.sum(total, parts)
            yield total


class Sum(Layer):
    """It sums over the axis before the last. Over an axis of one, it copies."""

    def __init__(self, x: Signal, y: Signal) -> None:
        self._x = x
        self._y = y

    def forward(self, program: Program, rows: range) -> None:
        program.sum(self._y.values(rows), self._x.values(rows))

    def backward(self, program: Program, rows: range, block: int) -> None:
        to = self._x.gradients(rows)
        program.sum(to, np.broadcast_to(self._y.gradients(rows)[..., None, :], to.shape), ADD)


class Lstm(Layer):
    """Rows are (time, sequences), and `gates` come with the input's share already in them."""

    def __init__(self, memory: Memory, lstm: nn.LSTM, gates: Signal, sequences: int) -> None:
        self._sequences = sequences
        self._gates = gates
        shape = (sequences + memory.rows, 2 * lstm.hidden_size)
        states = Signal(floats(*shape), floats(*shape) if memory.learns else None)
        self.before = states[:-sequences]
        """A state is the hidden vector and then the cell's. The caller sets the first time's."""
        self.after = states[sequences:]
        memory.signals.append(self.after)
        self.active = Signal(floats(memory.rows, 1))
        """Where the caller sets it to 0, a step leaves the state as it is."""
        self.active.value[:] = 1
        weights = lstm.get_parameter("weight_hh_l0"), lstm.get_parameter("bias_hh_l0")
        self._recurrence = Linear(memory, *weights, self.before[:, : lstm.hidden_size], gates, ADD)

    def _times(self, rows: range) -> list[range]:
        return [rows[at : at + self._sequences] for at in range(0, len(rows), self._sequences)]

    def forward(self, program: Program, rows: range) -> None:
        for now in self._times(rows):
            self._recurrence.forward(program, now)
            signals = (self.after, self.before, self._gates, self.active)
            program.call("lstm_cell", *(one.values(now) for one in signals))

    def backward(self, program: Program, rows: range, block: int) -> None:
        for now in reversed(self._times(rows)):
            gradients = (one.gradients(now) for one in (self._gates, self.before, self.after))
            values = (one.values(now) for one in (self.after, self.before, self._gates))
            program.call("lstm_cell_backward", *gradients, *values)
            if now.start > rows.start:
                self._recurrence.backward(program, now, block)

    def weight_gradients(self, program: Program, rows: range, after: int) -> Iterator[np.ndarray]:
        return self._recurrence.weight_gradients(program, rows, after)
