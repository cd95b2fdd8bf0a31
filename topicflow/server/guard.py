"""Who may ask the server anything: this machine's browser, from the server's own page, with the token."""

import math
import re
import secrets
import time

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any other name may be a web site's, which has pointed it at this machine. The port is free, for the sake of tunnels.
_LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)

# Time enough for a browser to start. A ticket that no browser took must not lie about.
_TICKET_SECONDS = 60

_HEADERS = {
    # The browser must keep no text on disk, where erasing a document would not reach it.
    "Cache-Control": "no-store",
    # The page's own address holds the token.
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    # The page replaces this with a policy that allows its own scripts.
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
}


class Guard:
    """Middleware that refuses a request with a foreign Host or Origin, or without the token.

    The token is never a cookie, which a browser would also send to every other port of this machine.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._token = token
        self._ticket_deadlines: dict[str, float] = {}

    def new_ticket(self) -> str:
        """Return a secret that one request can exchange for the token."""
        ticket = secrets.token_urlsafe(32)
        self._ticket_deadlines[ticket] = time.monotonic() + _TICKET_SECONDS
        return ticket

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer one request, or pass it on."""

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        answer = self._own_answer(Request(scope)) or self._app
        await answer(scope, receive, send_with_headers)

    def _own_answer(self, request: Request) -> Response | None:
        """Return a refusal, or the way on from a ticket, or None if the request may pass."""
        host = request.headers.get("host", "")
        if not _LOOPBACK_HOST.fullmatch(host):
            return PlainTextResponse("This server answers only to 127.0.0.1 and localhost.", 403)
        own_origin = f"http://{host}"
        if request.headers.get("origin", own_origin) != own_origin:
            return PlainTextResponse("This server answers only its own page.", 403)
        if time.monotonic() < self._ticket_deadlines.pop(request.query_params.get("ticket", ""), -math.inf):
            return RedirectResponse(f"/?token={self._token}", 303)
        if not secrets.compare_digest(_token_of(request).encode(), self._token.encode()):
            advice = "The token is missing or out of date. Open the whole address that `topicflow serve` printed."
            return PlainTextResponse(advice, 401, {"WWW-Authenticate": "Bearer"})
        return None


def _token_of(request: Request) -> str:
    """Return the token that a request carries: in the address of the page itself, and otherwise in a header."""
    if request.scope["path"] == "/":
        return request.query_params.get("token", "")
    return request.headers.get("authorization", "").removeprefix("Bearer ")
