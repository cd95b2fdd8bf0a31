"""The edits that the page may ask for, and tables that go out to a spreadsheet and come back."""

import tempfile
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from topicflow.errors import InputError
from topicflow.project import Project


class Edit(BaseModel):
    """Arguments of `Project.edit`. Erasing is not among them, since it cannot be undone, and neither is any path."""

    model_config = ConfigDict(extra="forbid")

    rename: dict[int, str] = {}
    merge: list[list[int]] = []
    retire: list[int] = []
    split: dict[int, int | None] = {}
    move: dict[str, int] = {}
    unmove: list[str] = []
    ignore: list[int] = []
    unignore: list[int] = []
    new_topic: str | None = None
    documents: list[str] = []
    exact: bool = False
    learn: bool = False
    undo: bool = False
    name_afresh: bool = False


def edit_from_upload(project: Project, name: str, content: bytes, *, dry_run: bool) -> dict[str, Any]:
    """Carry out the edits in a file that the browser sent. It is on disk only for as long as that takes."""
    suffix = Path(name).suffix
    if not suffix[1:].isalnum():
        raise InputError(f"{name}: the name does not say what kind of file it is. Choose one that ends in .xlsx.")
    with tempfile.TemporaryDirectory(prefix="topicflow-") as folder:
        path = Path(folder) / f"upload{suffix}"
        path.write_bytes(content)
        try:
            summary = project.edit(from_file=path, dry_run=dry_run)
        except InputError as error:
            raise InputError(str(error).replace(str(path), name)) from None
    return summary | {"notices": [notice.replace(str(path), name) for notice in summary["notices"]]}


def documents_sheet(project: Project) -> bytes:
    """Return the `documents` table with its texts, as an Excel file."""
    with tempfile.TemporaryDirectory(prefix="topicflow-") as folder:
        path = Path(folder) / "documents.xlsx"
        project.export("documents", path, with_text=True)
        return path.read_bytes()
