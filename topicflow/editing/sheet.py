"""Read the rows of an exported table that a user has changed, for `edit --from`.

A workbook or `topics.csv` may show aliases for ids, and masked names. `without_aliases` turns those back.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from topicflow.errors import InputError
from topicflow.exports.sharing import SharedTables, alias, is_alias
from topicflow.exports.tables import Tables
from topicflow.readers.columns import column_key
from topicflow.readers.document import InputSettings, Record, as_json_value, as_text
from topicflow.readers.formats import RECORD_READERS
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest

_SUFFIXES = (".xlsx", ".xlsm", ".csv", ".tsv", ".jsonl", ".parquet")

# Exports have four decimals. A spreadsheet may have saved fewer, but one decimal would match anything.
_MOST_DECIMALS = 4

_FEWEST_DECIMALS = 2

# What a `checked` cell may hold without meaning yes.
_NOT_CHECKED = {"", "0", "false", "no", "n"}

# The columns of the tables of shares and of quotes, which also have an id and a topic.
_OTHER_TABLES = {"share", "quote"}

# Either shows that a table can be edited, even if its metadata has one of those columns.
_DOCUMENT_COLUMNS = {"confident", "checked"}

# The columns of the tables of trends, changes and subtopics, which also have a topic and a name.
_NOT_IN_TOPICS = {"id", "count", "change", "subtopic"}


@dataclass(frozen=True)
class DocumentRow:
    """A row of documents, segments or mentions. Its cells are as typed, and empty where it has no such column.

    Attributes:
        place: Where it is in the file.
        span: Its `start` and `end`, as "START-END", unless it is of a whole document.
        has_sentiment: Whether its table has that column, as only one of mentions does.
    """

    place: str
    id: str
    topic: str
    name: str
    score: float | None
    checked: bool
    span: str
    has_sentiment: bool


@dataclass(frozen=True)
class TopicRow:
    """A row of a table of topics."""

    place: str
    topic: str
    name: str


@dataclass(frozen=True)
class Sheet:
    """The rows of a file that can hold edits."""

    documents: list[DocumentRow]
    topics: list[TopicRow]

    @cached_property
    def score_precision(self) -> float:
        """The size of the last decimal that the file's scores have."""
        scores = [row.score for row in self.documents if row.score is not None]
        for n_decimals in range(_FEWEST_DECIMALS, _MOST_DECIMALS):
            if all(round(score, n_decimals) == score for score in scores):
                return 10.0**-n_decimals
        return 10.0**-_MOST_DECIMALS


def read_sheet(path: Path, metadata_columns: Collection[str]) -> Sheet:
    """Read a file's rows of texts and of topics. A cell of the `metadata_columns` is never an edit."""
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"{path}: cannot read edits from this kind of file. Save it as .xlsx or .csv.")
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Make one with `topicflow export PROJECT documents -o FILE`.")
    not_edits = {column_key(name) for name in metadata_columns} & {"checked"}
    sheet = Sheet([], [])
    for record in RECORD_READERS[path.suffix.lower()](path, InputSettings(table="*")):
        cells = {column_key(name): _as_typed(value) for name, value in record.fields.items()}
        cells = {column: cell for column, cell in cells.items() if column not in not_edits}
        if _is_of_documents(set(cells)):
            _check_cells_have_values(path, record)
            if any(cells.values()):
                sheet.documents.append(_document_row(record.place, cells))
        elif _is_of_topics(set(cells)) and (cells["topic"] or cells["name"]):
            sheet.topics.append(TopicRow(record.place, cells["topic"], cells["name"]))
    if not (sheet.documents or sheet.topics):
        raise InputError(
            f"{path}: no table has the column `id` with `topic` or `topic_name`, or `topic` with `name`. "
            "Change a file from `topicflow export PROJECT documents`, `segments` or `mentions`, and keep its header."
        )
    return sheet


def _as_typed(value: Any) -> str:
    return as_text(as_json_value(value)).strip()


def _as_score(cell: str) -> float | None:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None


