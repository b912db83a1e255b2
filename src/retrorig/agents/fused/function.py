"""A `QFunction` as layers on its own weights, and the order in which their tasks run."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from retrorig.agents.encoders import FeatureEncoder, PixelEncoder
from retrorig.agents.fused.head import Head
from retrorig.agents.fused.layers import Layer, Linear, Lstm, RectifiedNorm, Sum
from retrorig.agents.fused.pixels import PixelConvolution
from retrorig.agents.fused.program import RELU, Matrix, Program, Team, floats
from retrorig.agents.fused.signals import BLOCK_ROWS, Memory, Signal
from retrorig.agents.fused.torsos import pixel_layers
from retrorig.agents.losses import squash
from retrorig.agents.networks import QFunction
from retrorig.observations import FEATURES, PIXELS, Parts
from retrorig.records import PolicyInput

Stage = list[tuple[Sequence[Layer], range]]
"""These tasks can run side by side. Each takes some rows through some layers."""


class FusedFunction:
    def __init__(
        self,
        function: QFunction,
        team: Team,
        rows: int,
        sequences: int,
        gradients: Mapping[Tensor, np.ndarray] | None = None,
        side: nn.ParameterDict | None = None,
    ) -> None:
        """With an LSTM, the rows are (time, sequences). With `gradients`, it can go backward."""
        self._memory = memory = Memory(team, rows, gradients or {})
        self._actions = function.actions
        self._torso: list[Layer] = []
        self._hidden: list[Layer] = []
        self._last: list[Layer] = []
        self._features: Signal | None = None
        x = first_hidden = self._dense(function.hidden, function.norm, self._encode(function))
        for at in range(0, len(function.deeper), 3):
            x = self._dense(function.deeper[at], function.deeper[at + 1], x)
        if side:
            self.predicted_labels = memory.signal(len(side["bias"]), cleared=False)
            weights = side["weight"], side["bias"]
            self._hidden.append(Linear(memory, *weights, first_hidden, self.predicted_labels))
        self.lstm: Lstm | None = None
        if hasattr(function, "lstm"):
            x = self._remember(function.lstm, x, sequences)
        self.head = Head(memory, function.heads, x, self._actions)
        self._last.append(self.head)

    def _encode(self, function: QFunction) -> Signal:
        memory = self._memory
        encoded = memory.signal(function.encoders.width_out)
        at = 0
        for encoder in function.encoders.children():
            assert isinstance(encoder, PixelEncoder | FeatureEncoder)
            out = encoded[:, at : at + encoder.width_out]
            at += encoder.width_out
            if isinstance(encoder, PixelEncoder):
                self._torso = pixel_layers(memory, encoder, out)
            else:
                weight, bias = encoder.parameters()
                self._features = Signal(floats(memory.rows, weight.shape[1]))
                self._hidden.append(Linear(memory, weight, bias, self._features, out, RELU))
        return encoded

    def _dense(self, linear: nn.Module, norm: nn.Module, x: Signal) -> Signal:
        weight, bias = linear.parameters()
        y = self._memory.signal(len(bias))
        if not isinstance(norm, nn.LayerNorm):
            self._hidden.append(Linear(self._memory, weight, bias, x, y, RELU))
            return y
        normalised = self._memory.signal(len(bias))
        self._hidden.append(Linear(self._memory, weight, bias, x, y))
        self._hidden.append(RectifiedNorm(self._memory, norm, y, normalised))
        return normalised

    def _remember(self, lstm: nn.LSTM, seen: Signal, sequences: int) -> Signal:
        memory, (width,), units = self._memory, seen.shape, lstm.hidden_size
        fed = memory.signal(lstm.input_size)
        self._before = fed.value[:, width:]
        gates = memory.signal(4 * units, cleared=False)
        weights = lstm.get_parameter("weight_ih_l0"), lstm.get_parameter("bias_ih_l0")
        self._hidden += [Sum(seen[:, None], fed[:, :width]), Linear(memory, *weights, fed, gates)]
        self.lstm = Lstm(memory, lstm, gates, sequences)
        both = memory.signal(width + units)
        self._last.append(Sum(seen[:, None], both[:, :width]))
        self._last.append(Sum(self.lstm.after[:, None, :units], both[:, width:]))
        return both

    def show(self, batches: Sequence[Parts], rows: int) -> None:
        """Take these observations as the first `rows`, one batch after the other."""
        if any(sum(len(obs[name]) for obs in batches) != rows for name in batches[0]):
            raise ValueError(f"There should be {rows} observations, one for each worker or step.")
        if self._torso:
            assert isinstance(self._torso[0], PixelConvolution)
            self._torso[0].point_to(*(obs[PIXELS] for obs in batches))
        if self._features:
            features = np.concatenate([obs[FEATURES] for obs in batches])
            self._features.value[: len(features)] = features

    def recall(self, inputs: PolicyInput, state: np.ndarray) -> None:
        """Give the LSTM its first state, and what came before each of the first rows."""
        assert self.lstm
        self.lstm.before.value[: len(state)] = state
        before = self._before[: len(inputs.first)]
        before[:, :-1] = inputs.previous_action[:, None] == np.arange(self._actions)
        before[:, -1] = squash(torch.tensor(inputs.previous_reward, dtype=torch.float32)).numpy()
        before[inputs.first] = 0

    def prepare(self, program: Program, rows: range) -> None:
        for layer in (*self._torso, *self._hidden, *self._last):
            layer.prepare(program, rows)

    def stages(self, rows: range, valued: range, threads: int) -> list[Stage]:
        """Return the forward pass's stages. Only the `valued` rows go through the last layers."""
        blocks = [rows[at : at + BLOCK_ROWS] for at in range(0, len(rows), BLOCK_ROWS)]
        torso: Stage = [(self._torso, block) for block in blocks if self._torso]
        if not self.lstm:
            return [torso, _shared(self._hidden + self._last, rows, threads)]
        hidden, head = _shared(self._hidden, rows, threads), _shared(self._last, valued, threads)
        return [torso, hidden, [([self.lstm], rows)], head]

    def record_backward(
        self, program: Program, rows: range, losses: Sequence[Layer]
    ) -> Iterator[np.ndarray]:
        """Yield each part of the weights' gradient, from within the task that finishes it."""
        torso, *stages = self.stages(rows, rows, program.team.threads)
        stages[-1] = [([*layers, *losses], own) for layers, own in stages[-1]]
        for stage in reversed(stages):
            cleared = self._memory.signals if stage is stages[-1] else []
            _record_backward(program, stage, cleared)
        before_torso = program.tasks
        _record_backward(program, torso, self._memory.block_signals)
        after_torso = program.tasks
        for layer in (*self._hidden, *filter(None, [self.lstm]), *self._last):
            yield from layer.weight_gradients(program, rows, before_torso)
        for layer in self._torso:
            yield from layer.weight_gradients(program, rows, after_torso)


