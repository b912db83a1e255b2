"""The pipes between the server and a session's process.

The server writes lines of JSON. The session writes messages, each after a header with its length.
"""

import json
import os
import queue
import signal
import struct
import sys
import threading
from contextlib import suppress
from typing import Any

from retrorig.ui.display import ClosedError

HEADER = struct.Struct("<I?")
"""A message's length, and whether it is JSON and not a frame."""
_HANG_SECONDS = 60


class Channel:
    """This is the session's end. It takes over standard output, to which cores also print."""

    def __init__(self) -> None:
        self._out = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        with os.fdopen(os.dup(sys.stdin.fileno()), "rb") as lines:
            for line in lines:
                self._lines.put(line)
        self._lines.put(b"")

    def receive(self, seconds: float = 0.0) -> Any:
        """Return the next message, or None if none comes in time. Raise once the page has gone."""
        signal.alarm(_HANG_SECONDS)  # A core that hangs never comes back here, and so is ended.
        try:
            line = self._lines.get(timeout=seconds)
        except queue.Empty:
            return None
        if not line:
            self._lines.put(line)
            raise ClosedError
        return json.loads(line)

    def rest_watchdog(self) -> None:
        """Allow any time until the next `receive`."""
        signal.alarm(0)

    def send(self, kind: str, **details: Any) -> None:
        self._write(json.dumps({"type": kind, **details}).encode(), is_json=True)

    def send_frame(self, data: bytes) -> None:
        self._write(data, is_json=False)

    def _write(self, data: bytes, is_json: bool) -> None:
        with suppress(BrokenPipeError):  # The next `receive` finds that the server has gone.
            self._out.write(HEADER.pack(len(data), is_json) + data)
            self._out.flush()
