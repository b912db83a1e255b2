"""The fork server: a fresh interpreter that has imported what workers need, and holds no emulator.

`multiprocessing` has one too, but its children import the user's script again.
"""

import fcntl
import gc
import importlib
import os
import select
import signal
import socket
import sys
from contextlib import closing, suppress

import cv2
import numpy as np

from retrorig.pool import worker
from retrorig.pool.forking import Surroundings
from retrorig.pool.protocol import Pipe

_MOST_DESCRIPTORS = 16
_NICER = 5
_IMPORTED_ON_USE = ("numpy.ctypeslib", "platformdirs", "ale_py")


def main() -> None:
    """Serve the master. Each child leaves `_serve`, and ends as any interpreter does."""
    requests, lifeline = map(int, sys.argv[1:])
    _die_with_master(lifeline)
    for module in _IMPORTED_ON_USE:
        with suppress(ImportError):  # ale-py is an extra.
            importlib.import_module(module)
    cv2.setNumThreads(0)
    os.chdir("/")
    gc.freeze()  # A collection would write to every page that the children share.
    report, their_lifeline, folder, errors, *inherited = _serve(socket.socket(fileno=requests))
    os.close(lifeline)
    _die_with_master(their_lifeline)
    os.fchdir(folder)
    os.dup2(errors, 1)  # Cores and wrappers print, and the master's own output may be JSON.
    os.dup2(errors, 2)
    os.close(folder)
    os.close(errors)
    with closing(Pipe(report, report)) as pipe:
        _adopt(pipe.receive())
    gc.enable()
    worker.main(*inherited)


def _serve(requests: socket.socket) -> list[int]:
    """Fork for each request, and report the child's id and later its exit status.

    It returns only in a child, with the descriptors that came with the request.
    """
    woken, waker = os.pipe()
    os.set_blocking(waker, False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
    reports: dict[int, int] = {}
    while True:
        if woken in select.select([requests.fileno(), woken], [], [])[0]:
            os.read(woken, 4096)
            while reports and (ended := os.waitpid(-1, os.WNOHANG))[0]:
                report = reports.pop(ended[0])
                _tell(report, os.waitstatus_to_exitcode(ended[1]))
                os.close(report)
            continue
        asked, descriptors, *_ = socket.recv_fds(requests, 1, _MOST_DESCRIPTORS)
        if not asked:
            os._exit(0)
        if not (pid := os.fork()):
            break
        reports[pid], *others = descriptors
        _tell(reports[pid], pid)
        for descriptor in others:
            os.close(descriptor)
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for descriptor in (requests.detach(), woken, waker, *reports.values()):
        os.close(descriptor)
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    os.setpgid(0, 0)
    return descriptors


def _tell(report: int, number: int) -> None:
    with suppress(OSError):  # The master may have stopped listening.
        os.write(report, Pipe.packed(number))


def _die_with_master(lifeline: int) -> None:
    """On Linux, the master's end closing raises SIGIO, which ends us even inside native code."""
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def _adopt(surroundings: Surroundings) -> None:
    """Become the process that the master would have started itself just now."""
    os.environ.clear()
    os.environ.update(surroundings.environment)
    sys.path[:] = surroundings.search_path
    importlib.invalidate_caches()
    np.random.seed()  # Python's own generator does this after a fork.
    # The learner cannot be spread over cores as the workers can, so it goes first.
    os.nice(max(0, surroundings.niceness + _NICER - os.nice(0)))
    if sys.platform == "linux":
        # A batch process does not push the master off its core on waking, so the master gets
        # all its commands out, and starts to learn, at once.
        with suppress(OSError):
            os.sched_setaffinity(0, surroundings.cores)
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
