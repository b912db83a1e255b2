"""The checks that every request passes, and the headers that every answer gets."""

import re
import secrets
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware
from pydantic import ValidationError

from retrorig.errors import InputError, RetrorigError

# Any port will do, because SSH may forward another.
_LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?")
_HEADERS = {
    # The chart library writes styles of its own.
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; "
    "style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def guard(token: str) -> Middleware:
    """Admit only the page itself. The token leads every path: a cookie would reach other ports."""

    @web.middleware
    async def admit(request: web.Request, handler: Handler) -> web.StreamResponse:
        host = request.headers.get("Host", "")
        if not _LOCAL_HOST.fullmatch(host):
            raise web.HTTPForbidden(text="Open this page as 127.0.0.1 or localhost.")
        if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            raise web.HTTPForbidden(text="Other sites may not use this page.")
        given = request.raw_path.removeprefix("/").partition("/")[0]
        if not secrets.compare_digest(ascii(given), ascii(token)):
            raise web.HTTPForbidden(text="Open the whole address that retrorig printed.")
        try:
            return await handler(request)
        except (InputError, ValidationError) as error:
            raise web.HTTPBadRequest(text=str(error)) from None
        except (RetrorigError, OSError) as error:
            raise web.HTTPConflict(text=str(error)) from None

    return admit


async def add_headers(_: Any, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
