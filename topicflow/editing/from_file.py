"""`edit --from FILE`: the edits that a user made in an exported table. One conflict refuses the whole file.

It is a three-way merge. The *origin* is the kept version that the file was exported from. A cell that differs from the
origin is an edit, and is a conflict if the project has since changed in a way that contradicts it.
"""

import difflib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from topicflow.editing.arguments import NewTopic
from topicflow.editing.moving import stored_texts
from topicflow.editing.sheet import (
    DocumentRow,
    Sheet,
    TopicRow,
    as_topic_id,
    read_sheet,
    without_aliases,
    without_escape,
)
from topicflow.errors import DamageError, InputError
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

# Users change topics and names, and leave scores alone, so a row's score outweighs the other two together.
_SCORE_WEIGHT = 3

# Once a row with one changed cell has been fed in, it agrees as well with the versions after. This breaks the tie,
# so that feeding it again does not move the document back.
_FED_BEFORE_WEIGHT = 0.5


class _Conflict(Exception):
    """A row that cannot be carried out. Its message says why, and what to do."""


class _Assigned(NamedTuple):
    """A document's topic and score in some version."""

    topic: int | None
    score: float | None


@dataclass(frozen=True)
class _Version:
    """The names of a version's live topics, and what it gave each document."""

    names: dict[int, str]
    documents: dict[str, _Assigned]


def edits_in_file(folder: ProjectFolder, current: Manifest, path: Path) -> dict[str, Any]:
    """Return the moves, renames and new topics by which a file differs from the version that it was exported from."""
    sheet = without_aliases(read_sheet(path, _metadata_columns(folder, current)), folder, current)
    now = _read_version(folder, current)
    origin = _find_origin(folder, current, now, sheet)
    forgotten = set(current.forgotten)
    rows = [replace(row, id=without_escape(row.id, origin.documents)) for row in sheet.documents]
    rows = [row for row in rows if forgotten_key(row.id) not in forgotten]

    conflicts = []
    names = _Names(origin, now)
    for topic_row in sheet.topics:
        try:
            names.read_topic_row(topic_row)
        except _Conflict as conflict:
            conflicts.append(f"{topic_row.place}: {conflict}")
    names.read_document_rows(rows)

    keys = {document_id: move_key(text) for document_id, text in stored_texts(Corpus.of_version(folder, current))}
    moved_keys = {move.key for move in read_moves(folder, current.tables)}
    reader = _RowReader(sheet, origin, now, names, keys, moved_keys)
    for row in rows:
        try:
            reader.read(row)
        except _Conflict as conflict:
            conflicts.append(f"{row.place}: {conflict}")
    if conflicts:
        raise InputError(_conflict_message(path, conflicts))
    return reader.edits()


def _read_version(folder: ProjectFolder, manifest: Manifest) -> _Version:
    """Read a version's topic names, and each document's topic and score."""
    documents = {}
    for shard in manifest.shards:
        ids = folder.read_table(shard.rows, ["id"])["id"].to_pylist()
        results = folder.read_table(shard.stages["assign"], ["topic", "score"]).to_pydict()
        for row in shard.live_rows():
            documents[ids[row]] = _Assigned(results["topic"][row], results["score"][row])
    return _Version(_topic_names(manifest), documents)


def _topic_names(manifest: Manifest) -> dict[int, str]:
    return {topic.id: topic.name for topic in manifest.live_topics}


def _find_origin(folder: ProjectFolder, current: Manifest, now: _Version, sheet: Sheet) -> _Version:
    """Return the kept version that agrees with the most cells of a file; of equals, the newest."""
    best = now
    best_agreement = _agreement(now, now, sheet)
    version = now
    shards = current.shards
    for manifest in reversed(folder.versions.readable()):
        if manifest.shards != shards:
            try:
                version = _read_version(folder, manifest)
            except DamageError:
                continue
            shards = manifest.shards
        elif _topic_names(manifest) != version.names:
            version = _Version(_topic_names(manifest), version.documents)
        else:
            continue
        agreement = _agreement(version, now, sheet)
        if agreement > best_agreement:
            best = version
            best_agreement = agreement
    return best


def _agreement(version: _Version, now: _Version, sheet: Sheet) -> float:
    """Count the file's topics, names and scores that match a version, by weight."""
    names = set(version.names.values())
    agreement = 0.0
    for topic_row in sheet.topics:
        topic_id = as_topic_id(topic_row.topic)
        if topic_id in version.names and version.names[topic_id] == without_escape(topic_row.name, names):
            agreement += 1
    for row in sheet.documents:
        document_id = without_escape(row.id, version.documents)
        assigned = version.documents.get(document_id)
        if assigned is None or assigned.topic is None:
            continue
        has_topic = as_topic_id(row.topic) == assigned.topic
        has_name = without_escape(row.name, names) == version.names[assigned.topic]
        agreement += [has_topic, has_name].count(True)
        if row.score is not None and not _has_other_score(row, assigned, sheet):
            agreement += _SCORE_WEIGHT
        has_moved_since = document_id in now.documents and now.documents[document_id].topic != assigned.topic
        if has_moved_since and has_topic != has_name and row.topic and row.name:
            agreement += _FED_BEFORE_WEIGHT
    return agreement


