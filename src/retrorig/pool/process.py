"""The master's handle on one worker process. Every wait here has a deadline."""

import os
import select
import signal
import socket
import struct
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import cloudpickle
import psutil

from retrorig.envs.plan import Plan
from retrorig.errors import InputError, WorkerError
from retrorig.games.states import State
from retrorig.pool.protocol import (
    BAD_INPUT,
    OK,
    Greeting,
    Pipe,
    frame_counter,
    frame_slots,
    new_shared_file,
)

Job = Callable[[Callable[[], None]], Any]
"""In place of an environment: a function to run once, given what to call on each frame."""

_POLL_MS = 100
_CLOSE_SECONDS = 2.0
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class WorkerProcess:
    """A fresh interpreter, which neither inherits an emulator nor re-imports the user's script."""

    def __init__(self, label: str, state: State, deadline_seconds: float) -> None:
        self.label = label
        self.state = state
        """The state being played, for error messages."""
        self.deadline_seconds = deadline_seconds
        self._stopped, self._cpu_seconds = "", 0.0
        self._shared_file = new_shared_file()
        self._frames = frame_counter(self._shared_file)
        ours, theirs = socket.socketpair()
        their_lifeline, self._lifeline = os.pipe()
        timeout = struct.pack("ll", int(deadline_seconds) + 1, 0)
        for option in (socket.SO_SNDTIMEO, socket.SO_RCVTIMEO):
            ours.setsockopt(socket.SOL_SOCKET, option, timeout)
        inherited = (theirs.fileno(), self._shared_file, their_lifeline)
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "retrorig.pool.worker", *map(str, inherited)],
                pass_fds=inherited,
                stdin=subprocess.DEVNULL,
                stdout=2,  # Cores and wrappers print, and our own output may be JSON.
                process_group=0,  # Ctrl-C is for the master alone.
                env=os.environ | _ONE_THREAD,
            )
        os.close(their_lifeline)
        self.pid = self._process.pid
        self._pipe = Pipe(ours)
        self._readable = select.poll()
        self._readable.register(ours, select.POLLIN)

    def start(self, task: Plan | Job) -> None:
        try:
            packed_task = cloudpickle.dumps(task)
        except Exception as error:
            raise InputError(
                f"The wrappers or the factory cannot be sent to a worker: {error}. "
                "Let them open their files and connections themselves."
            ) from None
        self.send([*sys.path, ""], packed_task, self.state)

    def greeting(self, deadline_seconds: float) -> Greeting:
        greeting: Greeting = self.receive(deadline_seconds)
        self.newest, self.final, *self.views = frame_slots(self._shared_file, greeting)
        return greeting

    def send(self, *message: Any) -> None:
        """If the worker has gone, the next `receive` says how."""
        try:
            self._pipe.send(message)
        except BlockingIOError:
            self._stop("stopped reading its commands")
        except OSError:
            pass

    def _stop(self, why: str) -> None:
        self._stopped = f"{why} and was stopped"
        self._process.kill()

    def receive(self, deadline_seconds: float | None = None) -> Any:
        frames, polls = self._frames[0], 0
        # Counting polls, and not reading the clock, leaves out any time spent suspended.
        while not self._readable.poll(_POLL_MS):
            polls = polls + 1 if self._frames[0] == frames else 0
            frames, seconds = self._frames[0], deadline_seconds or self.deadline_seconds
            if polls * _POLL_MS >= seconds * 1000:
                self._stop(f"made no progress for {seconds:g} seconds")
                raise self._error(self._fate())
        try:
            status, value = self._pipe.receive()
        except (EOFError, OSError):
            raise self._error(self._fate()) from None
        if status == OK:
            return value
        raise InputError(value) if status == BAD_INPUT else self._error(f"raised:\n{value}")

    def call(self, *message: Any) -> Any:
        self.send(*message)
        return self.receive()

    def take_cpu_seconds(self) -> float:
        before = self._cpu_seconds
        with suppress(psutil.Error):
            self._cpu_seconds = sum(psutil.Process(self.pid).cpu_times()[:2])
        return self._cpu_seconds - before

    def _fate(self) -> str:
        if self._stopped:
            return self._stopped
        try:
            status = self._process.wait(_CLOSE_SECONDS)
        except subprocess.TimeoutExpired:
            return "stopped answering"
        if status < 0:
            return f"was killed by {signal.Signals(-status).name}"
        return f"exited with status {status}"

    def _error(self, what: str) -> WorkerError:
        return WorkerError(f"{self.label} (pid {self.pid}, state {self.state.name}) {what}")

    def ask_to_close(self) -> None:
        with suppress(OSError):
            self._pipe.socket.setblocking(False)
            self._pipe.send(("close",))

    def reap(self, by: float) -> None:
        """Wait for the process until the monotonic time `by`, then kill it; free everything."""
        if self._pipe.socket.fileno() < 0:
            return
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(max(0.0, by - time.monotonic()))
        self._process.kill()
        self._process.wait()
        self._pipe.socket.close()
        os.close(self._lifeline)
        os.close(self._shared_file)
        self._frames.release()
        self.newest, self.final, self.views = {}, {}, []


def close_all(processes: list[WorkerProcess]) -> None:
    for process in processes:
        process.ask_to_close()
    by = time.monotonic() + _CLOSE_SECONDS + 0.1 * len(processes)
    while processes:
        processes.pop().reap(by)
