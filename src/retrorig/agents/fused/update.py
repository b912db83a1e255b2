"""DQN's update as one program: from the frames, through the loss, to the new weights."""

import numpy as np
import torch

from retrorig.agents.devices import Tensors
from retrorig.agents.dqn.batch import PairTensors, SequenceTensors, TensorBatch
from retrorig.agents.dqn.loss import Loss, Weights
from retrorig.agents.fused.adamw import FusedAdamW
from retrorig.agents.fused.function import FusedFunction, record_forward
from retrorig.agents.fused.layers import Layer
from retrorig.agents.fused.losses import SideLoss, ValueLoss
from retrorig.agents.fused.program import Program, Team
from retrorig.observations import LABELS, Parts
from retrorig.records import PolicyInput


class FusedUpdate:
    """It does what descending `dqn_loss` does, for batches of one shape."""

    def __init__(
        self, weights: Weights, optimizer: FusedAdamW, batch: TensorBatch, threads: int
    ) -> None:
        self._config = config = weights.online.config
        self._sequences = sequences = batch.action.shape[-1]
        burn_in, times = 0, 1
        if isinstance(batch.seen, SequenceTensors):
            burn_in = config.drqn.burn_in_steps
            times = len(batch.seen.inputs.first)
        rows = range((burn_in + times) * sequences)
        valued = rows[burn_in * sequences :]
        trained = valued[: batch.action.numel()]

        team = Team(min(threads, len(rows)))
        learned = weights.online.learned
        sizes = (team, len(rows), sequences)
        self._online = FusedFunction(learned, *sizes, optimizer.gradients, weights.side)
        self._target = self._chooser = FusedFunction(weights.target, *sizes)
        if config.double_q:
            self._chooser = self._online if config.recurrent else FusedFunction(learned, *sizes)
        # The online function comes last, because it takes longest to prepare.
        self._functions = list(dict.fromkeys([self._target, self._chooser, self._online]))
        heads = self._online.head, self._chooser.head, self._target.head
        self._loss = ValueLoss(*heads, trained, learned.heads.bins, config)
        losses: list[Layer] = [self._loss]
        self._side_loss = None
        if weights.side:
            self._side_loss = SideLoss(self._online.predicted_labels, valued, config.side_loss)
            losses.append(self._side_loss)
        self._program = program = Program(team)
        record_forward(program, self._functions, rows, valued)
        reached = valued if weights.side else trained
        optimizer.record(program, self._online.record_backward(program, reached, losses))

    def __call__(self, batch: TensorBatch) -> Loss:
        if isinstance(batch.seen, SequenceTensors):
            next_rows = self._show_sequences(batch.seen)
        else:
            next_rows = self._show_pairs(batch.seen)
        self._loss.take(batch, next_rows)
        if self._side_loss:
            self._side_loss.take(batch.seen.obs[LABELS].numpy())
        self._program.run()
        of_values, mean_value, _ = self._loss.results.sum(0)
        total = of_values + (self._side_loss.results.value.sum() if self._side_loss else 0)
        errors = self._loss.results[:, 2].reshape(batch.action.shape)
        return Loss(_tensor(total), _tensor(of_values), _tensor(mean_value), _tensor(errors), {})

    def _show_pairs(self, seen: PairTensors) -> np.ndarray:
        """Return the row that each step bootstraps from."""
        for function in self._functions:
            obs = seen.obs if function is self._online else seen.next_obs
            function.show([_arrays(obs)], self._sequences)
        return np.arange(self._sequences)

    def _show_sequences(self, seen: SequenceTensors) -> np.ndarray:
        burn_in = self._config.drqn.burn_in_steps
        # A burn-in that no sequence uses is left out of the batch, and any frames will do for it.
        spans = [seen.burn_in or seen.inputs.at([0] * burn_in), seen.inputs]
        first, action, reward = (
            np.concatenate([getattr(span, name).numpy() for span in spans])
            for name in ("first", "previous_action", "previous_reward")
        )
        lengths = seen.burn_in_steps.numpy()
        begins = first[burn_in] | (first[0] & (lengths > 0))
        active = np.arange(burn_in)[:, None] < lengths
        obs = [_arrays(span.flat_obs) for span in spans]
        inputs = PolicyInput({}, first.ravel(), action.ravel(), reward.ravel())
        for function in self._functions:
            assert function.lstm
            function.show(obs, first.size)
            function.recall(inputs, seen.hidden.numpy() * ~begins[:, None])
            function.lstm.active.value[: active.size, 0] = active.ravel()
        return seen.next_time.numpy() * self._sequences + np.arange(self._sequences)


def _tensor(numbers: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(np.array(numbers))


def _arrays(obs: Tensors) -> Parts:
    return {name: part.numpy() for name, part in obs.items()}
