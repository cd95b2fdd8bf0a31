"""The edits that the page asks for: making or previewing each with `Project.edit`, and the workbook's round trip."""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from topicflow.errors import InputError, LockedError
from topicflow.exports.hidden import shown
from topicflow.project import Project
from topicflow.report.server.advice import for_the_page
from topicflow.report.server.moves import MoveDesk, as_arguments
from topicflow.report.server.parts import place_of
from topicflow.report.server.workspace import Workspace
from topicflow.store.unsaved import Part

# The fields of an edit's summary that the page shows, and what stands for each where an edit has nothing to tell.
_REPORTED: dict[str, Any] = {
    "changed": False,
    "version": None,
    "message": "",
    "movements": [],
    "new_topics": [],
    "renamed": [],
}


class EditParameters(BaseModel):
    """An edit's query string: the version that the user saw, whether to preview only, and an upload's name."""

    version: int
    dry_run: bool = False
    name: str = ""


class Edit(BaseModel):
    """Arguments of `Project.edit`. Erasing is not among them, since it cannot be undone, and neither is any path.

    Attributes:
        parts: What a new topic starts from.
        within: The parts to which its `search` is limited, if the list was filtered.
        unsaved: Whether to save the unsaved moves too. Those to a new topic wait for an edit that makes one.
    """

    model_config = ConfigDict(extra="forbid")

    rename: dict[int, str] = {}
    merge: list[list[int]] = []
    retire: list[int] = []
    split: dict[int, int | None] = {}
    ignore: list[int] = []
    unignore: list[int] = []
    accept: list[int] = []
    new_topic: str | None = None
    search: str | None = None
    exact: bool = False
    add_boundary: list[str] = []
    remove_boundary: list[str] = []
    shift_boundary: dict[str, int] = {}
    learn: bool = False
    undo: bool = False
    redo: bool = False
    name_afresh: bool = False

    parts: list[Part] = []
    within: list[Part] = []
    unsaved: bool = False


class EditDesk:
    """Carries edits out one at a time, so that an edit waits for its own preview and does not find the lock held."""

    def __init__(self, workspace: Workspace, moves: MoveDesk) -> None:
        self._workspace = workspace
        self._moves = moves
        self._lock = threading.Lock()

    def edit(self, parameters: EditParameters, body: bytes) -> dict[str, Any]:
        """Make or preview an `Edit`. An unsaved move that no longer holds is left out, and stays in the list."""
        wanted = Edit.model_validate_json(body)
        with self._project_at(parameters.version) as project:
            moves = [move for move in self._moves.checked() if not move.problem] if wanted.unsaved else []
            if wanted.new_topic is None:
                moves = [move for move in moves if move.to != "new"]
            arguments = wanted.model_dump(exclude_unset=True, exclude={"parts", "within", "unsaved"}) | as_arguments(
                moves
            )
            arguments["documents"] += map(place_of, wanted.parts)
            if wanted.within:
                arguments["within"] = list(map(place_of, wanted.within))
            summary = project.edit(**arguments, dry_run=parameters.dry_run)
            if not parameters.dry_run:
                self._moves.drop(moves)
        return self._reported(summary)

    def upload(self, parameters: EditParameters, content: bytes) -> dict[str, Any]:
        """Make or preview the edits in a file that the browser sent. It is on disk only for as long as that takes."""
        name = parameters.name
        suffix = Path(name).suffix
        if not suffix[1:].isalnum():
            raise InputError(f"{name}: the name does not say what kind of file it is. Choose one that ends in .xlsx.")
        with (
            self._project_at(parameters.version) as project,
            tempfile.TemporaryDirectory(prefix="topicflow-") as folder,
        ):
            path = Path(folder) / f"upload{suffix}"
            path.write_bytes(content)
            try:
                summary = project.edit(from_file=path, dry_run=parameters.dry_run)
            except InputError as error:
                raise InputError(str(error).replace(str(path), name)) from None
        return self._reported(summary | {"notices": [notice.replace(str(path), name) for notice in summary["notices"]]})

    def sheet(self, table: str) -> bytes:
        """Return a table with its texts, as an Excel file."""
        with tempfile.TemporaryDirectory(prefix="topicflow-") as folder:
            path = Path(folder) / "sheet.xlsx"
            Project(self._workspace.path).export(table, path, with_text=True)
            return path.read_bytes()

    @contextmanager
    def _project_at(self, version: int) -> Iterator[Project]:
        """Open the project for an edit, unless it has changed since the user saw it at this version."""
        with self._lock:
            project = Project(self._workspace.path)
            if project.info["version"] != version:
                raise LockedError(
                    "The project has changed since this page was drawn, so nothing was edited. "
                    "Close this, and look again."
                )
            yield project

    def _reported(self, summary: dict[str, Any]) -> dict[str, Any]:
        snapshot = self._workspace.current()
        # A notice may quote a row.
        notices = shown(summary["notices"], snapshot.manifest) if snapshot.with_text else []
        reported = {name: summary.get(name, absent) for name, absent in _REPORTED.items()}
        return reported | {"notices": list(map(for_the_page, notices))}
