"""A job that runs in a process of its own while the master goes on."""

import math
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

from retrorig.pool.clock import TICK_SECONDS
from retrorig.pool.process import Job, WorkerProcess
from retrorig.records import State


class BackgroundJob:
    """Starts a job. It has no deadline, so a job that emulates must do that on workers."""

    def __init__(self, label: str, job: Job, state: State) -> None:
        self._process = WorkerProcess(label, state, math.inf)
        self._thread = ThreadPoolExecutor(1)
        self._outcome = self._thread.submit(self._run, job)

    def _run(self, job: Job) -> Any:
        self._process.start(job)
        self._process.receive()
        return self._process.receive()

    @property
    def progress(self) -> int:
        """How often the job has called the function that it was given."""
        return self._process.frames

    @property
    def done(self) -> bool:
        return self._outcome.done()

    def wait_a_tick(self) -> None:
        wait([self._outcome], TICK_SECONDS)

    def result(self) -> Any:
        return self._outcome.result()

    def close(self) -> None:
        self._process.kill()
        self._thread.shutdown()
        self._process.reap()