def record_forward(
    program: Program, functions: Sequence[FusedFunction], rows: range, valued: range
) -> None:
    """The functions take turns by stage, so a thread seldom has to wait for another."""
    done = []
    for function in functions:
        program.begin_task(after=0)
        function.prepare(program, rows)
        done.append(program.tasks)
    threads = -(-program.team.threads // len(functions))
    for stages in zip(*(one.stages(rows, valued, threads) for one in functions), strict=True):
        for which, stage in enumerate(stages):
            for layers, own in stage:
                program.begin_task(after=done[which])
                for layer in layers:
                    layer.forward(program, own)
            done[which] = program.tasks


def _record_backward(program: Program, stage: Stage, cleared: list[Signal]) -> None:
    after = program.tasks
    for block, (layers, rows) in enumerate(stage):
        program.begin_task(after)
        for signal in cleared:
            program.call("clear", Matrix(signal.gradients(rows), len(signal.shape)))
        for layer in reversed(layers):
            layer.backward(program, rows, block)


def _shared(layers: Sequence[Layer], rows: range, threads: int) -> Stage:
    """Every task reads all the weights, so there are no more tasks than threads."""
    step = 4 * -(-len(rows) // (4 * threads))
    return [(layers, rows[at : at + step]) for at in range(0, len(rows), step)]
