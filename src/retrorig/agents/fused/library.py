"""The compiled kernels, which an install has only if it found a C compiler."""

import ctypes
from ctypes import c_char_p, c_int, c_void_p
from functools import cache
from pathlib import Path

import torch

_PATH = Path(__file__).parent / "native" / "kernels.so"
_OFFERED = {"AVX512": ["AVX-512", "AVX2"], "AVX2": ["AVX2"]}  # By PyTorch's name, the best first.


class Library:
    def __init__(self, path: Path, instructions: str | None = None) -> None:
        """Without `instructions`, the kernels use the best that the processor has."""
        self.native = native = ctypes.CDLL(str(path))
        native.find_kernel.argtypes = [c_char_p, c_char_p]
        native.find_kernel.restype = c_void_p
        native.open_team.argtypes = [c_int]
        native.open_team.restype = c_void_p
        native.close_team.argtypes = [c_void_p]
        native.run_program.argtypes = [c_void_p, c_void_p, c_int, c_void_p, c_void_p]
        self.offered = [*_OFFERED.get(torch.backends.cpu.get_cpu_capability(), []), "plain C"]
        self.instructions = instructions or self.offered[0]

    def kernel(self, name: str) -> int:
        address = self.native.find_kernel(self.instructions.encode(), name.encode())
        assert address, f"There is no kernel {name}. Install retrorig again, to compile it."
        return address


@cache
def installed() -> Library | None:
    return Library(_PATH) if _PATH.exists() else None
