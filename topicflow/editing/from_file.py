"""`edit --from FILE`: the edits that a user made in an exported table. One conflict refuses the whole file.

It is a three-way merge. The *origin* is the kept version that the file was exported from. A cell that differs from the
origin is an edit, and is a conflict if the project has since changed in a way that contradicts it.
"""

import difflib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from topicflow.editing.arguments import NewTopic
from topicflow.editing.moving import stored_texts
from topicflow.editing.origin import Version, find_origin, has_other_score, read_version
from topicflow.editing.sheet import (
    DocumentRow,
    Sheet,
    TopicRow,
    as_topic_id,
    read_sheet,
    without_aliases,
    without_escape,
)
from topicflow.errors import InputError
from topicflow.exports.document_rows import metadata_names
from topicflow.exports.tables import Tables
from topicflow.models.tracking.exemplars import move_key
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.topic_tables import read_moves
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest, forgotten_key

# Enough conflicts to mend in one go, without filling a screen.
_MOST_CONFLICTS_SHOWN = 20

# Where a row sends its document: a topic's id, or the name of a new topic.
_Destination = int | str

# A new name this much like a topic's, by difflib's ratio, is more likely a slip than a new topic.
_LIKELY_MISSPELLING = 0.9


class _Conflict(Exception):
    """A row that cannot be carried out. Its message says why, and what to do."""


def edits_in_file(folder: ProjectFolder, current: Manifest, path: Path) -> dict[str, Any]:
    """Return the moves, renames and new topics by which a file differs from the version that it was exported from."""
    sheet = without_aliases(read_sheet(path, _metadata_columns(folder, current)), folder, current)
    forgotten = set(current.forgotten)
    sheet = replace(sheet, documents=[row for row in sheet.documents if forgotten_key(row.id) not in forgotten])
    now = read_version(folder, current, sheet)
    origin = find_origin(folder, current, now, sheet)
    rows = list(origin.rows_by_place(sheet))
    if current.resolved.unit != "clause":
        rows = list(_with_checks_on_passages(rows, origin))

    conflicts = []
    names = _Names(origin, now)
    for topic_row in sheet.topics:
        try:
            names.read_topic_row(topic_row)
        except _Conflict as conflict:
            conflicts.append(f"{topic_row.place}: {conflict}")
    names.read_document_rows(rows)

    keys = {}
    for document_id, text in stored_texts(Corpus.of_version(folder, current)):
        keys[document_id] = move_key(text)
        for place in origin.parts.get(document_id, ()):
            keys[place] = move_key(text[origin.texts[place].start : origin.texts[place].end])
    moved_to = defaultdict(set)
    for move in read_moves(folder, current.tables):
        # A clause that has lost one of its codes is not stored as uncoded.
        moved_to[move.key].update([move.topic, *(topic.id for topic in current.topics if topic.uncoded)])
    reader = _RowReader(sheet, origin, now, names, keys, moved_to)
    for row in rows:
        try:
            reader.read(row)
        except _Conflict as conflict:
            conflicts.append(f"{row.place}: {conflict}")
    if conflicts:
        raise InputError(_conflict_message(path, conflicts))
    return reader.edits()


def _with_checks_on_passages(rows: Iterable[DocumentRow], origin: Version) -> Iterator[DocumentRow]:
    """Checking a long document confirms the passages of its topic, where a move would take all the others there."""
    for row in rows:
        passages = [place for place in origin.parts.get(row.id, ()) if origin.texts[place].kind == "passage"]
        topic = origin.texts[row.id].topic if len(passages) > 1 else None
        if (
            topic is not None
            and row.topic in ("", str(topic))
            and row.name in ("", origin.names[topic])
            and row.checked
        ):
            yield from (replace(row, id=place, score=None) for place in passages if origin.texts[place].topic == topic)
        else:
            yield row


def _name_key(name: str) -> str:
    """Return a name in the form in which names are compared."""
    return " ".join(name.split()).casefold()


