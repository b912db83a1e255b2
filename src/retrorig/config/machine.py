"""The defaults that depend on this machine's cores."""

import os


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def suited_threads() -> int:
    """The presets give the learner about half the work, and small networks stop gaining at four."""
    return max(1, min(4, cores() // 2))


def suited_workers() -> int:
    """One per core that the learner leaves; and never so few that acting has no batch."""
    return max(8, min(32, cores() - suited_threads()))
