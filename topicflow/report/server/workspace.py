"""The served project: a snapshot of its current version, whoever wrote that, and the page for it."""

import base64
import hashlib
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files

from topicflow.editing.history import edit_in_words, edit_to_redo, edit_to_undo
from topicflow.errors import TopicflowError
from topicflow.project import Project
from topicflow.report.page import script_json
from topicflow.report.reporter import Extension
from topicflow.report.server.parts import PartFinder
from topicflow.report.server.snapshot import NEAREST, Snapshot
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest

_READING_SCRIPTS = ["source.js", "following.js"]

_EDITING_SCRIPTS = [
    "previews.js",
    "dialogs.js",
    "topic-edits.js",
    "moves.js",
    "selection.js",
    "review.js",
    "boundaries.js",
    "project-edits.js",
    "audit.js",
]

# Each column adds two lines to the menu of orders.
_MOST_SORTED_COLUMNS = 20

_SCRIPT = re.compile(r"<script>(.*?)</script>", re.DOTALL)

_POLICY = (
    "default-src 'none'; script-src {scripts}; style-src 'unsafe-inline'; img-src data: blob:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


@dataclass(frozen=True)
class Page:
    """The HTML of one version, and the content security policy under which only its script elements run."""

    html: bytes
    policy: str


class Workspace:
    """Holds a snapshot of a project's current version, and replaces it when another becomes current."""

    def __init__(self, project: Project, *, read_only: bool) -> None:
        # A temporary project's folder lasts only as long as this object.
        self._opened = project
        self.path = project.path
        self.folder = ProjectFolder(self.path)
        self.read_only = read_only
        self._lock = threading.RLock()
        self._page: Page | None = None
        self._finder: PartFinder | None = None
        self._snapshot = self._load(None)

    def current(self) -> Snapshot:
        """Return the current version. Every request asks, so no answer has a document that has been erased."""
        with self._lock:
            if ProjectFolder(self.path).versions.current_number() != self._snapshot.manifest.version:
                self._snapshot = self._load(self._snapshot)
                self._page = None
                self._finder = None
            return self._snapshot

    def finder(self) -> PartFinder:
        """Return what looks passages and mentions up in the current version."""
        with self._lock:
            snapshot = self.current()
            if self._finder is None:
                self._finder = PartFinder(snapshot)
            return self._finder

    def page(self) -> Page:
        """Return the current version's page."""
        with self._lock:
            finder = self.finder()
            if self._page is None:
                self._page = _build_page(finder, read_only=self.read_only)
            return self._page

    def _load(self, earlier: Snapshot | None) -> Snapshot:
        folder = ProjectFolder(self.path)
        snapshot = Snapshot(folder, folder.current(), earlier)
        threading.Thread(target=snapshot.index_words, name="topicflow-index", daemon=True).start()
        return snapshot


def _build_page(finder: PartFinder, *, read_only: bool) -> Page:
    """Render a version's report as an application."""
    snapshot = finder.snapshot
    settings = {
        "readOnly": read_only,
        "nearest": NEAREST,
        "sortedColumns": snapshot.catalogue.column_names[:_MOST_SORTED_COLUMNS],
        "placed": [part.as_json() for part in finder.placed()],
        "undo": _edit_in_words(snapshot, edit_to_undo),
        "redo": _edit_in_words(snapshot, edit_to_redo),
    }
    names = _READING_SCRIPTS if read_only else [*_READING_SCRIPTS, *_EDITING_SCRIPTS]
    scripts = [f"const served = {script_json(settings)};", *map(_asset, names), "startServed();"]
    html = snapshot.reporter.page(Extension("\n".join(scripts), _asset("served.css")))
    hashes = " ".join(map(_script_hash, _SCRIPT.findall(html)))
    return Page(html.encode(), _POLICY.format(scripts=hashes))


def _edit_in_words(snapshot: Snapshot, find_edit: Callable[[ProjectFolder, Manifest], Manifest]) -> str | None:
    """Say what the edit did that can be undone, or redone. Return None if there is none."""
    folder = snapshot.tables.folder
    try:
        return edit_in_words(folder, find_edit(folder, snapshot.manifest))
    except TopicflowError:
        return None


def _asset(name: str) -> str:
    return (files("topicflow.report.server") / "assets" / name).read_text("utf-8")


def _script_hash(script: str) -> str:
    digest = hashlib.sha256(script.encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"
