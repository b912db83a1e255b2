"""Checkpoints: a tree of tensors and JSON values in one safetensors file. Nothing is pickled."""

import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from retrorig.errors import InputError, check_format
from retrorig.files import write_bytes
from retrorig.store.migrate.checkpoints import upgrade_checkpoint

FORMAT_VERSION = 3
_DAMAGE = (
    SafetensorError,
    OSError,
    LookupError,
    TypeError,
    ValueError,
    AttributeError,
    RecursionError,
)


class DamagedCheckpointError(InputError):
    pass


def _checksum(tree_text: str, tensors: dict[str, torch.Tensor]) -> int:
    """Return a checksum, since safetensors does not notice that a file's numbers have changed."""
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
    """Return the tree in today's format, with its tensors on the CPU."""
    try:
        with safe_open(path, "pt") as file:
            header = json.loads(file.metadata()["retrorig"])
            check_format(header["format_version"], FORMAT_VERSION, path)
            names = file.keys()
            text = file.metadata()["tree"]
            tensors = {name: file.get_tensor(name).clone() for name in names}
        if _checksum(text, tensors) != header["checksum"]:
            raise KeyError("checksum")

        def resolved(node: dict[str, Any]) -> Any:
            if "$array" in node:
                return tensors[node["$array"]].numpy()
            return tensors[node["$tensor"]] if "$tensor" in node else node

        return upgrade_checkpoint(json.loads(text, object_hook=resolved), header["format_version"])
    except InputError:
        raise
    except _DAMAGE as error:
        raise DamagedCheckpointError(
            f"{path.resolve() if path.is_symlink() else path} is damaged or not a retrorig "
            f"checkpoint ({error}). Choose another one."
        ) from None
