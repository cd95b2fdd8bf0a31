"""Answers from a labelled column, of a file or of the project's metadata."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from topicflow.coding.audit.coded import Coding
from topicflow.editing.sheet import without_escape
from topicflow.errors import InputError, suggest
from topicflow.exports.document_rows import metadata_names
from topicflow.models.tracking.exemplars import move_key
from topicflow.readers.columns import column_key
from topicflow.readers.document import Record, as_json_value, as_text
from topicflow.readers.labels import as_list
from topicflow.store.answers import Answer
from topicflow.support.notices import notify

# What people write for a text that has no code, unless a code has that name.
_NO_CODE = {"none", "no code", "(no code)", "uncoded", "none of these", "-"}

# What people put between the codes in one cell. A name may hold any of these too.
_SEPARATOR = re.compile(r"([,;|\r\n])")

# A label this much like a code's name, by difflib's ratio, is more likely a slip than a code that the project lacks.
_LIKELY_MISSPELLING = 0.8

# Enough faults to mend in one go, without filling a screen.
_MOST_FAULTS_SHOWN = 20


class _Cell(NamedTuple):
    """A labelled cell, where it is, and the documents that it is about."""

    place: str
    ids: Sequence[str]
    value: Any


def column_answers(coding: Coding, column: str, *, blank_is_none: bool) -> dict[str, Answer]:
    """Return the answers in a column of the project's metadata, by the document's id."""
    tables = coding.tables
    column = _column_named(column, list(metadata_names(tables.shard_tables(["meta"], []))), "The project")
    cells = []
    for shard in tables.manifest.shards:
        rows = tables.folder.read_table(shard.rows, ["id", "meta"]).take(shard.live_rows()).to_pylist()
        for row in rows:
            if row["id"] in coding.keys:
                cells.append(_Cell(f"document {row['id']!r}", [row["id"]], json.loads(row["meta"]).get(column)))
    return _answers(coding, f"The column {column!r}", cells, blank_is_none=blank_is_none)


def file_answers(
    coding: Coding, path: Path, records: Sequence[Record], column: str | None, *, blank_is_none: bool
) -> dict[str, Answer]:
    """Return the answers in a column of a file, whose rows name their documents by id, or else by text."""
    columns = list(dict.fromkeys(name for record in records for name in record.fields))
    if not column:
        raise InputError(f"{path}: say which column has the codes, with --column. {suggest('codes', columns)}")
    column = _column_named(column, columns, str(path))
    cells, strays = [], []
    for record, ids in zip(records, _documents_of(coding, records, columns), strict=True):
        if ids:
            cells.append(_Cell(record.place, ids, as_json_value(record.fields.get(column))))
        elif as_text(as_json_value(record.fields.get(column))).strip():
            strays.append(record.place)
    if not cells:
        raise InputError(f"{path}: no row is of a document of this project. Give it the project's ids, or its texts.")
    if strays:
        notify(f"{path}: {len(strays):,} row(s), from {strays[0]} on, are of no document with words, and are left out.")
    return _answers(coding, str(path), cells, blank_is_none=blank_is_none)


def faults_message(source: str, faults: Sequence[str]) -> str:
    """List the faults for which some answers are refused."""
    lines = [f"{source} has {len(faults):,} fault(s), so no answer was taken."]
    lines.extend(f"  {fault}" for fault in faults[:_MOST_FAULTS_SHOWN])
    if len(faults) > _MOST_FAULTS_SHOWN:
        lines.append(f"  and {len(faults) - _MOST_FAULTS_SHOWN:,} more.")
    return "\n".join(lines)


def _column_named(wanted: str, columns: Sequence[str], source: str) -> str:
    matches = [name for name in columns if column_key(name) == column_key(wanted)]
    if not matches:
        advice = suggest(wanted, columns) if columns else "Give a file that has one, with --from."
        raise InputError(f"{source} has no column {wanted!r}. {advice}")
    return wanted if wanted in matches else matches[0]


def _documents_of(coding: Coding, records: Sequence[Record], columns: Sequence[str]) -> list[list[str]]:
    """Return the ids of the documents that each row is about, by the column that finds the most."""
    ids_of_key = defaultdict(list)
    for id_, key in coding.keys.items():
        ids_of_key[key].append(id_)
    settings = coding.tables.manifest.config["input"]
    id_columns = {"id", column_key(settings.get("id") or "id")}

    def documents(name: str) -> Iterator[list[str]]:
        for record in records:
            cell = as_text(as_json_value(record.fields.get(name)))
            if column_key(name) in id_columns:
                id_ = without_escape(cell.strip(), coding.keys)
                yield [id_] if id_ in coding.keys else []
            else:
                yield ids_of_key.get(move_key(cell).hex(), [])

    by_id_first = sorted(columns, key=lambda name: column_key(name) not in id_columns)
    return max((list(documents(name)) for name in by_id_first), key=lambda found: sum(map(bool, found)))


def _answers(coding: Coding, source: str, cells: Iterable[_Cell], *, blank_is_none: bool) -> dict[str, Answer]:
    """Read labelled cells. Several rows for one document add up, as in a table with a row for each code."""
    topics = coding.tables.manifest.live_topics
    known = {column_key(topic.guide): topic.id for topic in topics if topic.guide}
    known |= {column_key(topic.name): topic.id for topic in topics}
    found: dict[str, set[int]] = {}
    unknown: dict[str, tuple[str, str]] = {}
    blank: set[str] = set()
    for cell in cells:
        labels = list(_labels(cell.value, known))
        if not (labels or blank_is_none or isinstance(as_list(cell.value), list | dict)):
            blank.update(cell.ids)
            continue
        for label in labels:
            if column_key(label) not in known and column_key(label) not in _NO_CODE:
                unknown.setdefault(column_key(label), (label, cell.place))
        for id_ in cell.ids:
            found.setdefault(id_, set()).update(known[key] for key in map(column_key, labels) if key in known)

    used = set().union(*found.values())
    _report_unknown(coding, source, list(unknown.values()), has_known=bool(used))
    if n_blank := len(blank - found.keys()):
        notify(f"{source}: {n_blank:,} blank cell(s) count as not labelled. If they mean no code, add --blank-is-none.")
    # Whoever labelled these knew the user's own codes, but no other topic that they never use.
    asked = [topic.id for topic in coding.topics.values() if topic.guide or topic.id in used]
    return {id_: Answer(key=coding.keys[id_], topics=sorted(codes), asked=asked) for id_, codes in found.items()}


def _labels(value: Any, known: dict[str, int]) -> Iterator[str]:
    """Yield the labels in a cell, which may be a list, an object whose keys they are, or a text with separators."""
    value = as_list(value)
    if isinstance(value, dict):
        value = [label for label, mark in value.items() if mark not in (False, 0)]
    for item in value if isinstance(value, list) else [value]:
        parts = _SEPARATOR.split(as_text(item))
        start = 0
        while start < len(parts):
            # The longest run of parts that is a name wins, as "Fees, charges" does over "Fees".
            ends = range(len(parts), start, -2)
            end = next((end for end in ends if column_key("".join(parts[start:end])) in known), start + 1)
            if label := "".join(parts[start:end]).strip():
                yield label
            start = end + 1


def _report_unknown(coding: Coding, source: str, unknown: Sequence[tuple[str, str]], *, has_known: bool) -> None:
    """Refuse labels that are misspelt codes, or of which none is a code. Name any others, which are left out."""
    names = {column_key(topic.name): topic.name for topic in coding.topics.values()}
    if not has_known:
        example = f", such as {unknown[0][0]!r} at {unknown[0][1]}" if unknown else ""
        raise InputError(
            f"{source}: no label is the name of a code{example}. Use the names that `topicflow export PROJECT topics` "
            "lists, or compare topics with labels of other names by `topicflow score PROJECT --label COLUMN`."
        )
    faults = []
    for label, place in unknown:
        for key in get_close_matches(column_key(label), names, 1, _LIKELY_MISSPELLING):
            faults.append(f"{place}: there is no code {label!r}. Spell it as {names[key]!r}, or take it out.")
    if faults:
        raise InputError(faults_message(source, faults))
    if unknown:
        listed = ", ".join(f"{label!r} ({place})" for label, place in unknown[:_MOST_FAULTS_SHOWN])
        notify(f"{source}: {len(unknown):,} label(s) are no code of this project, and are left out: {listed}.")
