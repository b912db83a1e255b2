"""Serving the page beside a trainer, from a process that takes none of the trainer's time."""

import asyncio
import json
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from retrorig.ui.address import Address

_SERVER = "from retrorig.ui.beside import main; main()"
_LAST_LOOK_SECONDS = 1.5
"""How long the server outlives the trainer, so that an open page learns how the run ended."""


@contextmanager
def page_beside(port: int, trust_code: bool) -> Iterator[Callable[[Path], None]]:
    """Print the address, and give a function that serves a run there until the block ends."""
    address = Address.claim(port)
    print(address.invitation, flush=True)
    with address.listener, ExitStack() as stack:

        def start(run: Path) -> None:
            descriptor = address.listener.fileno()
            command = [sys.executable, "-P", "-c", _SERVER]
            server = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=2, pass_fds=[descriptor], process_group=0
            )
            stack.enter_context(server)  # Its input closes however we end, and that ends it.
            assert server.stdin
            # The token goes by pipe, because other users can read a command line.
            told = json.dumps([descriptor, address.token, str(run), trust_code])
            server.stdin.write(f"{told}\n".encode())
            server.stdin.flush()

        yield start


def main() -> None:
    from retrorig.ui.served import Served
    from retrorig.ui.server import serve

    descriptor, token, run, trust_code = json.loads(sys.stdin.readline())
    served = Served.open([run], [], Path("replays"), trust_code)

    async def serve_while_trained() -> None:
        loop = asyncio.get_running_loop()
        over = asyncio.Event()

        def on_trainer_gone() -> None:
            loop.remove_reader(sys.stdin)
            loop.call_later(_LAST_LOOK_SECONDS, over.set)

        loop.add_reader(sys.stdin, on_trainer_gone)
        await serve(served, Address(socket.socket(fileno=descriptor), token), over)

    asyncio.run(serve_while_trained())
