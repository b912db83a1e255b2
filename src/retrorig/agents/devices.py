"""Choosing the learner's device, and moving observations to it."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import is_dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import torch

from retrorig.errors import InputError
from retrorig.observations import Parts

Tensors = dict[str, torch.Tensor]
_ALIGNMENT = 64


def pick_device(name: str) -> torch.device:
    """Return a device that works. `auto` is the first such GPU, and otherwise the CPU."""
    if name == "cpu":
        return torch.device(name)
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    gpus += ["mps"] * torch.backends.mps.is_available()
    if name == "auto":
        return _first_working(*gpus)
    wanted = "cuda:0" if name == "cuda" else name
    if wanted not in gpus:
        known = " or ".join([*gpus, "cpu"])
        raise InputError(f"There is no device {name!r} here. Use auto, {known}.")
    if fault := _fault(wanted):
        raise InputError(f"{fault} Use auto or cpu.")
    return torch.device(wanted)


@cache
def _first_working(*gpus: str) -> torch.device:
    if working := next((gpu for gpu in gpus if not _fault(gpu)), None):
        return torch.device(working)
    if gpus:
        warnings.warn(f"{_fault(gpus[0])} The CPU is used instead.", stacklevel=1)
    return torch.device("cpu")


@cache
def _fault(gpu: str) -> str:
    """Say why a GPU fails, if it does. PyTorch counts cards that its build or driver cannot run."""
    try:
        square = torch.ones(2, 2, device=gpu)
        (square @ square).sum().item()
    except Exception as error:  # CUDA's lazy start raises several kinds, with no other base.
        why = str(error).strip().partition("\n")[0].rstrip(".")
        return f"PyTorch cannot use the device {gpu}: {why}."
    return ""


def hardware_of(device: str) -> str:
    """Return the kind of hardware that presets go by: cpu or gpu."""
    return "cpu" if pick_device(device).type == "cpu" else "gpu"


def use_threads(threads: int) -> None:
    torch.set_num_threads(threads)
    # Adam's averages for idle units decay into denormals, on which a CPU is many times slower.
    torch.set_flush_denormal(True)
    warnings.filterwarnings("ignore", "The value of the smallest subnormal")  # NumPy before 2.4.


def uses_bfloat16(precision: str, device: torch.device) -> bool:
    """Tell whether to learn in bfloat16, which is far slower than float32 where it is emulated."""
    if precision != "auto":
        return precision == "bfloat16"
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    # PyTorch has no public way to ask this in every version that we support.
    native = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    return device.type == "cpu" and native()


def moved(array: np.ndarray | torch.Tensor, device: torch.device) -> torch.Tensor:
    """Return an array as a tensor on a device. Pinning lets a GPU take it without a wait."""
    tensor = torch.as_tensor(array)
    if device.type == "cuda" and tensor.is_cpu:
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def mapped(record: Any, kind: type, change: Callable[[Any], Any]) -> Any:
    """Change everything of one kind in a nest of dataclasses, dicts and tuples."""
    if isinstance(record, kind):
        return change(record)
    if isinstance(record, tuple):
        return tuple(mapped(item, kind, change) for item in record)
    if isinstance(record, dict):
        return {name: mapped(item, kind, change) for name, item in record.items()}
    if is_dataclass(record) and not isinstance(record, type):
        return type(record)(*(mapped(item, kind, change) for item in vars(record).values()))
    return record


def moved_whole(record: Any, device: torch.device) -> Any:
    """Return a record with its arrays as tensors on a device. A GPU gets them all in one copy."""
    if not runs_ahead(device):
        return mapped(record, np.ndarray, partial(torch.as_tensor, device=device))
    arrays: list[np.ndarray] = []
    mapped(record, np.ndarray, arrays.append)
    starts = np.cumsum([0, *(array.nbytes + -array.nbytes % _ALIGNMENT for array in arrays)])
    packed = torch.empty(starts[-1], dtype=torch.uint8, pin_memory=device.type == "cuda")
    for array, start in zip(arrays, starts, strict=False):
        np.ndarray(array.shape, array.dtype, packed.numpy().data, start)[...] = array
    there = moved(packed, device)
    next_start = iter(starts)

    def unpacked(array: np.ndarray) -> torch.Tensor:
        own = there[next(next_start) :][: array.nbytes]
        return own.view(getattr(torch, array.dtype.name)).view(array.shape)

    return mapped(record, np.ndarray, unpacked)


def free_bytes(gpu: torch.device) -> int:
    return torch.cuda.mem_get_info(gpu)[0]


def runs_ahead(device: torch.device) -> bool:
    """Tell whether a device queues its work, so that reading a result means waiting."""
    return device.type == "cuda"


def fetch(tensor: torch.Tensor) -> Callable[[], np.ndarray]:
    """Start a copy to the CPU. The function waits for that copy alone, and not for later work."""
    if not tensor.is_cuda:
        return tensor.cpu().numpy
    copy = tensor.to("cpu", non_blocking=True)
    arrived = torch.cuda.Event()
    arrived.record(torch.cuda.current_stream(tensor.device))

    def result() -> np.ndarray:
        arrived.synchronize()
        return copy.numpy()

    return result


def to_device(parts: Parts, device: torch.device) -> Tensors:
    """Return an observation on a device. Pixels travel as uint8, and the network scales them."""
    return moved_whole(parts, device)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed PyTorch's own generator for a while, since the user's layers draw from it."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield
