"""The optimiser, with its schedule and the form in which checkpoints hold it."""

from typing import Any

import torch
from torch import Tensor, nn

from retrorig.config.learner import LearnerConfig


def learning_rate(config: LearnerConfig, earlier_updates: int) -> float:
    halving = config.rate_halving_steps
    age = earlier_updates * config.train_freq / halving if halving else 0
    return config.learning_rate / (1 + age)


class Optimizer:
    def __init__(self, parameters: list[nn.Parameter], config: LearnerConfig) -> None:
        self.parameters = parameters
        self._config = config
        shared: dict[str, Any] = {
            "lr": config.learning_rate,
            "eps": config.optimizer_epsilon,
            "weight_decay": config.weight_decay,
        }
        self._rule = (
            torch.optim.AdamW(parameters, fused=True, **shared)
            if config.optimizer == "adam"
            else torch.optim.RMSprop(parameters, alpha=0.95, centered=True, **shared)
        )

    def descend(self, loss: Tensor, earlier_updates: int) -> None:
        self._rule.zero_grad()
        loss.backward()
        if self._config.max_grad_norm:
            nn.utils.clip_grad_norm_(self.parameters, self._config.max_grad_norm)
        self._rule.param_groups[0]["lr"] = learning_rate(self._config, earlier_updates)
        self._rule.step()

    def state_dict(self) -> dict[str, Any]:
        return {str(index): state for index, state in self._rule.state_dict()["state"].items()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        # Fused Adam walks a moment and its weight in step, so they must be laid out alike.
        moments = {
            int(index): {
                name: torch.empty_like(self.parameters[int(index)]).copy_(value)
                if value.ndim
                else value.clone()
                for name, value in saved.items()
            }
            for index, saved in state.items()
        }
        self._rule.load_state_dict(self._rule.state_dict() | {"state": moments})
