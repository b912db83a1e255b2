"""Running a session's process for as long as its page's socket is open."""

import asyncio
import json
import sys
import time
from contextlib import suppress

from aiohttp import WSMsgType, web

from retrorig.ui.channel import HEADER
from retrorig.ui.jobs import Job
from retrorig.ui.session import pack

_SESSION = "from retrorig.ui.session import main; main()"
_CLOSE_SECONDS = 3.0
_FRAME_RATE = 60
_PINGS = 3


async def frames_in_flight(socket: web.WebSocketResponse) -> int:
    """Return how many frames fill the way to the page and back, timed while it is empty."""
    seconds = []
    for _ in range(_PINGS):
        started = time.monotonic()
        await socket.send_json({"type": "ping"})
        await socket.receive()
        seconds.append(time.monotonic() - started)
    return 2 + round(min(*seconds, 0.25) * _FRAME_RATE)


async def relay(socket: web.WebSocketResponse, job: Job) -> None:
    """Pass messages both ways until either side ends. The process never outlives this call."""
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-c", _SESSION, stdin=pipe, stdout=pipe, process_group=0
    )
    assert process.stdin and process.stdout
    process.stdin.write(f"{json.dumps(pack(job))}\n".encode())
    outward = asyncio.create_task(_to_page(process.stdout, socket))
    inward = asyncio.create_task(_to_session(socket, process.stdin))
    try:
        await asyncio.wait([outward, inward], return_when=asyncio.FIRST_COMPLETED)
        process.stdin.close()  # The session keeps its replay, says so, and ends.
        await asyncio.wait([outward], timeout=_CLOSE_SECONDS)
        if outward.done() and await process.wait():
            await tell(socket, "The emulator hung, crashed or was killed.")
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        outward.cancel()
        inward.cancel()
        await process.wait()


async def tell(socket: web.WebSocketResponse, error: str) -> None:
    with suppress(ConnectionError):
        await socket.send_json({"type": "error", "text": error})


async def _to_page(source: asyncio.StreamReader, socket: web.WebSocketResponse) -> None:
    with suppress(asyncio.IncompleteReadError):
        while True:
            length, is_json = HEADER.unpack(await source.readexactly(HEADER.size))
            data = await source.readexactly(length)
            with suppress(ConnectionError):
                await socket.send_frame(data, WSMsgType.TEXT if is_json else WSMsgType.BINARY)


async def _to_session(socket: web.WebSocketResponse, sink: asyncio.StreamWriter) -> None:
    with suppress(ConnectionError, ValueError):
        async for message in socket:
            if message.type != WSMsgType.TEXT or (content := message.json()) == {"type": "quit"}:
                return
            sink.write(f"{json.dumps(content)}\n".encode())
            await sink.drain()
