"""Choosing the learner's device, and moving observations to it."""

import os

import torch

from retrorig.errors import InputError
from retrorig.records import Parts

Tensors = dict[str, torch.Tensor]


def pick_device(name: str) -> torch.device:
    present = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present += ["mps"] * torch.backends.mps.is_available() + ["cpu"]
    wanted = {"auto": present[0], "cuda": "cuda:0"}.get(name, name)
    if wanted not in present:
        raise InputError(f"There is no device {name!r} here. Use auto, {' or '.join(present)}.")
    return torch.device(wanted)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def use_threads(threads: int, workers: int) -> int:
    """Set PyTorch's threads. Without a number, take what the workers leave, up to four."""
    threads = threads or max(1, min(4, cores() - workers))
    torch.set_num_threads(threads)
    # Adam's averages for idle units decay into denormals, on which a CPU is many times slower.
    torch.set_flush_denormal(True)
    return threads


def to_device(parts: Parts, device: torch.device) -> Tensors:
    """Pixels travel as uint8; the network scales them."""
    return {name: torch.from_numpy(part).to(device) for name, part in parts.items()}
