"""Time as one process has it. On a busy computer a healthy worker can wait long for a core."""

import sys
from contextlib import suppress

import psutil

TICK_SECONDS = 0.1
START_SECONDS = 40.0  # Imports show no frames, and a short deadline is not meant for them.
_STATUS_IS_EXACT = sys.platform == "linux"  # macOS calls a sleeping process running.


class OwnClock:
    """Counts a process's time in ticks and reads no wall clock, so a suspension is left out."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._used_seconds = self._at_last_tick = 0.0

    def cpu_seconds(self) -> float:
        with suppress(psutil.Error):
            self._used_seconds = sum(psutil.Process(self._pid).cpu_times()[:2])
        return self._used_seconds

    def tick(self) -> float:
        """Return the seconds of the tick just past in which the process ran or slept."""
        before, self._at_last_tick = self._at_last_tick, self.cpu_seconds()
        with suppress(psutil.Error):
            if _STATUS_IS_EXACT and psutil.Process(self._pid).status() == psutil.STATUS_RUNNING:
                return min(TICK_SECONDS, self._at_last_tick - before)
        return TICK_SECONDS
