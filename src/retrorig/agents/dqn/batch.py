"""A sampled batch as tensors on the learner's device."""

from dataclasses import dataclass
from typing import Any, cast

import torch
from torch import Tensor

from retrorig.agents.devices import Tensors
from retrorig.agents.ensemble import bootstrap_masks
from retrorig.agents.networks import InputTensors
from retrorig.config.algos import EnsembleConfig
from retrorig.records import Batch, Sequences, Transitions


@dataclass(frozen=True)
class PairTensors:
    obs: Tensors
    next_obs: Tensors


@dataclass(frozen=True)
class SequenceTensors:
    """The fields are those of `Sequences`."""

    inputs: InputTensors
    next_time: Tensor
    burn_in: InputTensors | None
    burn_in_steps: Tensor
    """These stay on the CPU, where an LSTM wants its lengths."""
    hidden: Tensor

    @property
    def obs(self) -> Tensors:
        return self.inputs.obs


@dataclass(frozen=True)
class TensorBatch:
    """The steps are (batch,), or (time, batch) for sequences. Most fields are those of `Batch`."""

    seen: PairTensors | SequenceTensors
    action: Tensor
    reward: Tensor
    discount: Tensor
    valid: Tensor
    weight: Tensor
    mask: Tensor
    """It is (..., heads or 1), and tells which heads learn from each step."""
    demo_values: Tensor | None = None
    """The batch's last entries are from demos, and this is what each step led to there."""
    targets: Tensor | None = None
    """The backward update finds these, (batch, heads), for a whole episode beforehand."""


def unmoved_batch(batch: Batch, ensemble: EnsembleConfig) -> TensorBatch:
    """Return a record that still holds arrays, for `moved_whole`."""
    seen: PairTensors | SequenceTensors
    if isinstance(batch, Sequences):
        seen = SequenceTensors(
            InputTensors.unmoved(batch.inputs),
            cast(Tensor, batch.next_time),
            InputTensors.unmoved(batch.burn_in) if batch.burn_in_steps.any() else None,
            torch.from_numpy(batch.burn_in_steps),
            cast(Tensor, batch.hidden),
        )
    else:
        assert isinstance(batch, Transitions)
        seen = PairTensors(cast(Tensors, batch.obs), cast(Tensors, batch.next_obs))
    mask = batch.valid[..., None]
    if ensemble.mask_probability < 1:
        mask = mask & bootstrap_masks(batch.item, ensemble.heads, ensemble.mask_probability)
    steps: list[Any] = [batch.action, batch.reward, batch.discount, batch.valid, batch.weight, mask]
    return TensorBatch(seen, *steps)
