"""A network as an ONNX model."""

import copy
import logging
import warnings
from collections.abc import Mapping

import torch
from onnxscript import ir
from torch import Tensor, nn

from retrorig.agents.agent import Network
from retrorig.agents.losses import unsquash
from retrorig.agents.networks import InputTensors, QFunction, QNetwork
from retrorig.errors import InputError
from retrorig.observations import DTYPES


class _Player(nn.Module):
    """This module is one step of `QPolicy`, with tensors in and out."""

    def __init__(self, network: QNetwork) -> None:
        super().__init__()
        self.network = copy.deepcopy(network).requires_grad_(False)
        for function in self.network.modules():
            if isinstance(function, QFunction):
                function.precision = "float32"

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        network, config = self.network, self.network.config
        obs = dict(zip(network.shapes, inputs, strict=False))
        hidden = list[Tensor]()
        if config.recurrent:
            state, *before = inputs[len(obs) :]
            step = InputTensors(
                {n: part[None] for n, part in obs.items()}, *(t[None] for t in before)
            )
            values, after = network.learned.unroll(step, state)
            values = (values + network.prior_values(step))[0]
            hidden = [after]
        else:
            values = network(obs)
        values = unsquash(values) if config.squash_values else values
        votes = (values.argmax(-1, keepdim=True) == torch.arange(network.actions)).float().sum(1)
        return votes.argmax(1), values.mean(1), *hidden


def onnx_bytes(network: Network, about: Mapping[str, str]) -> bytes:
    """Return a network as an ONNX file. Every input and output has the batch as its first axis."""
    if not isinstance(network, QNetwork):
        raise InputError("This algorithm has no ONNX form. Export it as a .safetensors file.")
    inputs = {
        name: torch.zeros(2, *shape, dtype=getattr(torch, DTYPES[name].__name__))
        for name, shape in network.shapes.items()
    }
    if recurrent := network.config.recurrent:
        inputs |= {
            "hidden": torch.zeros(2, 2 * network.config.drqn.lstm_units),
            "first": torch.ones(2, dtype=torch.bool),
            "previous_action": torch.zeros(2, dtype=torch.int64),
            "previous_reward": torch.zeros(2),
        }
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # They are about PyTorch's own code.
        program = torch.onnx.export(
            _Player(network).eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=["action", "values", *["next_hidden"] * recurrent],
            dynamic_shapes=(({0: "batch"},) * len(inputs),),
            dynamo=True,
            verbose=False,
        )
    assert program
    for node in ir.traversal.RecursiveGraphIterator(program.model.graph):
        node.metadata_props.clear()  # These hold a stack trace, with this machine's paths.
    program.model.metadata_props.update(about)
    return program.model_proto.SerializeToString()
