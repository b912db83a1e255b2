"""The process that does one job for one page. A process can hold only one emulator."""

import base64
import pickle
import traceback
import warnings
from contextlib import suppress

import cv2

from retrorig.errors import RetrorigError
from retrorig.ui.channel import Channel
from retrorig.ui.display import ClosedError
from retrorig.ui.jobs import Job


def pack(job: Job) -> str:
    return base64.b64encode(pickle.dumps(job)).decode()


def main() -> None:
    cv2.setNumThreads(0)
    channel = Channel()
    warnings.showwarning = lambda message, *_, **__: channel.send("note", text=str(message))
    try:
        with suppress(ClosedError):
            # The first line is the server's own. Nothing from the browser is unpickled.
            pickle.loads(base64.b64decode(channel.receive(60)))(channel)
    except (RetrorigError, OSError) as error:
        channel.send("error", text=str(error))
    except Exception as error:
        traceback.print_exc()
        channel.send("error", text=f"This failed with {error!r}. The terminal has the details.")
