"""The master's handle on one worker process. Every wait here has a deadline."""

import os
import signal
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

import cloudpickle

from retrorig.errors import InputError, WorkerError
from retrorig.pool.clock import START_SECONDS, OwnClock
from retrorig.pool.forking import Child, give_up
from retrorig.pool.protocol import (
    BAD_INPUT,
    OK,
    SLICE,
    STEP,
    Pipe,
    frame_counter,
    new_shared_file,
)
from retrorig.records import State
from retrorig.tasks.build_spec import BuildSpec

Job = Callable[[Callable[[], None]], Any]
"""A job is a function to run once in place of an environment, given what to call on each frame."""

_CLOSE_SECONDS = 2.0


class WorkerProcess:
    """Holds one process that plays an environment or runs a job, and the pipe to it."""

    def __init__(
        self, label: str, state: State, deadline_seconds: float, table_file: int | None = None
    ) -> None:
        self.label = label
        self.state = state
        """The state being played, for error messages."""
        self.deadline_seconds = deadline_seconds
        self._stopped = ""
        self._cpu_seconds = 0.0
        self._starting = True
        self._seen_frames = 0
        self._stalled_seconds = 0.0
        with ExitStack() as theirs, ExitStack() as on_failure:
            theirs.callback(os.close, counter_file := new_shared_file())
            self._frames = frame_counter(counter_file)
            commands, answers = os.pipe(), os.pipe()
            self._pipe = Pipe(answers[0], commands[1], self._watch)
            on_failure.callback(self._pipe.close)
            theirs.callback(os.close, commands[0])
            theirs.callback(os.close, answers[1])
            table = [] if table_file is None else [table_file]
            self._process = Child([commands[0], answers[1], counter_file, *table])
            on_failure.pop_all()
        self.pid = self._process.pid
        self._clock = OwnClock(self.pid)

    def start(self, task: BuildSpec | Job) -> None:
        try:
            packed_task = cloudpickle.dumps(task)
        except Exception as error:
            raise InputError(
                f"The wrappers or the factory cannot be sent to a worker: {error}. "
                "Let them open their files and connections themselves."
            ) from None
        self._starting = True
        self.send(packed_task, self.state)

    def send(self, *message: Any) -> None:
        """Send a message. If the worker has gone, the next `receive` says how."""
        self._stalled_seconds = 0.0
        with suppress(OSError):
            self._pipe.send(message)

    def signal_step(self) -> None:
        try:  # noqa: SIM105  `suppress` would take as long as the rest.
            self._pipe.write(STEP)
        except OSError:
            pass

    def _watch(self) -> None:
        """Stop a worker that has stalled. The pipe calls this once a tick while it waits."""
        self._stalled_seconds += self._clock.tick()
        if self._frames[0] != self._seen_frames:
            self._seen_frames = self._frames[0]
            self._stalled_seconds = 0.0
        seconds = max(self.deadline_seconds, START_SECONDS if self._starting else 0)
        if self._stalled_seconds >= seconds:
            self._stopped = f"made no progress for {seconds:g} seconds and was stopped"
            self._process.kill()
            raise TimeoutError

    def receive(self) -> Any:
        """Return the next signal, or the value of the next answer."""
        self._stalled_seconds = 0.0
        try:
            message = self._pipe.receive()
        except (EOFError, OSError):
            raise self._error(self._fate()) from None
        if message is STEP or message is SLICE:
            return message
        status, value = message
        self._starting = False
        if status == OK:
            return value
        raise InputError(value) if status == BAD_INPUT else self._error(f"raised:\n{value}")

    def call(self, *message: Any) -> Any:
        self.send(*message)
        return self.receive()

    @property
    def frames(self) -> int:
        return self._frames[0]

    def kill(self) -> None:
        self._process.kill()

    def take_cpu_seconds(self) -> float:
        before, self._cpu_seconds = self._cpu_seconds, self._clock.cpu_seconds()
        return self._cpu_seconds - before

    def _fate(self) -> str:
        if self._stopped:
            return self._stopped
        self._await_exit(_CLOSE_SECONDS)
        if (status := self._process.exit_status) is None:
            return "ended" if self._process.ended else "stopped answering"
        if status < 0:
            return f"was killed by {signal.Signals(-status).name}"
        return f"exited with status {status}"

    def _error(self, what: str) -> WorkerError:
        return WorkerError(f"{self.label} (pid {self.pid}, state {self.state.name}) {what}")

    def ask_to_close(self) -> None:
        self._pipe.on_wait = give_up
        with suppress(OSError):
            self._pipe.send(("close",))

    def _await_exit(self, seconds: float) -> float:
        while seconds > 0 and not self._process.await_end():
            seconds -= self._clock.tick()
        return seconds

    def reap(self, seconds: float = 0.0) -> float:
        """Give the process `seconds` to end, then kill it and free everything. Returns the rest."""
        if self._pipe.closed:
            return seconds
        seconds = self._await_exit(seconds)
        self._process.close()
        self._pipe.close()
        self._frames.release()
        return seconds


def close_all(processes: list[WorkerProcess]) -> None:
    for process in processes:
        process.ask_to_close()
    seconds = _CLOSE_SECONDS + 0.1 * len(processes)
    while processes:
        seconds = processes.pop().reap(seconds)
