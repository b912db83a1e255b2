"""Checkpoints: a tree of tensors and JSON values in one safetensors file. Nothing is pickled."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from retrorig.agents.networks import QNetwork, make_network
from retrorig.config.learner import NETWORK_SETTINGS, LearnerConfig
from retrorig.errors import InputError, check_format
from retrorig.files import write_bytes

FORMAT_VERSION = 1


def save_checkpoint(path: Path, tree: dict[str, Any]) -> None:
    tensors: dict[str, torch.Tensor] = {}

    def without_tensors(node: Any, where: str) -> Any:
        if isinstance(node, torch.Tensor):
            tensors[where] = node.detach().cpu().contiguous()
            return {"$tensor": where}
        if isinstance(node, dict):
            return {key: without_tensors(value, f"{where}/{key}") for key, value in node.items()}
        return node

    outline = {"format_version": FORMAT_VERSION, "tree": without_tensors(tree, "")}
    write_bytes(path, save(tensors, {"retrorig": json.dumps(outline)}))


def load_checkpoint(path: Path) -> dict[str, Any]:
    """The tree, with its tensors on the CPU."""
    try:
        with safe_open(path, "pt") as file:
            text = file.metadata()["retrorig"]
            check_format(json.loads(text)["format_version"], FORMAT_VERSION, path)

            def with_tensor(node: dict[str, Any]) -> Any:
                return file.get_tensor(node["$tensor"]) if "$tensor" in node else node

            return json.loads(text, object_hook=with_tensor)["tree"]
    except (SafetensorError, OSError, KeyError, TypeError, json.JSONDecodeError) as error:
        raise InputError(
            f"{path} is damaged or not a retrorig checkpoint ({error}). Choose another one."
        ) from None


def load_network(path: Path, config: LearnerConfig, device: torch.device) -> tuple[QNetwork, int]:
    """The network, and the steps that it was trained for."""
    tree = load_checkpoint(path)
    try:
        shapes = {name: tuple(shape) for name, shape in tree["shapes"].items()}
        network = make_network(shapes, tree["actions"], config, 0, device)
        network.load_state_dict(tree["learner"]["network"])
        return network, tree["steps"]
    except (KeyError, RuntimeError):
        raise InputError(
            f"{path} does not fit the network that the settings describe. Keep its run's "
            f"{', '.join(NETWORK_SETTINGS)}."
        ) from None
