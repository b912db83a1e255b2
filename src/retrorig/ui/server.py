"""The web server behind the page."""

import asyncio
import signal
from importlib.resources import files
from pathlib import Path

from aiohttp import web
from pydantic import ValidationError
from pydantic_core import to_json

from retrorig.errors import InputError, RetrorigError
from retrorig.ui import api
from retrorig.ui.address import Address
from retrorig.ui.guard import add_headers, guard
from retrorig.ui.relay import frames_in_flight, relay, tell
from retrorig.ui.served import Served

_PAGE = Path(__file__).with_name("page")
_MOST_SESSIONS = 8
_MOST_MESSAGE_BYTES = 2**14
_HEARTBEAT_SECONDS = 10


class Server:
    def __init__(self, served: Served) -> None:
        self._served = served
        self._sockets: set[web.WebSocketResponse] = set()
        self._files = {path.name: path for path in _PAGE.iterdir()}
        self._files[""] = _PAGE / "index.html"
        self._files["plotly.js"] = Path(str(files("plotly") / "package_data" / "plotly.min.js"))

    def application(self, token: str) -> web.Application:
        app = web.Application(middlewares=[guard(token)], client_max_size=_MOST_MESSAGE_BYTES)
        app.on_response_prepare.append(add_headers)
        app.on_shutdown.append(self._close_sockets)
        app.add_routes(
            [
                web.get(f"/{token}", self._add_slash),
                web.post(f"/{token}/api/{{call}}", self._call),
                web.get(f"/{token}/video", self._video),
                web.get(f"/{token}/job/{{job}}", self._job),
                web.get(f"/{token}/{{file:[^/]*}}", self._file),
            ]
        )
        return app

    async def _add_slash(self, request: web.Request) -> web.StreamResponse:
        raise web.HTTPFound(f"{request.path}/")

    async def _file(self, request: web.Request) -> web.StreamResponse:
        if not (path := self._files.get(request.match_info["file"])):
            raise web.HTTPNotFound
        return web.FileResponse(path)

    async def _call(self, request: web.Request) -> web.StreamResponse:
        if request.match_info["call"] not in api.CALLS:
            raise web.HTTPNotFound
        function, model = api.CALLS[request.match_info["call"]]
        asked = model.model_validate_json(await request.read())
        answer = await asyncio.to_thread(function, self._served, asked)
        return web.json_response(body=to_json(answer, inf_nan_mode="null"))

    async def _video(self, request: web.Request) -> web.StreamResponse:
        asked = api.OfReplay.model_validate(dict(request.query))
        return web.FileResponse(await asyncio.to_thread(api.video_of, self._served, asked))

    async def _job(self, request: web.Request) -> web.StreamResponse:
        """Do what a socket's first message asks for, in a process that ends with the socket."""
        if request.match_info["job"] not in api.JOBS:
            raise web.HTTPNotFound
        make, model = api.JOBS[request.match_info["job"]]
        socket = web.WebSocketResponse(
            heartbeat=_HEARTBEAT_SECONDS, max_msg_size=_MOST_MESSAGE_BYTES, compress=False
        )
        await socket.prepare(request)
        self._sockets.add(socket)
        try:
            asked = model.model_validate_json(str((await socket.receive()).data))
            if len(self._sockets) > _MOST_SESSIONS:
                raise InputError(f"{_MOST_SESSIONS} games are open already. Close one of them.")
            room = await frames_in_flight(socket)
            await relay(socket, await asyncio.to_thread(make, self._served, asked, room))
        except (RetrorigError, OSError, ValidationError) as error:
            await tell(socket, str(error))
        finally:
            self._sockets.discard(socket)
            await socket.close()
        return socket

    async def _close_sockets(self, _: web.Application) -> None:
        for socket in list(self._sockets):
            await tell(socket, "The server has stopped.")
            await socket.close()


async def serve(served: Served, address: Address, over: asyncio.Event | None = None) -> int:
    """Serve until `over` is set or a signal comes, and return the exit status."""
    over = over or asyncio.Event()
    status = 0

    def on_signal(number: int) -> None:
        nonlocal status
        status = 128 + number
        over.set()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            asyncio.get_running_loop().add_signal_handler(number, on_signal, number)
    application = Server(served).application(address.token)
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=5)
    await runner.setup()
    try:
        await web.SockSite(runner, address.listener).start()
        await over.wait()
    finally:
        await runner.cleanup()
    return status