def _document_row(place: str, cells: dict[str, str]) -> DocumentRow:
    # Only a table of documents has `confident`, and there these columns are the user's own.
    offsets = [] if "confident" in cells else [cells.get(column, "").removesuffix(".0") for column in ("start", "end")]
    return DocumentRow(
        place,
        id=cells["id"],
        topic=cells.get("topic", ""),
        name=cells.get("topic_name", ""),
        score=_as_score(cells.get("score", "")),
        checked=cells.get("checked", "").casefold() not in _NOT_CHECKED,
        span="-".join(offsets) if any(offsets) else "",
        has_sentiment="sentiment" in cells,
    )


def _is_of_topics(columns: set[str]) -> bool:
    return {"topic", "name"} <= columns and _NOT_IN_TOPICS.isdisjoint(columns)


def _is_of_documents(columns: set[str]) -> bool:
    if "id" not in columns or columns.isdisjoint({"topic", "topic_name"}):
        return False
    return bool(columns & _DOCUMENT_COLUMNS) or columns.isdisjoint(_OTHER_TABLES)


def _check_cells_have_values(path: Path, record: Record) -> None:
    """Refuse a row whose edit is a formula with no result, which would pass for an empty cell."""
    for column, fault in record.faults.items():
        if column_key(column) in ("id", "topic", "topic_name"):
            raise InputError(f"{path}, {record.place}: {fault}")


def without_escape(cell: str, known: Collection[str]) -> str:
    """Take off the apostrophe that a CSV export puts before a value that looks like a formula."""
    if cell not in known and cell.startswith("'") and cell[1:] in known:
        return cell[1:]
    return cell


def as_topic_id(cell: str) -> int | None:
    """Read a topic's number, which pandas may have written as "3.0". None means that it is no such number."""
    digits = cell.removesuffix(".0")
    return int(digits) if digits.isascii() and digits.isdigit() and len(digits) < 10 else None


def without_aliases(sheet: Sheet, folder: ProjectFolder, current: Manifest) -> Sheet:
    """Put back the ids and the topics' names that a workbook or a `topics.csv` of any kept version had masked."""
    manifests = [*folder.versions.readable(), current]
    ids = _ids_by_alias(sheet, folder, manifests)
    names = _names_by_shown_name(sheet, folder, manifests)
    documents = [
        replace(row, id=ids.get(row.id, row.id), name=names.get(row.name, row.name)) for row in sheet.documents
    ]
    unknown = {row.id for row in sheet.documents if is_alias(row.id) and row.id not in ids}
    # An erased document's row is no edit, and nothing is left to match its alias with.
    if len(unknown) <= len(current.forgotten):
        documents = [row for row in documents if row.id not in unknown]
    return Sheet(documents, [replace(row, name=names.get(row.name, row.name)) for row in sheet.topics])


def _ids_by_alias(sheet: Sheet, folder: ProjectFolder, manifests: list[Manifest]) -> dict[str, str]:
    wanted = {row.id for row in sheet.documents if is_alias(row.id)}
    ids: dict[str, str] = {}
    searched = set()
    for manifest in reversed(manifests):
        for shard in manifest.shards:
            if len(ids) < len(wanted) and (manifest.model, shard.rows) not in searched:
                searched.add((manifest.model, shard.rows))
                stored = folder.read_table(shard.rows, ["id"])["id"].to_pylist()
                ids |= {id_: id_ for id_ in stored if id_ in wanted}
                ids |= {shown: id_ for id_ in stored if (shown := alias(id_, manifest)) in wanted}
    return ids


def _names_by_shown_name(sheet: Sheet, folder: ProjectFolder, manifests: list[Manifest]) -> dict[str, str]:
    known = {topic.name for manifest in manifests for topic in manifest.topics}
    unknown = {row.name for row in sheet.documents} | {row.name for row in sheet.topics}
    unknown -= {"", *known}
    if not unknown:
        return {}
    # Most versions show the same names as the one before.
    distinct = {
        (manifest.tables["descriptions"], manifest.config["report"]["text"]): manifest for manifest in manifests
    }
    names = {}
    for manifest in distinct.values():
        shared = SharedTables(Tables(folder, manifest)).manifest
        for topic, shown in zip(manifest.topics, shared.topics, strict=True):
            if shown.name in unknown:
                names[shown.name] = topic.name
    return names
