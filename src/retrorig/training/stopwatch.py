"""Where the master's time goes."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Stopwatch:
    def __init__(self, *jobs: str) -> None:
        self._seconds = dict.fromkeys(jobs, 0.0)

    @contextmanager
    def timing(self, job: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self._seconds[job] += time.perf_counter() - started

    def take(self) -> dict[str, float]:
        """Each job's seconds since the last call."""
        taken, self._seconds = self._seconds, dict.fromkeys(self._seconds, 0.0)
        return taken
