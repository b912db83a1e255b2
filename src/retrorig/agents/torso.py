"""The user's own torso, in place of our encoders."""

import inspect
from typing import Any

import torch
from torch import nn

from retrorig.agents.devices import Tensors
from retrorig.agents.encoders import Scaler
from retrorig.config.learner import LearnerConfig
from retrorig.errors import InputError
from retrorig.observations import DTYPES, FEATURES, Shapes, as_public, space_of, unlabelled
from retrorig.user_code import code_name, described, imported


class Torso(nn.Module):
    """A torso is built from the observation's shape, or like SB3's from an `observation_space`."""

    def __init__(self, shapes: Shapes, config: LearnerConfig) -> None:
        super().__init__()
        self._name = code_name(config.network)
        build = imported(config.network)
        scaled = (name for name in shapes if name != FEATURES)
        self.scalers = nn.ModuleDict({name: Scaler(name, shapes[name], config) for name in scaled})
        wants_space = "observation_space" in inspect.signature(build).parameters
        try:
            self.module = build(space_of(shapes) if wants_space else as_public(dict(shapes)))
        except Exception as error:
            raise InputError(
                f"The network {self._name} cannot be built: {described(error)}. It is called "
                f"with the observation's shape alone, {as_public(shapes)}."
            ) from None
        if not isinstance(self.module, nn.Module):
            raise InputError(f"{self._name} gave {self.module!r:.80}. Give a torch.nn.Module.")
        self.width_out = self._checked_width(shapes)

    @torch.no_grad()
    def _checked_width(self, shapes: Shapes) -> int:
        widths = set()
        for batch in (3, 1):  # Acting may have a batch of one, which `squeeze` would lose.
            given = {name: (batch, *shape) for name, shape in shapes.items()}
            zeros = {
                n: torch.zeros(s, dtype=getattr(torch, DTYPES[n].__name__))
                for n, s in given.items()
            }
            try:
                out: Any = self(zeros)
            except Exception as error:
                raise InputError(
                    f"The network {self._name} fails on a batch of shape {as_public(given)}: "
                    f"{described(error)}. Size its layers by the shape that it is built with."
                ) from None
            shape = tuple(out.shape) if isinstance(out, torch.Tensor) else ()
            widths.add(shape[1:])
            if len(shape) != 2 or shape[0] != batch or not shape[1] or len(widths) > 1:
                raise InputError(
                    f"The network {self._name} turns a batch of shape {as_public(given)} into "
                    f"{shape or f'{out!r:.80}'}. Give one tensor of shape ({batch}, features), "
                    "as nn.Flatten does; retrorig adds the value heads."
                )
        return shape[1]

    def forward(self, obs: Tensors) -> torch.Tensor:
        # Dropout and batch norm train only in the pass that is learned from.
        learning = torch.is_grad_enabled() and any(p.requires_grad for p in self.parameters())
        if learning != self.module.training:
            self.module.train(learning)
        parts = unlabelled(obs).items()
        scaled = {n: self.scalers[n](part) if n in self.scalers else part for n, part in parts}
        return self.module(as_public(scaled))
