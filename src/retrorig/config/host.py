"""What this machine, or the container on it, has to give; and the defaults that depend on that."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import loky
import psutil

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_LEAST_WORKERS = 8
_CGROUPS, _OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_MEMORY_FILES = {  # By controller, in versions 2 and 1: the limit, the use, and the idle cache.
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def cores() -> int:
    """Within this process's affinity and its container's CPU quota."""
    return loky.cpu_count()


def suited_threads(large_network: bool = False) -> int:
    """A large network is most of the work. Another is half, and has little to share out."""
    return min(8, cores()) if large_network else max(1, min(4, cores() // 2))


def suited_workers() -> int:
    """Return enough for the cores that the learner leaves, in a number that divides round ones."""
    free = cores() - suited_threads()
    return next((count for count in (_LEAST_WORKERS, 16) if count >= free), 32)


def has_cores_to_spare() -> bool:
    """Tell whether an evaluation can run beside training, and take little from it."""
    return cores() >= 8


def suited_groups(workers: int) -> int:
    """Return 1 for a few workers, whose groups would be too small a batch to choose actions for."""
    return 1 if workers < _LEAST_WORKERS else 2


def keep_freed_memory() -> None:
    """glibc would hand each update's large tensors back, and fault them in again for the next."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 2**25)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**28)


def available_bytes() -> int:
    """Free memory, within what is left to this process's control group and each one above it."""
    left = (limit - taken for limit, taken in _memory_of_groups())
    return max(0, min([psutil.virtual_memory().available, *left]))


def total_bytes() -> int:
    """Return the machine's memory, or the container's if that is less."""
    return min([psutil.virtual_memory().total, *(limit for limit, _ in _memory_of_groups())])


def _memory_of_groups() -> Iterator[tuple[int, int]]:
    """Yield each control group's limit, and how much of that is taken."""
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else ():
        _, controller, own = line.split(":", 2)
        for group in (Path(own), *Path(own).parents) if controller in _MEMORY_FILES else ():
            folder = _CGROUPS / controller / group.relative_to("/")
            limit, used, cache = _MEMORY_FILES[controller]
            with suppress(OSError, ValueError):  # It has no limit, or is outside the container.
                stats = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                taken = int((folder / used).read_text()) - int(stats.get(cache, 0))
                yield int((folder / limit).read_text()), taken
