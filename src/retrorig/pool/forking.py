"""Starting processes through the fork server. A master has one, from its first need to its end."""

import atexit
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache

import psutil

from retrorig.errors import WorkerError
from retrorig.pool.clock import START_SECONDS, TICK_SECONDS, OwnClock
from retrorig.pool.protocol import Pipe

# Collecting garbage during the imports finds none, and takes a tenth of the start.
_SERVER = "import gc; gc.disable(); from retrorig.pool.fork_server import main; main()"
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_REPORT_SECONDS = 2.0
_lock = threading.Lock()


@dataclass(frozen=True)
class Surroundings:
    """Holds what a child inherits, since the master's may have changed after the server began."""

    environment: dict[str, str]
    search_path: list[str]
    niceness: int
    cores: set[int]


class _Server:
    def __init__(self) -> None:
        self.requests, theirs = socket.socketpair()
        their_lifeline, self._lifeline = os.pipe()
        inherited = (theirs.fileno(), their_lifeline)
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", _SERVER, *map(str, inherited)],
                pass_fds=inherited,
                stdin=subprocess.DEVNULL,
                stdout=2,
                process_group=0,  # Ctrl-C is for the master alone.
                env=os.environ | _ONE_THREAD,
            )
        os.close(their_lifeline)

    def stop(self) -> None:
        """End the server. Its children go on, and so does the server of a master's parent."""
        if self.requests.fileno() >= 0:
            self.process.kill()  # It does nothing to a process that is not our own child.
            self.process.wait()
            self.requests.close()
            os.close(self._lifeline)


_current = cache(_Server)


def start_server() -> _Server:
    """Return the fork server. An early call lets it import while the caller does other things."""
    with _lock:
        if _current().process.poll() is not None:
            _stop_server()
        return _current()


@atexit.register
def _stop_server() -> None:
    if _current.cache_info().currsize:
        _current().stop()
        _current.cache_clear()


def _forget_parents_server() -> None:
    global _lock
    _lock = threading.Lock()
    _stop_server()


os.register_at_fork(after_in_child=_forget_parents_server)


class Child:
    """A child of the fork server, which runs `worker.main` on these descriptors.

    It has the caller's present folder, environment, search path and standard error.
    """

    def __init__(self, descriptors: Sequence[int]) -> None:
        self.exit_status: int | None = None
        """It is negative for a signal, and stays None if the server ended first."""
        self.ended = False
        self._silent_ticks = 0
        for last_try in (False, True):  # Somebody may just have killed the server.
            server = start_server()
            try:
                self.pid = self._fork(server, descriptors)
                break
            except (EOFError, ConnectionError, TimeoutError) as error:
                server.process.kill()
                server.process.wait()
                if last_try or isinstance(error, TimeoutError):
                    raise WorkerError(
                        f"No worker could be started: the fork server (pid {server.process.pid}) "
                        "ended or hung. Any reason that it gave is printed above."
                    ) from None
        self._report.on_wait = give_up
        self._process: psutil.Process | None = None
        with suppress(psutil.Error):
            self._process = psutil.Process(self.pid)  # It is not misled if the id is used again.

    def _fork(self, server: _Server, descriptors: Sequence[int]) -> int:
        clock = OwnClock(server.process.pid)
        waited = 0.0

        def watch() -> None:
            nonlocal waited
            if (waited := waited + clock.tick()) > START_SECONDS:
                raise TimeoutError

        with ExitStack() as on_failure:
            ours, theirs = socket.socketpair()
            report = ours.detach()
            self._report = Pipe(report, report, watch)
            on_failure.callback(self._report.close)
            with ExitStack() as sent:
                sent.enter_context(theirs)
                their_lifeline, self._lifeline = os.pipe()
                sent.callback(os.close, their_lifeline)
                on_failure.callback(os.close, self._lifeline)
                folder = os.open(".", getattr(os, "O_PATH", os.O_RDONLY))
                sent.callback(os.close, folder)
                own = (theirs.fileno(), their_lifeline, folder, 2)
                socket.send_fds(server.requests, [b"+"], [*own, *descriptors])
            self._report.send(_surroundings())
            pid: int = self._report.receive()
            on_failure.pop_all()
        return pid

    def await_end(self) -> bool:
        """Wait for at most a tick, and return whether the process has ended."""
        try:
            if not self.ended:
                self.exit_status = self._report.receive()
        except TimeoutError:
            # A server that is only slow will still report, and one that is stopped never will.
            self._silent_ticks += not self._alive()
            if self._silent_ticks * TICK_SECONDS < _REPORT_SECONDS:
                return False
        except (EOFError, OSError):  # The server is gone, so nobody will report.
            with suppress(psutil.Error):
                if self._process and self._alive():
                    self._process.wait(TICK_SECONDS)
            if self._alive():
                return False
        self.ended = True
        return True

    def _alive(self) -> bool:
        with suppress(psutil.Error):
            if (process := self._process) and process.is_running():
                return process.status() != psutil.STATUS_ZOMBIE
        return False

    def kill(self) -> None:
        with suppress(psutil.Error):
            if self._process and not self.ended:
                self._process.kill()

    def close(self) -> None:
        """Kill the process if it still runs, wait for that, and free its descriptors."""
        self.kill()
        while not self.await_end():
            pass
        self._report.close()
        os.close(self._lifeline)


def give_up() -> None:
    """Stop waiting for a pipe after its first tick."""
    raise TimeoutError


def _surroundings() -> Surroundings:
    cores = os.sched_getaffinity(0) if sys.platform == "linux" else set()
    return Surroundings(dict(os.environ) | _ONE_THREAD, [*sys.path, ""], os.nice(0), cores)