class _Names:
    """Resolves each name in a file to a topic, to a topic's new name, or to no topic.

    Attributes:
        renamed: The new name of each topic that the file renames.
    """

    def __init__(self, origin: Version, now: Version) -> None:
        self.renamed: dict[int, str] = {}
        self._origin = origin
        self._now = now
        self._known = {*origin.names.values(), *now.names.values()}
        self._topic_of_key = {_name_key(name): topic for topic, name in [*now.names.items(), *origin.names.items()]}

    def as_typed(self, cell: str) -> str:
        """Return a cell's name as the user means it."""
        return " ".join(without_escape(cell, self._known).split())

    def topic_named(self, name: str) -> int | None:
        """Return the topic that has this name, had it at the export, or gets it from the file."""
        return self._topic_of_key.get(_name_key(name))

    def check_not_misspelt(self, name: str) -> None:
        """Refuse the name of a new topic if it is nearly that of another."""
        for key in difflib.get_close_matches(_name_key(name), self._topic_of_key, 1, _LIKELY_MISSPELLING):
            raise _Conflict(
                f"no topic is named {name!r}, but topic {self._topic_of_key[key]} nearly is. "
                "Spell it as that one is, or give the new topic a name of its own."
            )

    def read_topic_row(self, row: TopicRow) -> None:
        """Note the rename in a row of the table of topics, if it has one."""
        topic_id = as_topic_id(row.topic)
        if topic_id is None or topic_id not in self._origin.names:
            raise _Conflict(f"there is no topic {row.topic!r}. Export the file again, and change only the names.")
        name = self.as_typed(row.name)
        if name == self._origin.names[topic_id]:
            return
        if not name:
            raise _Conflict(f"the name of topic {topic_id} is empty. Give one.")
        if topic_id not in self._now.names:
            raise _Conflict(f"topic {topic_id} has ended since the export. Export the file again.")
        if self.renamed.setdefault(topic_id, name) != name:
            raise _Conflict(f"topic {topic_id} is named {self.renamed[topic_id]!r} in another row. Give it one name.")
        self._topic_of_key.setdefault(_name_key(name), topic_id)

    def read_document_rows(self, rows: Sequence[DocumentRow]) -> None:
        """Note the renames in a table of texts: most of a topic's rows are there, all with one new name."""
        sizes = self._origin.sizes
        names_by_topic: dict[tuple[str, int], list[str]] = defaultdict(list)
        for row in rows:
            assigned = self._origin.texts.get(row.id)
            stays = assigned and (not row.topic or as_topic_id(row.topic) == assigned.topic)
            if assigned and assigned.topic is not None and stays and row.name:
                name = self.as_typed(row.name)
                if self.topic_named(name) in (None, assigned.topic):
                    names_by_topic[assigned.kind, assigned.topic].append(name)

        for (kind, topic_id), names in names_by_topic.items():
            name = names[0]
            has_one_new_name = len(set(names)) == 1 and name != self._origin.names[topic_id]
            is_free = self.topic_named(name) in (None, topic_id) and topic_id in self._now.names
            if has_one_new_name and is_free and 2 * len(names) > sizes[kind, topic_id]:
                name = self.renamed.setdefault(topic_id, name)
                self._topic_of_key[_name_key(name)] = topic_id


