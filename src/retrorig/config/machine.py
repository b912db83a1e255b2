"""The defaults that depend on this machine's cores."""

import os


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def suited_threads(network: str = "small") -> int:
    """A large network is most of the work. Another is half, and has little to share out."""
    return min(8, cores()) if network in ("nature", "impala") else max(1, min(4, cores() // 2))


def suited_workers() -> int:
    """One per core that the learner leaves; and never so few that acting has no batch."""
    return max(8, min(32, cores() - suited_threads()))
