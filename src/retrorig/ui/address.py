"""Where the page listens, and the token that guards it."""

import secrets
import socket
from dataclasses import dataclass, field
from typing import Self

from retrorig.errors import InputError

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Address:
    listener: socket.socket
    token: str = field(default_factory=lambda: secrets.token_urlsafe(24), repr=False)

    @classmethod
    def claim(cls, port: int) -> Self:
        """Listen on a port of the loopback address, or with 0 on any that is free."""
        try:
            return cls(socket.create_server((LOOPBACK, port)))
        except (OSError, OverflowError) as error:
            raise InputError(
                f"Cannot listen on port {port}: {error}. Choose another --port, or leave it out."
            ) from None

    @property
    def invitation(self) -> str:
        """The lines that tell the user how to open the page. The first holds the address."""
        port = self.listener.getsockname()[1]
        return (
            f"Open http://{LOOPBACK}:{port}/{self.token}/\n"
            f"  from another machine, first run there: ssh -N -L {port}:{LOOPBACK}:{port} THIS-HOST"
        )
