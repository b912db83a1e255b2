"""DQN's losses as last layers, which begin the backward pass. See native/losses.h."""

import numpy as np

from retrorig.agents.bins import Bins
from retrorig.agents.dqn.batch import TensorBatch
from retrorig.agents.fused.head import Head
from retrorig.agents.fused.layers import Layer
from retrorig.agents.fused.program import Matrix, Program, floats
from retrorig.agents.fused.signals import Signal, numbers
from retrorig.agents.losses import SIDE_GAIN
from retrorig.config.learner import MOST_BINNED_VALUE, LearnerConfig

_STEP = ("action", "next_row", "reward", "discount", "share", "counted", "demo_value")


class ValueLoss(Layer):
    """It learns the `trained` rows. Any later ones that it is given get a gradient of zero."""

    def __init__(
        self,
        online: Head,
        chooser: Head,
        target: Head,
        trained: range,
        bins: Bins | None,
        config: LearnerConfig,
    ) -> None:
        self._online = online
        self._tables = [one.values.value[trained.start :] for one in (chooser, target)]
        self._trained = trained
        self._steps = floats(len(trained), len(_STEP))
        self.results = floats(len(trained), 3)
        """A step has its share of the loss, its share of the mean value, and its absolute error."""
        self._bins = (numbers(bins.edges), numbers(bins.values)) if bins else (None, None)
        settings = [config.advantage_learning, config.squash_values, config.huber_delta]
        settings += [config.demo_margin, MOST_BINNED_VALUE, bins.blur if bins else 0]
        self._settings = np.array(settings, np.float32)

    def take(self, batch: TensorBatch, next_rows: np.ndarray) -> None:
        """Take the steps. `next_rows` count from the first of them."""
        action, valid = batch.action.numpy(), batch.valid.numpy()
        (rows, actions) = self._tables[0].shape
        if not (min(action.min(), next_rows.min()) >= 0 and action.max() < actions):
            raise ValueError(f"The batch has an action outside 0 to {actions - 1}.")
        assert next_rows.max() < rows
        counted = valid / max(1, np.count_nonzero(valid))
        rewards = batch.reward.numpy(), batch.discount.numpy()
        fields = (action, next_rows, *rewards, counted * batch.weight.numpy(), counted, -np.inf)
        steps = self._steps.reshape(*action.shape, len(_STEP))
        for column, field in enumerate(fields):
            steps[..., column] = field
        if batch.demo_values is not None:
            steps[..., -batch.demo_values.shape[-1] :, -1] = batch.demo_values.numpy()

    def backward(self, program: Program, rows: range, block: int) -> None:
        rows = range(rows.start, min(rows.stop, self._trained.stop))
        if not rows:
            return
        own = slice(rows.start - self._trained.start, rows.stop - self._trained.start)
        outputs = self._online.outputs
        program.call(
            "dqn_loss",
            self.results[own],
            Matrix(outputs.gradients(rows), 2),
            self._steps[own],
            Matrix(outputs.values(rows), 2),
            self._online.values.values(rows),
            *self._tables,
            self._settings,
            *self._bins,
        )


class SideLoss(Layer):
    def __init__(self, predicted: Signal, rows: range, weight: float) -> None:
        self._predicted = predicted
        self._rows = rows
        self._labels = Signal(floats(*predicted.value.shape))
        self.results = Signal(floats(len(predicted.value), 1))
        self._settings = np.array([SIDE_GAIN, weight / len(rows)], np.float32)

    def take(self, labels: np.ndarray) -> None:
        self._labels.values(self._rows)[:] = labels.reshape(len(self._rows), -1)

    def backward(self, program: Program, rows: range, block: int) -> None:
        losses = self.results.values(rows)
        gradient = self._predicted.gradients(rows)
        compared = self._predicted.values(rows), self._labels.values(rows)
        program.call("side_loss", losses, gradient, *compared, self._settings)
