"""Checkpoints: a tree of tensors and JSON values in one safetensors file. Nothing is pickled."""

import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from retrorig.agents.devices import pick_device
from retrorig.agents.networks import make_network
from retrorig.agents.policy import QPolicy
from retrorig.config.learner import NETWORK_SETTINGS
from retrorig.config.run import Config
from retrorig.errors import InputError, check_format
from retrorig.files import write_bytes

FORMAT_VERSION = 1


class DamagedCheckpointError(InputError):
    pass


def _checksum(tree_text: str, tensors: dict[str, torch.Tensor]) -> int:
    """Safetensors notices a file that is cut short, but not one whose numbers have changed."""
    checksum = zlib.crc32(tree_text.encode())
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].numpy().tobytes(), checksum)
    return checksum


def checkpoint_bytes(tree: dict[str, Any], more: dict[str, str] | None = None) -> bytes:
    tensors: dict[str, torch.Tensor] = {}

    def reference(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, torch.Tensor | np.ndarray):
            raise InputError(f"A checkpoint holds JSON values and arrays, and not {value!r:.80}.")
        name = str(len(tensors))
        tensors[name] = torch.as_tensor(value).detach().cpu().contiguous().clone()
        return {"$tensor" if isinstance(value, torch.Tensor) else "$array": name}

    text = json.dumps(tree, default=reference)
    header = {"format_version": FORMAT_VERSION, "checksum": _checksum(text, tensors)}
    return save(tensors, {"retrorig": json.dumps(header), "tree": text, **(more or {})})


def save_checkpoint(path: Path, tree: dict[str, Any]) -> None:
    write_bytes(path, checkpoint_bytes(tree))


def load_checkpoint(path: Path) -> dict[str, Any]:
    """The tree, with its tensors on the CPU."""
    try:
        with safe_open(path, "pt") as file:
            header = json.loads(file.metadata()["retrorig"])
            check_format(header["format_version"], FORMAT_VERSION, path)
            names, text = file.keys(), file.metadata()["tree"]
            tensors = {name: file.get_tensor(name).clone() for name in names}
        if _checksum(text, tensors) != header["checksum"]:
            raise KeyError("checksum")

        def resolved(node: dict[str, Any]) -> Any:
            if "$array" in node:
                return tensors[node["$array"]].numpy()
            return tensors[node["$tensor"]] if "$tensor" in node else node

        return json.loads(text, object_hook=resolved)
    except (SafetensorError, OSError, KeyError, TypeError, json.JSONDecodeError) as error:
        raise DamagedCheckpointError(
            f"{path.resolve() if path.is_symlink() else path} is damaged or not a retrorig "
            f"checkpoint ({error}). Choose another one."
        ) from None


def policy_tree(policy: QPolicy, steps: int) -> dict[str, Any]:
    """No more than `read_policy` needs."""
    network = policy.network
    outline = {"shapes": network.shapes, "actions": network.actions, "steps": steps}
    return outline | {"learner": {"network": network.state_dict()}}


def save_policy(path: Path, policy: QPolicy, steps: int) -> None:
    save_checkpoint(path, policy_tree(policy, steps))


def read_policy(path: Path, config: Config) -> tuple[QPolicy, int]:
    """Any checkpoint's policy, and the steps that it was trained for."""
    device = pick_device(config.device)
    tree = load_checkpoint(path)
    try:
        shapes = {name: tuple(shape) for name, shape in tree["shapes"].items()}
        network = make_network(shapes, tree["actions"], config.learner, 0, device)
        network.load_state_dict(tree["learner"].get("averaged") or tree["learner"]["network"])
        return QPolicy(network), tree["steps"]
    except (KeyError, RuntimeError):
        raise InputError(
            f"{path} does not fit the network that the settings describe. Keep its run's "
            f"{', '.join(NETWORK_SETTINGS)}."
        ) from None
