"""The routes. Each parses a request, and does its work on another thread so that the next request need not wait."""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from topicflow.errors import ConfigError, InputError, LockedError, TopicflowError
from topicflow.outputs.hidden import shown
from topicflow.project import Project
from topicflow.server.documents.query import Query
from topicflow.server.editing import Edit, documents_sheet, edit_from_upload
from topicflow.server.workspace import Workspace

# Several times a workbook of 200,000 tickets. A request is held in memory.
_LARGEST_BODY = 500_000_000

_EXCEL = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


class _Intent(BaseModel):
    """What the address of an edit says: the version that the user saw, and whether this is only a preview."""

    version: int
    dry_run: bool = False
    name: str = ""


def build_app(workspace: Workspace) -> ASGIApp:
    """Return the application, which must be put behind a `Guard`."""
    routes = [
        Route("/", _page),
        Route("/api/version", _version),
        Route("/api/documents", _documents),
        Route("/api/document", _document),
        Route("/api/sheet", _sheet),
        Route("/api/edit", _edit, methods=["POST"]),
        Route("/api/upload", _upload, methods=["POST"]),
    ]
    app = Starlette(
        routes=routes, exception_handlers=dict.fromkeys([TopicflowError, ValidationError, OSError], _failure)
    )
    app.state.workspace = workspace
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


def _sheet(request: Request) -> Response:
    workspace = _workspace(request)
    _require_editing(workspace)
    _require_texts(workspace)
    return Response(documents_sheet(Project(workspace.path)), media_type=_EXCEL)


async def _edit(request: Request) -> Response:
    def edit(project: Project, intent: _Intent, body: bytes) -> dict[str, Any]:
        wanted = Edit.model_validate_json(body)
        return project.edit(**wanted.model_dump(exclude_unset=True), dry_run=intent.dry_run)

    return await _carry_out(request, edit)


async def _upload(request: Request) -> Response:
    def edit(project: Project, intent: _Intent, body: bytes) -> dict[str, Any]:
        return edit_from_upload(project, intent.name, body, dry_run=intent.dry_run)

    return await _carry_out(request, edit)


async def _carry_out(request: Request, edit: Callable[[Project, _Intent, bytes], dict[str, Any]]) -> Response:
    """Make an edit, or a preview of it, and answer with what the page tells of it."""
    workspace = _workspace(request)
    _require_editing(workspace)
    intent = _Intent.model_validate(dict(request.query_params))
    if int(request.headers.get("content-length", 0)) > _LARGEST_BODY:
        raise HTTPException(413, f"That is over {_LARGEST_BODY // 10**6} MB. Use `topicflow edit PROJECT --from FILE`.")
    body = await request.body()

    def work() -> dict[str, Any]:
        summary = edit(workspace.project_at(intent.version), intent, body)
        snapshot = workspace.current()
        # A notice may quote a row.
        notices = shown(summary["notices"], snapshot.manifest) if snapshot.with_text else []
        told = {name: summary[name] for name in ("changed", "version", "moved", "changes")}
        return told | {"flows": summary.get("flows", []), "notices": notices}

    return JSONResponse(await run_in_threadpool(work))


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
        return PlainTextResponse(str(error), 400)
    return PlainTextResponse(str(error), 409 if isinstance(error, LockedError) else 503)
