"""Clipping, AdamW and the averaged weights, in one pass over memory."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from retrorig.agents.fused.program import Program, floats
from retrorig.agents.fused.signals import numbers
from retrorig.agents.optimizer import learning_rate
from retrorig.config.learner import LearnerConfig

_BETAS = (0.9, 0.999)
_MOMENTS = ("exp_avg", "exp_avg_sq")
_PIECE_FLOATS = 4096  # It stays in the cache between the step and the average.
_PIECES_IN_A_TASK = 8


class FusedAdamW:
    """Its state has the form of `Optimizer`'s, so either can resume from the other's checkpoint."""

    def __init__(
        self, parameters: list[nn.Parameter], averages: Sequence[Tensor], config: LearnerConfig
    ) -> None:
        """The `averages` follow as many of the first parameters."""
        self.parameters = parameters
        self._averages = dict(zip(parameters, averages, strict=False))
        self._config = config
        self.gradients: dict[Tensor, np.ndarray] = {
            one: torch.zeros_like(one).numpy() for one in parameters
        }
        self._moments = [{name: torch.zeros_like(one) for name in _MOMENTS} for one in parameters]
        self._steps = 0
        self._settings = floats(8)

    def record(self, program: Program, gradient_parts: Iterable[np.ndarray]) -> None:
        """Record a step. Each part is measured by the task that has it in its cache."""
        squares = floats(sum(len(one) for one in self.parameters))
        parts = covered = 0
        for part in gradient_parts:
            program.call("sum_squares", squares[parts:], part)
            parts += 1
            covered += part.size
        assert covered == sum(one.numel() for one in self.parameters)
        after = program.tasks
        pieces = 0
        for weight, moments in zip(self.parameters, self._moments, strict=True):
            arrays = [numbers(weight), self.gradients[weight], *map(numbers, moments.values())]
            if weight in self._averages:
                arrays.append(numbers(self._averages[weight]))
            lines = [_flat(array) for array in arrays]  # They are all laid out alike.
            for at in range(0, weight.numel(), _PIECE_FLOATS):
                if pieces % _PIECES_IN_A_TASK == 0:
                    program.begin_task(after)
                pieces += 1
                own = [line[at : at + _PIECE_FLOATS] for line in lines]
                average = own[4] if own[4:] else None
                program.call("adamw", *own[:4], average, self._settings, squares[:parts])

    def set_next_step(self, earlier_updates: int, average_share: float) -> None:
        config = self._config
        rate = learning_rate(config, earlier_updates)
        self._steps += 1
        first, second = (1 - beta**self._steps for beta in _BETAS)
        self._settings[:] = (  # This is `AdamSettings` of native/rows.h.
            config.max_grad_norm,
            1 - rate * config.weight_decay,
            rate / first,
            1 - _BETAS[0],
            1 - _BETAS[1],
            second**-0.5,
            config.optimizer_epsilon,
            average_share,
        )

    def state_dict(self) -> dict[str, Any]:
        return {
            str(index): {"step": torch.tensor(float(self._steps)), **moments}
            for index, moments in enumerate(self._moments)
            if self._steps
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._steps = int(state["0"]["step"]) if state else 0
        for index, moments in enumerate(self._moments):
            for name, moment in moments.items():
                moment.copy_(state[str(index)][name] if state else torch.zeros(()))


def _flat(array: np.ndarray) -> np.ndarray:
    """Return a view of the numbers in the order in which memory holds them."""
    line = array.ravel("K")
    assert np.may_share_memory(line, array)
    return line