def _has_other_score(row: DocumentRow, assigned: _Assigned, sheet: Sheet) -> bool:
    """Return whether a row has a score, and that is not the one that was assigned."""
    if row.score is None:
        return False
    return assigned.score is None or abs(row.score - assigned.score) > sheet.score_precision


def _name_key(name: str) -> str:
    """Return a name in the form in which names are compared."""
    return " ".join(name.split()).casefold()


class _Names:
    """Resolves each name in a file to a topic, to a topic's new name, or to no topic.

    Attributes:
        renamed: The new name of each topic that the file renames.
    """

    def __init__(self, origin: _Version, now: _Version) -> None:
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
        """Note the renames in a table of documents: most of a topic's rows are there, all with one new name."""
        sizes = Counter(assigned.topic for assigned in self._origin.documents.values())
        names_by_topic: dict[int, list[str]] = defaultdict(list)
        for row in rows:
            assigned = self._origin.documents.get(row.id)
            stays = assigned and (not row.topic or as_topic_id(row.topic) == assigned.topic)
            if assigned and assigned.topic is not None and stays and row.name:
                name = self.as_typed(row.name)
                if self.topic_named(name) in (None, assigned.topic):
                    names_by_topic[assigned.topic].append(name)

        for topic_id, names in names_by_topic.items():
            name = names[0]
            has_one_new_name = len(set(names)) == 1 and name != self._origin.names[topic_id]
            is_free = self.topic_named(name) in (None, topic_id) and topic_id in self._now.names
            if has_one_new_name and is_free and 2 * len(names) > sizes[topic_id]:
                name = self.renamed.setdefault(topic_id, name)
                self._topic_of_key[_name_key(name)] = topic_id


class _RowReader:
    """Collects where the rows of a table of documents send them."""

    def __init__(
        self,
        sheet: Sheet,
        origin: _Version,
        now: _Version,
        names: _Names,
        keys: dict[str, bytes],
        moved_keys: set[bytes],
    ) -> None:
        self._sheet = sheet
        self._origin = origin
        self._now = now
        self._names = names
        self._keys = keys
        self._moved_keys = moved_keys
        self._destinations: dict[str, _Destination] = {}
        self._new_names: dict[str, str] = {}
        self._first_of_id: dict[str, tuple[str, _Destination | None]] = {}
        self._first_of_text: dict[bytes, tuple[str, _Destination]] = {}

    def read(self, row: DocumentRow) -> None:
        """Note a row's destination, if it has one, or raise its `_Conflict`."""
        if row.id not in self._origin.documents:
            raise _Conflict(f"there is no document {row.id!r}. Keep the ids as exported; .xlsx keeps those like 007.")
        destination = self._destination(row)
        place, earlier = self._first_of_id.setdefault(row.id, (row.place, destination))
        if earlier != destination:
            raise _Conflict(f"the document {row.id!r} has another topic in {place}. Give it one.")
        if destination is None or self._is_done(row.id, destination):
            return
        self._check_still_holds(row, destination)
        place, earlier = self._first_of_text.setdefault(self._keys[row.id], (row.place, destination))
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
        exported = self._origin.documents[row.id].topic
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

    def _is_done(self, document_id: str, destination: _Destination) -> bool:
        """Return whether the document has already been moved there, as when a file is fed in twice."""
        is_moved = self._keys.get(document_id) in self._moved_keys
        return is_moved and self._now.documents[document_id].topic == destination

    def _check_still_holds(self, row: DocumentRow, destination: _Destination) -> None:
        """Refuse a change that conflicts with what has happened to the project since the export."""
        exported = self._origin.documents[row.id]
        if exported.topic is None:
            raise _Conflict(f"the document {row.id!r} has no words, and so can have no topic. Clear the cell.")
        if row.id not in self._now.documents:
            raise _Conflict(f"the document {row.id!r} has been removed since the export. Delete the row.")
        if isinstance(destination, int) and destination not in self._now.names:
            raise _Conflict(f"there is no live topic {destination}. `topicflow export PROJECT topics` lists them.")
        if _has_other_score(row, exported, self._sheet):
            raise _Conflict("its score is that of no kept version, so it may be out of date. Export the file again.")
        topic_now = self._now.documents[row.id].topic
        if self._keys[row.id] in self._moved_keys and topic_now != exported.topic:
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
