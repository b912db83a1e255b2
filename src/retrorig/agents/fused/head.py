"""`Heads` with one head: from the last hidden layer to each action's outputs and value."""

from collections.abc import Iterator

import numpy as np

from retrorig.agents.fused.layers import Layer
from retrorig.agents.fused.program import ADD, Matrix, Program, each, floats, spaced_rows
from retrorig.agents.fused.signals import Memory, Signal, numbers
from retrorig.agents.heads import Heads

_BINS_IN_A_TASK = 4


class Head(Layer):
    """Dueling and the mixing of actions are one matrix, which follows the linear layer.

    Only a step's own action has a gradient, but the matrix would spread it over them all. So on
    the way back, the matrix is applied to the weights instead, one bin at a time.
    """

    def __init__(self, memory: Memory, heads: Heads, x: Signal, actions: int) -> None:
        (width,) = x.shape
        bins = len(heads.bins.values) if heads.bins else 1
        self._x = x
        self._weight = numbers(heads.out.weight).reshape(-1, bins, width)
        self._bias = numbers(heads.out.bias)
        self._gradients = [memory.gradients[one] for one in heads.parameters() if memory.learns]
        self._bin_values = numbers(heads.bins.values) if heads.bins else None
        self._unmixed = Signal(floats(memory.rows, len(self._weight), bins))
        self.outputs = memory.signal(actions, bins, cleared=False)
        self.values = Signal(floats(memory.rows, actions)) if heads.bins else self.outputs[..., 0]

        dueling = len(self._weight) - actions
        identity = np.eye(actions, dtype=np.float32)
        self._centring = identity - np.float32(dueling / actions)
        self._mix = identity if heads.mix is None else numbers(heads.mix)
        self._matrix = np.ones((actions, actions + dueling), np.float32)
        if memory.learns:
            self._mixed_weight = spaced_rows(floats, bins * actions, width).reshape(bins, -1, width)
            self._one_bin = spaced_rows(memory.team.scratch, len(self._weight), width)

    def prepare(self, program: Program, rows: range) -> None:
        program.matmul(self._matrix[:, -len(self._mix) :], self._centring, self._mix)
        for at, mixed in enumerate(self._mixed_weight if self._gradients else ()):
            program.sum(self._one_bin, self._weight[:, at, None])  # This copy fits the cache.
            program.matmul(mixed, self._matrix, self._one_bin)

    def forward(self, program: Program, rows: range) -> None:
        unmixed, outputs = self._unmixed.values(rows), self.outputs.values(rows)
        program.call("dots", Matrix(unmixed, 2), self._x.values(rows), self._weight, self._bias)
        program.matmul(each(outputs), self._matrix, each(unmixed))
        if self._bin_values is not None:
            means = Matrix(self.values.values(rows), column_axes=0)
            program.call("histogram_means", means, outputs, self._bin_values)

    def backward(self, program: Program, rows: range, block: int) -> None:
        to = self._x.gradients(rows)
        gradient = Matrix(self.outputs.gradients(rows), 2)
        program.call("sparse_matmul", to, gradient, self._mixed_weight.swapaxes(0, 1), flags=ADD)

    def weight_gradients(self, program: Program, rows: range, after: int) -> Iterator[np.ndarray]:
        of_weight, of_bias = self._gradients
        gradient = self.outputs.gradients(rows)
        _, actions, bins = gradient.shape
        for at in range(bins):
            if at % _BINS_IN_A_TASK == 0:
                program.begin_task(after)
            mixed, own = self._one_bin[:actions], of_weight.reshape(self._weight.shape)[:, at]
            program.call("sparse_matmul", mixed, gradient[..., at].T, self._x.values(rows))
            program.matmul(own, self._matrix.T, mixed)
            yield own
        total = floats(actions, bins)
        program.sum(total.reshape(-1), gradient.reshape(len(rows), -1))
        program.matmul(of_bias.reshape(-1, bins), self._matrix.T, total)
        yield of_bias
