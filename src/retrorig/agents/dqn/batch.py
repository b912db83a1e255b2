"""A sampled batch as tensors on the learner's device."""

from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from retrorig.agents.devices import Tensors, moved, to_device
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


def as_tensors(batch: Batch, ensemble: EnsembleConfig, device: torch.device) -> TensorBatch:
    tensor = partial(moved, device=device)
    seen: PairTensors | SequenceTensors
    if isinstance(batch, Sequences):
        seen = SequenceTensors(
            InputTensors.of(batch.inputs, device),
            tensor(batch.next_time),
            InputTensors.of(batch.burn_in, device) if batch.burn_in_steps.any() else None,
            torch.from_numpy(batch.burn_in_steps),
            tensor(batch.hidden),
        )
    else:
        assert isinstance(batch, Transitions)
        seen = PairTensors(to_device(batch.obs, device), to_device(batch.next_obs, device))
    mask = batch.valid[..., None]
    if ensemble.mask_probability < 1:
        mask = mask & bootstrap_masks(batch.item, ensemble.heads, ensemble.mask_probability)
    steps = (batch.action, batch.reward, batch.discount, batch.valid, batch.weight, mask)
    return TensorBatch(seen, *map(tensor, steps))
