"""What the server refuses, and how it treats a page that is slow or silent."""

import asyncio
import shutil
import socket
from pathlib import Path

import aiohttp
import psutil
import pytest
from support import CHECKOUT

from retrorig.ui.address import Address
from retrorig.ui.served import Served
from retrorig.ui.server import Server

SOCKET = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==",
}


def with_server(scenario):
    """Run `scenario` with a client of a server on a stored run, and that server's token."""
    shutil.copytree(CHECKOUT / "tests" / "release" / "runs" / "dqn", "r")
    served, address = Served.open(["r"], [], Path("replays"), False), Address.claim(0)
    host, port = address.listener.getsockname()
    assert host == "127.0.0.1"

    async def run():
        runner = aiohttp.web.AppRunner(Server(served).application(address.token))
        await runner.setup()
        await aiohttp.web.SockSite(runner, address.listener).start()
        try:
            async with aiohttp.ClientSession(f"http://{host}:{port}") as client:
                await asyncio.wait_for(scenario(client, address.token), 120)
        finally:
            await runner.cleanup()

    asyncio.run(run())


def test_every_request_needs_the_token_the_host_and_the_origin():
    async def scenario(client, token):
        for method, path, headers, fine in (
            ("GET", "", {}, 200),
            ("GET", "main.js", {}, 200),
            ("POST", "api/index", {}, 200),
            ("GET", "video?shelf=0&name=none", {}, 400),
            ("GET", "job/play", SOCKET, 101),
        ):
            for start, more, status in (
                (f"/{token}/", {}, fine),
                (f"/{token}/", {"Host": "localhost:9", "Origin": "http://localhost:9"}, fine),
                ("/", {}, 403),
                (f"/{token[:-1]}/", {}, 403),
                ("/é/", {}, 403),
                (f"/{token}/", {"Host": "localhost.example"}, 403),
                (f"/{token}/", {"Origin": "http://127.0.0.1:9"}, 403),
                (f"/{token}/", {"Origin": "null"}, 403),
            ):
                body = "{}" if method == "POST" else None
                answer = await client.request(
                    method, start + path, headers=headers | more, data=body
                )
                assert answer.status == status, (path, start, more)
                answer.close()

    with_server(scenario)


def test_no_path_from_the_browser_is_followed():
    async def scenario(client, token):
        Path("r/replays").mkdir(exist_ok=True)
        Path("private.mp4").write_text("private")
        Path("r/replays/link.mp4").symlink_to(Path("private.mp4").absolute())
        outside = ("../../private.mp4", str(Path("private.mp4").absolute()), "link.mp4")
        for name in outside:
            answer = await client.get(f"/{token}/video", params={"shelf": 0, "name": name})
            assert (answer.status, "no replay" in await answer.text()) == (400, True)
        assert (await client.get(f"/{token}/..%2Fserver.py")).status == 404
        for call, details in (
            ("assign", {"run": 0, "workers": [0], "state": "r/states/level1.state"}),
            ("run", {"run": -1}),
            ("run", {"run": "r"}),
            ("look", []),
        ):
            assert (await client.post(f"/{token}/api/{call}", json=details)).status == 400
        for choice, cause in (
            ({"game": "Airstriker-Genesis"}, "no game"),
            ({"game": "Dojo-Genesis", "state": "level*"}, "no state"),
            ({"game": "Dojo-Genesis", "agent": str(Path("r").absolute())}, "no agent"),
        ):
            async with client.ws_connect(f"/{token}/job/play") as page:
                await page.send_json(choice)
                assert cause in (await next_text(page))["text"]

    with_server(scenario)


async def next_text(page):
    while (message := await page.receive_json())["type"] == "ping":
        await page.send_json({"type": "pong"})
    return message


def test_a_page_that_shows_no_frames_is_sent_few_and_the_game_pauses_and_a_crash_is_told():
    async def scenario(client, token):
        before = set(psutil.Process().children())
        async with client.ws_connect(f"/{token}/job/play") as page:
            await page.send_json({"game": "Dojo-Genesis"})
            assert (await next_text(page))["type"] == "begin"
            await page.send_json({"type": "pause", "paused": False})
            frames = 0
            async for message in page:
                frames += message.type == aiohttp.WSMsgType.BINARY
                if message.type == aiohttp.WSMsgType.TEXT and "stalled" in message.data:
                    break
            assert 2 <= frames <= 17
            await page.send_json({"type": "shown"})
            assert (await page.receive()).type == aiohttp.WSMsgType.BINARY
            (session,) = set(psutil.Process().children()) - before
            session.kill()
            assert "crashed" in (await next_text(page))["text"]

    with_server(scenario)


@pytest.mark.parametrize("command", [["ui"], ["train", "--ui", "--out", "r"]])
def test_a_port_that_is_taken_is_named_and_nothing_is_written(cli, command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another --port" in cli(*command, "--port", taken.getsockname()[1], status=2)
    assert not list(Path().iterdir())
