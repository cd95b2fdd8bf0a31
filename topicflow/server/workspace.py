"""The project that is being served, always at its current version, whoever wrote that."""

import threading

from topicflow.errors import LockedError
from topicflow.project import Project
from topicflow.server.page import Page, build_page
from topicflow.server.snapshot import Snapshot
from topicflow.store.folder import ProjectFolder


class Workspace:
    """Holds a snapshot of a project's current version, and replaces it when another becomes current."""

    def __init__(self, project: Project, *, read_only: bool) -> None:
        # A temporary project's folder lasts only as long as this object.
        self._opened = project
        self.path = project.path
        self.read_only = read_only
        self._lock = threading.RLock()
        self._page: Page | None = None
        self._snapshot = self._load(None)

    def current(self) -> Snapshot:
        """Return the current version. Every request asks, so no answer has a document that has been erased."""
        with self._lock:
            if ProjectFolder(self.path).versions.current_number() != self._snapshot.manifest.version:
                self._snapshot = self._load(self._snapshot)
                self._page = None
            return self._snapshot

    def page(self) -> Page:
        """Return the current version's page."""
        with self._lock:
            snapshot = self.current()
            if self._page is None:
                self._page = build_page(snapshot, read_only=self.read_only)
            return self._page

    def project_at(self, version: int) -> Project:
        """Open the project for an edit, unless it has changed since the user saw it at this version."""
        project = Project(self.path)
        if project.info["version"] != version:
            raise LockedError("The project has changed since this page was drawn, so nothing was edited. Look again.")
        return project

    def _load(self, earlier: Snapshot | None) -> Snapshot:
        folder = ProjectFolder(self.path)
        snapshot = Snapshot(folder, folder.current(), earlier)
        threading.Thread(target=snapshot.index_words, name="topicflow-index", daemon=True).start()
        return snapshot
