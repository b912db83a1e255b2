"""DQN's update as two programs, one forward and one backward, with the loss between them."""

import numpy as np
import torch
from torch import Tensor

from retrorig.agents import losses
from retrorig.agents.devices import Tensors
from retrorig.agents.dqn.batch import PairTensors, SequenceTensors, TensorBatch
from retrorig.agents.dqn.loss import Loss, Values, Weights, demo_loss, find_targets
from retrorig.agents.fused.adamw import FusedAdamW
from retrorig.agents.fused.function import FusedFunction, record_forward
from retrorig.agents.fused.program import Program, Team
from retrorig.observations import LABELS, Parts
from retrorig.records import PolicyInput


class FusedUpdate:
    """It does what descending `dqn_loss` does, for batches of one shape."""

    def __init__(
        self, weights: Weights, optimizer: FusedAdamW, batch: TensorBatch, threads: int
    ) -> None:
        self._config = config = weights.online.config
        self._heads = weights.online.learned.heads
        self._has_side_loss = weights.side is not None
        sequences = batch.action.shape[-1]
        burn_in, times = 0, 1
        if isinstance(batch.seen, SequenceTensors):
            burn_in, times = config.drqn.burn_in_steps, len(batch.seen.inputs.first)
        rows = range((burn_in + times) * sequences)
        self._valued = rows[burn_in * sequences :]
        self._trained = self._valued[: batch.action.numel()]

        team = Team(threads)
        learned, sizes = weights.online.learned, (team, len(rows), sequences)
        self._online = FusedFunction(learned, *sizes, optimizer.gradients, weights.side)
        self._target = self._chooser = FusedFunction(weights.target, *sizes)
        if config.double_q:
            self._chooser = self._online if config.recurrent else FusedFunction(learned, *sizes)
        self._functions = list(dict.fromkeys([self._online, self._target, self._chooser]))
        self._forward = Program(team)
        record_forward(self._forward, self._functions, rows, self._valued)
        self._backward = Program(team)
        reached = self._valued if self._has_side_loss else self._trained
        optimizer.record(self._backward, self._online.record_backward(self._backward, reached))

    def __call__(self, batch: TensorBatch) -> Loss:
        if isinstance(batch.seen, SequenceTensors):
            values = self._unrolled(batch.seen)
        else:
            values = self._paired(batch.seen)
        targets, _ = find_targets(values, batch, {}, self._config)
        loss = self._loss(batch, targets)
        self._backward.run()
        return loss

    def _values(self, function: FusedFunction) -> np.ndarray:
        return function.last.values.values(self._valued)[:, None]

    def _paired(self, seen: PairTensors) -> Values:
        for function in self._functions:
            obs = _rows(seen.obs if function is self._online else seen.next_obs, 1)
            assert all(len(part) == len(self._valued) for part in obs.values())
            function.show(obs)
        self._forward.run()
        functions = (self._online, self._chooser, self._target)
        return Values(*(torch.from_numpy(self._values(function)) for function in functions))

    def _unrolled(self, seen: SequenceTensors) -> Values:
        sequences, burn_in = len(seen.hidden), self._config.drqn.burn_in_steps
        # A burn-in that no sequence uses is left out of the batch, and any frames will do for it.
        spans = [seen.burn_in or seen.inputs.at([0] * burn_in), seen.inputs]
        inputs = PolicyInput(
            {},
            *(
                np.concatenate([getattr(span, name).numpy() for span in spans]).ravel()
                for name in ("first", "previous_action", "previous_reward")
            ),
        )
        obs = [_rows(span.obs, 2) for span in spans]
        assert all(sum(len(one[name]) for one in obs) == self._valued.stop for name in obs[0])
        lengths = seen.burn_in_steps.numpy()
        first = inputs.first.reshape(-1, sequences)
        begins = first[burn_in] | (first[0] & (lengths > 0))
        active = np.arange(burn_in)[:, None] < lengths
        for function in self._functions:
            assert function.lstm
            function.show(*obs)
            function.recall(inputs, seen.hidden.numpy() * ~begins[:, None])
            function.lstm.active.value[: active.size, 0] = active.ravel()
        self._forward.run()
        later = seen.next_time.numpy() * sequences + np.arange(sequences)
        now = self._values(self._online)[np.arange(later.size).reshape(later.shape)]
        tables = (now, self._values(self._chooser)[later], self._values(self._target)[later])
        return Values(*map(torch.from_numpy, tables))

    def _loss(self, batch: TensorBatch, targets: Tensor) -> Loss:
        """Return the loss, and set its gradient by the outputs. Autograd is too slow here."""
        last, rows = self._online.last, self._trained
        taken = (np.arange(len(rows)), batch.action.numpy().ravel())
        predicted = last.values.values(rows)[taken]
        errors = predicted - targets.numpy().ravel()
        if bins := self._heads.bins:
            wanted = bins.histogram(targets.ravel()).numpy()
            found = torch.from_numpy(last.outputs.values(rows)[taken]).log_softmax(-1).numpy()
            each, slopes = -(wanted * found).sum(1), np.exp(found) - wanted
        else:
            clipped = errors.clip(-self._config.huber_delta, self._config.huber_delta)
            each, slopes = clipped * (errors - clipped / 2), clipped[:, None]
        mask = batch.mask.numpy()[..., 0]
        counted = mask / np.float32(max(1, mask.sum()))
        shares = (counted * batch.weight.numpy()).ravel()
        gradient = last.outputs.gradients(rows)
        gradient.fill(0)
        gradient[taken] = slopes * shares[:, None]
        total = of_values = each @ shares
        if batch.demo_values is not None:
            total = of_values = of_values + self._demo_loss(batch, batch.demo_values)
        if self._has_side_loss:
            total = total + self._side_loss(batch.seen.obs[LABELS].numpy())
        summary = torch.tensor([total, of_values, predicted @ counted.ravel()], dtype=torch.float32)
        return Loss(*summary, torch.from_numpy(np.abs(errors).reshape(mask.shape)), spreads={})

    def _demo_loss(self, batch: TensorBatch, recorded: Tensor) -> float:
        signal = self._online.last.outputs
        outputs = torch.from_numpy(signal.values(self._trained)).requires_grad_()
        values = self._heads.values(outputs).view(*batch.action.shape, 1, -1)
        loss = demo_loss(values, batch, recorded, self._config)
        signal.gradients(self._trained)[:] += torch.autograd.grad(loss, outputs)[0].numpy()
        return loss.item()

    def _side_loss(self, labels: np.ndarray) -> float:
        signal, rows = self._online.predicted_labels, self._valued
        errors = losses.SIDE_GAIN * signal.values(rows) - labels.reshape(len(rows), -1)
        share = self._config.side_loss / len(rows)
        signal.gradients(rows)[:] = errors * (share * losses.SIDE_GAIN)
        return share * float(np.square(errors).sum()) / 2


def _rows(obs: Tensors, leading_axes: int) -> Parts:
    return {name: part.flatten(0, leading_axes - 1).numpy() for name, part in obs.items()}
