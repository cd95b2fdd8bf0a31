"""`edit --from FILE`: the edits that a user made in an exported table. One conflict refuses the whole file."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from topicflow.commands.edit.arguments import NewTopic
from topicflow.commands.edit.from_file.aliases import without_aliases
from topicflow.commands.edit.from_file.names import Conflict, Names, name_key
from topicflow.commands.edit.from_file.origin import Version, find_origin, has_other_score, read_version
from topicflow.commands.edit.from_file.sheet import DocumentRow, Sheet, as_topic_id, read_sheet, without_escape
from topicflow.commands.edit.moving import stored_texts
from topicflow.corrections.moves import move_key
from topicflow.errors import InputError
from topicflow.outputs.tables import Tables, metadata_names
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.topic_tables import read_moves
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest, forgotten_key

# Enough conflicts to mend in one go, without filling a screen.
_MOST_CONFLICTS_SHOWN = 20

# Where a row sends its document: a topic's id, or the name of a new topic.
_Destination = int | str


def edits_in_file(folder: ProjectFolder, current: Manifest, path: Path) -> dict[str, Any]:
    """Return the moves, renames and new topics by which a file differs from the version that it was exported from."""
    sheet = without_aliases(read_sheet(path, _metadata_columns(folder, current)), folder, current)
    now = read_version(folder, current)
    origin = find_origin(folder, current, now, sheet)
    forgotten = set(current.forgotten)
    rows = [replace(row, id=without_escape(row.id, origin.documents)) for row in sheet.documents]
    rows = [row for row in rows if forgotten_key(row.id) not in forgotten]

    conflicts = []
    names = Names(origin, now)
    for topic_row in sheet.topics:
        try:
            names.read_topic_row(topic_row)
        except Conflict as conflict:
            conflicts.append(f"{topic_row.place}: {conflict}")
    names.read_document_rows(rows)

    keys = {document_id: move_key(text) for document_id, text in stored_texts(Corpus.of_version(folder, current))}
    moved_keys = {move.key for move in read_moves(folder, current.tables)}
    reader = _RowReader(sheet, origin, now, names, keys, moved_keys)
    for row in rows:
        try:
            reader.read(row)
        except Conflict as conflict:
            conflicts.append(f"{row.place}: {conflict}")
    if conflicts:
        raise InputError(_conflict_message(path, conflicts))
    return reader.edits()


class _RowReader:
    """Collects where the rows of a table of documents send them."""

    def __init__(
        self, sheet: Sheet, origin: Version, now: Version, names: Names, keys: dict[str, bytes], moved_keys: set[bytes]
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
        """Note a row's destination, if it has one, or raise its `Conflict`."""
        if row.id not in self._origin.documents:
            raise Conflict(f"there is no document {row.id!r}. Keep the ids as exported; .xlsx keeps those like 007.")
        destination = self._destination(row)
        place, earlier = self._first_of_id.setdefault(row.id, (row.place, destination))
        if earlier != destination:
            raise Conflict(f"the document {row.id!r} has another topic in {place}. Give it one.")
        if destination is None or self._is_done(row.id, destination):
            return
        self._check_still_holds(row, destination)
        place, earlier = self._first_of_text.setdefault(self._keys[row.id], (row.place, destination))
        if earlier != destination:
            raise Conflict(f"{place} has the same text, and another topic. Give both the same.")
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
            raise Conflict(f"the topic {row.topic!r} is not a number. Give a topic's id here, or a name in topic_name.")
        name = self._names.as_typed(row.name)
        named = self._names.topic_named(name)
        has_other_name = bool(name) and (named is None or named != exported)
        if topic_id not in (None, exported):
            if has_other_name and named != topic_id:
                raise Conflict(f"topic {topic_id} is not named {name!r}. Change one of the two cells, not both.")
            return topic_id
        if not has_other_name:
            return exported if row.checked else None
        if named is not None:
            return named
        self._names.check_is_no_slip(name)
        return self._new_names.setdefault(name_key(name), name)

    def _is_done(self, document_id: str, destination: _Destination) -> bool:
        """Return whether the document has already been moved there, as when a file is fed in twice."""
        is_moved = self._keys.get(document_id) in self._moved_keys
        return is_moved and self._now.documents[document_id].topic == destination

    def _check_still_holds(self, row: DocumentRow, destination: _Destination) -> None:
        """Refuse a change that the project has overtaken since the export."""
        exported = self._origin.documents[row.id]
        if exported.topic is None:
            raise Conflict(f"the document {row.id!r} has no words, and so can have no topic. Clear the cell.")
        if row.id not in self._now.documents:
            raise Conflict(f"the document {row.id!r} has been removed since the export. Delete the row.")
        if isinstance(destination, int) and destination not in self._now.names:
            raise Conflict(f"there is no live topic {destination}. `topicflow export PROJECT topics` lists them.")
        if has_other_score(row, exported, self._sheet):
            raise Conflict("its score is that of no kept version, so it may be out of date. Export the file again.")
        topic_now = self._now.documents[row.id].topic
        if self._keys[row.id] in self._moved_keys and topic_now != exported.topic:
            raise Conflict(f"{row.id!r} has been moved to topic {topic_now} since the export. Export the file again.")


def _metadata_columns(folder: ProjectFolder, manifest: Manifest) -> list[str]:
    """Return the names under which a project exports the user's own columns."""
    tables = Tables(folder, manifest).shard_tables(["meta"], [])
    return list(metadata_names(tables, manifest).values())


def _conflict_message(path: Path, conflicts: list[str]) -> str:
    lines = [f"{path}: {len(conflicts):,} row(s) are in conflict, so nothing was changed."]
    lines.extend(f"  {conflict}" for conflict in conflicts[:_MOST_CONFLICTS_SHOWN])
    if len(conflicts) > _MOST_CONFLICTS_SHOWN:
        lines.append(f"  and {len(conflicts) - _MOST_CONFLICTS_SHOWN:,} more.")
    return "\n".join(lines)
