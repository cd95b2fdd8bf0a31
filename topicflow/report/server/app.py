"""The server's routes, and the guard in front of them.

Only this machine's browser may ask anything, from the server's own page and with the token. Each route does its work
on another thread, so that the next request need not wait.
"""

import math
import re
import secrets
import time
from collections.abc import Callable
from typing import Any, Literal

from pydantic import BaseModel, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from topicflow.errors import ConfigError, InputError, LockedError, TopicflowError
from topicflow.report.server.advice import for_the_page
from topicflow.report.server.audit import AuditDesk, AuditStep
from topicflow.report.server.catalogue import Query
from topicflow.report.server.edits import EditDesk, EditParameters
from topicflow.report.server.moves import MoveChoice, MoveDesk
from topicflow.report.server.review import ReviewDesk
from topicflow.report.server.workspace import Workspace

# Several times a workbook of 200,000 tickets. A request is held in memory.
_LARGEST_BODY = 500_000_000

_EXCEL = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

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


class _ReviewParameters(BaseModel):
    """The topic whose texts are to be checked, if not all, and whether to draw a new list."""

    topic: int | None = None
    afresh: bool = False


class _SheetParameters(BaseModel):
    """The table to download, which is one whose rows can be corrected."""

    table: Literal["documents", "segments", "mentions"] = "documents"


def build_app(workspace: Workspace) -> ASGIApp:
    """Return the application, which must be put behind a `Guard`."""
    routes = [
        Route("/", _page),
        Route("/api/version", _version),
        Route("/api/documents", _documents),
        Route("/api/document", _document),
        Route("/api/sentences", _sentences),
        Route("/api/sheet", _sheet),
        Route("/api/review", _review),
        Route("/api/moves", _moves, methods=["GET", "POST"]),
        Route("/api/audit", _audit, methods=["GET", "POST"]),
        Route("/api/edit", _edit, methods=["POST"]),
        Route("/api/upload", _upload, methods=["POST"]),
    ]
    app = Starlette(
        routes=routes, exception_handlers=dict.fromkeys([TopicflowError, ValidationError, OSError], _failure)
    )
    app.state.workspace = workspace
    app.state.audit_desk = AuditDesk(workspace)
    app.state.review_desk = ReviewDesk(workspace)
    app.state.move_desk = MoveDesk(workspace)
    app.state.edit_desk = EditDesk(workspace, app.state.move_desk)
    return app


def _workspace(request: Request) -> Workspace:
    return request.app.state.workspace


def _page(request: Request) -> Response:
    page = _workspace(request).page()
    return HTMLResponse(page.html, headers={"Content-Security-Policy": page.policy})


def _version(request: Request) -> Response:
    manifest = _workspace(request).current().manifest
    counts = {name: manifest.counts[name] for name in ("added", "updated", "removed")}
    return JSONResponse({"version": manifest.version, "action": manifest.action, **counts})


def _documents(request: Request) -> Response:
    query = Query.model_validate(dict(request.query_params))
    return JSONResponse(_workspace(request).current().documents(query))


def _document(request: Request) -> Response:
    return JSONResponse(_workspace(request).current().document(request.query_params.get("id", "")))


def _sentences(request: Request) -> Response:
    return JSONResponse(_workspace(request).finder().sentence_starts(request.query_params.get("id", "")))


def _sheet(request: Request) -> Response:
    workspace = _workspace(request)
    _require_editing(workspace)
    _require_texts(workspace)
    table = _SheetParameters.model_validate(dict(request.query_params)).table
    return Response(request.app.state.edit_desk.sheet(table), media_type=_EXCEL)


def _review(request: Request) -> Response:
    wanted = _ReviewParameters.model_validate(dict(request.query_params))
    return JSONResponse(request.app.state.review_desk.listed(wanted.topic, afresh=wanted.afresh))


async def _moves(request: Request) -> Response:
    """List the unsaved moves. A POST first notes or drops some."""
    _require_editing(_workspace(request))
    desk = request.app.state.move_desk
    if request.method == "POST":
        return JSONResponse(await run_in_threadpool(desk.choose, MoveChoice.model_validate_json(await request.body())))
    return JSONResponse(await run_in_threadpool(desk.listed))


async def _audit(request: Request) -> Response:
    """Show a text of the audit's sample, or its figures. A POST first draws the sample, or stores an answer."""
    workspace, desk = _workspace(request), request.app.state.audit_desk
    _require_editing(workspace)
    await run_in_threadpool(_require_texts, workspace)
    if request.method == "POST":
        step = AuditStep.model_validate_json(await request.body())
        return JSONResponse(await run_in_threadpool(desk.take, step))
    if "figures" in request.query_params:
        return JSONResponse(await run_in_threadpool(desk.figures))
    return JSONResponse(await run_in_threadpool(desk.show, request.query_params.get("item")))


async def _edit(request: Request) -> Response:
    return await _carry_out(request, request.app.state.edit_desk.edit)


async def _upload(request: Request) -> Response:
    return await _carry_out(request, request.app.state.edit_desk.upload)


async def _carry_out(request: Request, edit: Callable[[EditParameters, bytes], dict[str, Any]]) -> Response:
    """Make or preview an edit, and answer with its summary."""
    _require_editing(_workspace(request))
    parameters = EditParameters.model_validate(dict(request.query_params))
    if int(request.headers.get("content-length", 0)) > _LARGEST_BODY:
        raise HTTPException(413, f"That is over {_LARGEST_BODY // 10**6} MB. Keep only the rows that you changed.")
    return JSONResponse(await run_in_threadpool(edit, parameters, await request.body()))


def _require_editing(workspace: Workspace) -> None:
    if workspace.read_only:
        raise HTTPException(403, "This server is read-only. Start it without --read-only to edit.")


def _require_texts(workspace: Workspace) -> None:
    if not workspace.current().with_text:
        raise HTTPException(403, "This project's report leaves the texts out. `report.text` is false.")


def _failure(request: Request, error: Exception) -> Response:
    """Answer with an expected error's message, as plain text."""
    if isinstance(error, ValidationError):
        faults = [f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}." for fault in error.errors()]
        return PlainTextResponse(" ".join(faults), 400)
    if isinstance(error, InputError | ConfigError):
        return PlainTextResponse(for_the_page(str(error)), 400)
    # What is wrong with the project itself, such as damage or a missing approval, only a command can mend.
    return PlainTextResponse(str(error), 409 if isinstance(error, LockedError) else 503)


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
