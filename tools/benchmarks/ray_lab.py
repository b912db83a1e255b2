"""A real Ray cluster on this machine, for tests and benchmarks.

Ray probes outside addresses, so it runs in a network namespace that has loopback only.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

# Ray would swap 127.0.0.1 for an outside address, and finds none here.
_HEAD_HOST, _NODE_HOST = "127.0.0.2", "127.0.0.3"
ADDRESS = f"{_HEAD_HOST}:6379"
MAKE_TOKEN = "ray get-auth-token --generate"
START_HEAD = "ray start --head --port 6379 --disable-usage-stats --include-dashboard false"
START_NODE = "ray start --address HEAD:6379"
_OWN_NETWORK = ["unshare", "--map-root-user", "--net"]
_HOLD = "ip link set lo up && echo ready && exec cat"
_HIDE = 'mount -t tmpfs none "$0" && exec "$@"'
_START_SECONDS = 120


def obstacle() -> str | None:
    """Why there can be no lab here."""
    if not all(map(shutil.which, ("unshare", "nsenter", "ip"))):
        return "A network namespace needs unshare, nsenter and ip."
    trial = [*_OWN_NETWORK, "--mount", "sh", "-c", _HIDE, tempfile.gettempdir(), "sh", "-c", _HOLD]
    done = subprocess.run(trial, input="", capture_output=True, text=True, check=False)
    return f"No network namespace can be made: {done.stderr}" if done.returncode else None


def kill_family(process: subprocess.Popen) -> None:
    """As a power cut would."""
    with suppress(psutil.NoSuchProcess):
        for member in [psutil.Process(process.pid), *psutil.Process(process.pid).children(True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


class Lab:
    """Each node has one CPU, and sees `private`, the learner's folder, as empty."""

    def __init__(self, private: Path) -> None:
        self._private, self._started = private, list[subprocess.Popen]()
        self._home = Path(tempfile.mkdtemp(prefix="lab"))  # Short, for the sake of socket paths.
        self.env = os.environ | {
            "HOME": str(self._home),
            "TMPDIR": str(self._home),
            "RETRORIG_HOME": str(private / "home"),
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "RAY_AUTH_MODE": "token",
            "RAY_USAGE_STATS_ENABLED": "0",
        }
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._holder = subprocess.Popen([*_OWN_NETWORK, "sh", "-c", _HOLD], **pipes)
        if self._holder.stdout.readline() != b"ready\n":
            raise RuntimeError("The network namespace was not made.")

    def start(self, *command: object, **options: Any) -> subprocess.Popen:
        enter = ["nsenter", f"--target={self._holder.pid}", "--user", "--net"]
        words = [*enter, "--preserve-credentials", *map(str, command)]
        options = {"env": self.env, "cwd": self._private, "text": True} | options
        self._started.append(subprocess.Popen(words, **options))
        return self._started[-1]

    def start_head(self) -> None:
        self.start(*MAKE_TOKEN.split(), stdout=subprocess.DEVNULL).wait()
        self.start_node(START_HEAD)

    def start_node(self, command: str = START_NODE) -> subprocess.Popen:
        words = command.replace("HEAD:6379", ADDRESS).split()
        words += ["--node-ip-address", _HEAD_HOST if "--head" in words else _NODE_HOST]
        small = ["--num-cpus=1", "--object-store-memory=200000000", "--block"]
        small += ["--include-log-monitor=false"]
        hidden = ["unshare", "--mount", "sh", "-c", _HIDE, self._private]
        log = self._home / f"node-{len(self._started)}.log"
        with log.open("w") as out:
            env = self.env | {"PYTHONUNBUFFERED": "1"}
            node = self.start(*hidden, *words, *small, cwd="/", env=env, stdout=out, stderr=out)
        by = time.monotonic() + _START_SECONDS
        while "Ray runtime started" not in log.read_text():
            if node.poll() is not None or time.monotonic() > by:
                raise RuntimeError(f"Ray did not start:\n{log.read_text()}")
            time.sleep(0.1)
        return node

    def close(self) -> None:
        for process in [*reversed(self._started), self._holder]:
            if process.poll() is None:
                kill_family(process)
        shutil.rmtree(self._home, ignore_errors=True)
