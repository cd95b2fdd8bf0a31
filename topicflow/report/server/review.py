"""The list of texts that are worth checking. It stays as it was drawn while they are checked and saved."""

import threading
from typing import Any

from topicflow.project import Project
from topicflow.report.server.parts import PartFinder
from topicflow.report.server.workspace import Workspace
from topicflow.store.unsaved import Part

# As many texts as a person checks at one sitting.
_WORTH_CHECKING = 100


class ReviewDesk:
    """Holds one list for the project, and one for each topic that was asked about."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._lock = threading.Lock()
        self._lists: dict[int | None, dict[Part, int | None]] = {}

    def listed(self, topic: int | None, *, afresh: bool) -> list[dict[str, Any]]:
        """Return the list's parts as they are now, each with its next best topic if that is still one to offer."""
        finder = self._workspace.finder()
        with self._lock:
            if afresh or topic not in self._lists:
                self._lists[topic] = self._draw(finder, topic)
            other_topics = self._lists[topic]
        counted = {counted.id for counted in finder.snapshot.manifest.counted_topics}
        items = []
        for part, found in finder.find(other_topics).items():
            other = other_topics[part]
            other = None if other is None else finder.successor(other)
            if found.topic is not None:
                items.append(found.for_the_page() | {"other": other if other in counted - {found.topic} else None})
        return items

    def _draw(self, finder: PartFinder, topic: int | None) -> dict[Part, int | None]:
        """Return the parts that are most worth checking, best first, each with its next best topic."""
        project = Project(self._workspace.path, version=finder.snapshot.manifest.version)
        return {_part_of(row): row["other_topic"] for row in project._for_review(_WORTH_CHECKING, topic).rows}


def _part_of(row: dict[str, Any]) -> Part:
    if row["place"] == row["id"]:
        return Part(id=row["id"])
    return Part(id=row["id"], kind="passage", start=row["start"], end=row["end"])
