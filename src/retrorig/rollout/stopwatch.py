"""Where the master's time goes."""

import time
from collections import defaultdict


class Stopwatch:
    def __init__(self) -> None:
        self.seconds = defaultdict[str, float](float)
        self._job = ""
        self._since = 0.0

    def switch(self, job: str = "") -> None:
        """End the job under way, and start this one, if any."""
        now = time.perf_counter()
        if self._job:
            self.seconds[self._job] += now - self._since
        self._job = job
        self._since = now

    def take(self) -> dict[str, float]:
        """Return the metrics since the last call."""
        jobs = ("acting", "learning", "waiting", "emulating")
        return {f"seconds_{job}": self.seconds.pop(job, 0.0) for job in jobs}