class _RowReader:
    """Collects where the rows of a table of documents, segments or mentions send them."""

    def __init__(
        self,
        sheet: Sheet,
        origin: Version,
        now: Version,
        names: _Names,
        keys: dict[str, bytes],
        moved_to: dict[bytes, set[int]],
    ) -> None:
        self._sheet = sheet
        self._origin = origin
        self._now = now
        self._names = names
        self._keys = keys
        self._moved_to = moved_to
        self._destinations: dict[str, _Destination] = {}
        self._new_names: dict[str, str] = {}
        self._first_of_id: dict[str, tuple[str, _Destination | None]] = {}
        self._first_of_text: dict[tuple[bytes, int | None], tuple[str, _Destination]] = {}

    def read(self, row: DocumentRow) -> None:
        """Note a row's destination, if it has one, or raise its `_Conflict`."""
        if row.span and row.id not in self._origin.texts:
            raise _Conflict(f"no passage or mention is at {row.id!r}. Keep id, start and end as exported.")
        if row.id not in self._origin.texts:
            raise _Conflict(f"there is no document {row.id!r}. Keep the ids as exported; .xlsx keeps those like 007.")
        destination = self._destination(row)
        place, earlier = self._first_of_id.setdefault(row.id, (row.place, destination))
        if earlier != destination:
            raise _Conflict(f"{row.id!r} has another topic in {place}. Give it one.")
        if destination is None or self._is_done(row.id, destination):
            return
        self._check_still_holds(row, destination)
        exported = self._origin.texts[row.id]
        text = (self._keys[row.id], exported.topic if exported.kind == "mention" else None)
        place, earlier = self._first_of_text.setdefault(text, (row.place, destination))
        if earlier != destination:
            raise _Conflict(f"{place} has the same text, and another topic. Give both the same.")
        self._destinations[row.id] = destination

    def edits(self) -> dict[str, Any]:
        """Return the value of each kind of edit that the rows ask for."""
        moves = {}
        documents_by_name = defaultdict(list)
        for document_id, destination in self._destinations.items():
            if isinstance(destination, int):
                moves[document_id] = destination
            else:
                documents_by_name[destination].append(document_id)
        new_topics = [NewTopic(name, documents=ids, exact=True) for name, ids in documents_by_name.items()]
        renames = {topic: name for topic, name in self._names.renamed.items() if name != self._now.names[topic]}
        edits = {"rename": renames, "move": moves, "new_topic": new_topics}
        return {kind: value for kind, value in edits.items() if value}

    def _destination(self, row: DocumentRow) -> _Destination | None:
        """Return where a row's changed cells send its document. A row that is only checked confirms its topic."""
        exported = self._origin.texts[row.id].topic
        topic_id = as_topic_id(row.topic)
        if row.topic and topic_id is None:
            raise _Conflict(
                f"the topic {row.topic!r} is not a number. Give a topic's id here, or a name in topic_name."
            )
        name = self._names.as_typed(row.name)
        named = self._names.topic_named(name)
        has_other_name = bool(name) and (named is None or named != exported)
        if topic_id not in (None, exported):
            if has_other_name and named != topic_id:
                raise _Conflict(f"topic {topic_id} is not named {name!r}. Change one of the two cells, not both.")
            return topic_id
        if not has_other_name:
            return exported if row.checked else None
        if named is not None:
            return named
        self._names.check_not_misspelt(name)
        return self._new_names.setdefault(_name_key(name), name)

    def _is_done(self, place: str, destination: _Destination) -> bool:
        """Return whether the text has already been moved there, as when a file is fed in twice."""
        if place not in self._keys or destination not in self._moved_to.get(self._keys[place], ()):
            return False
        # A mention's place names its topic, and so is gone once it has moved.
        if place not in self._now.texts:
            return self._origin.texts[place].kind == "mention"
        return self._now.texts[place].topic == destination

    def _check_still_holds(self, row: DocumentRow, destination: _Destination) -> None:
        """Refuse a change that conflicts with what has happened to the project since the export."""
        exported = self._origin.texts[row.id]
        if exported.topic is None:
            raise _Conflict(f"the document {exported.id!r} has no words, and so can have no topic. Clear the cell.")
        if exported.id not in self._now.texts:
            raise _Conflict(f"the document {exported.id!r} has been removed since the export. Delete the row.")
        if row.id not in self._now.texts:
            raise _Conflict(f"the {exported.kind} {row.id!r} has changed since the export. Export the file again.")
        if isinstance(destination, int) and destination not in self._now.names:
            raise _Conflict(f"there is no live topic {destination}. `topicflow export PROJECT topics` lists them.")
        if has_other_score(row, exported, self._sheet):
            raise _Conflict("its score is that of no kept version, so it may be out of date. Export the file again.")
        topic_now = self._now.texts[row.id].topic
        if self._keys[row.id] in self._moved_to and topic_now != exported.topic:
            raise _Conflict(f"{row.id!r} has been moved to topic {topic_now} since the export. Export the file again.")


def _metadata_columns(folder: ProjectFolder, manifest: Manifest) -> list[str]:
    """Return the names under which a project exports the user's own columns."""
    tables = Tables(folder, manifest).shard_tables(["meta"], [])
    return list(metadata_names(tables).values())


def _conflict_message(path: Path, conflicts: list[str]) -> str:
    lines = [f"{path}: {len(conflicts):,} row(s) are in conflict, so nothing was changed."]
    lines.extend(f"  {conflict}" for conflict in conflicts[:_MOST_CONFLICTS_SHOWN])
    if len(conflicts) > _MOST_CONFLICTS_SHOWN:
        lines.append(f"  and {len(conflicts) - _MOST_CONFLICTS_SHOWN:,} more.")
    return "\n".join(lines)
