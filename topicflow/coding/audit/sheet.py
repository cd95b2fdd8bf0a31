"""The sample as a sheet with a column to tick for each code, and reading it back.

It shows nothing of the coding. A row is known by a hash of its text, and a code by the number in its heading, so the
sheet may be sorted, cut or saved as CSV, and codes renamed meanwhile. It is made to be passed on, and so is masked.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from topicflow.coding.audit.coded import Coding
from topicflow.coding.audit.labels import faults_message
from topicflow.errors import InputError
from topicflow.exports.excel import Columns, Menu, write_workbook
from topicflow.exports.sharing import SharedTables
from topicflow.exports.tables import Rows
from topicflow.exports.writing import choose_format, write_file
from topicflow.readers.columns import column_key
from topicflow.readers.document import Record, as_json_value, as_text
from topicflow.store.answers import Answer, Audit
from topicflow.support.notices import notify
from topicflow.support.written import replacing

_NONE = "none of these"

_CODE_HEADING = re.compile(r".*\[(\d{1,9})\]", re.DOTALL)

_TICKS = {"x", "y", "yes", "1", "true", "✓", "✔", "☑"}

_NO_TICKS = {"", "n", "no", "0", "false", "-", "☐"}

# Of a text's hash: 64 bits tell millions of texts apart.
_ITEM_DIGITS = 16


def write_sheet(coding: Coding, audit: Audit, path: Path) -> int:
    """Write each text of the sample once, with any answers so far, and return how many there are."""
    shared = SharedTables(coding.tables, with_text=True)
    topics = [shared.manifest.topics[topic_id] for topic_id in coding.topics]
    headings = {topic.id: f"{topic.name} [{topic.id}]" for topic in topics}
    ids = texts_to_check(coding, audit)
    texts = masked_texts(shared, set(ids))
    ticked = [*headings.values(), _NONE]
    columns = ["text", *ticked, "item"]
    rows = []
    for id_ in ids:
        row = dict.fromkeys(columns) | {"text": texts[id_], "item": _item(coding.keys[id_])}
        answer = answer_for(coding, audit, id_)
        # The ticks of an answer from before a code was made would come back as a "no" to that code.
        if answer and coding.topics.keys() <= set(answer.asked):
            row |= dict.fromkeys([headings[topic] for topic in answer.topics if topic in headings] or [_NONE], "x")
        rows.append(row)

    if (format_name := choose_format(None, path)) != "xlsx":
        write_file(Rows(columns, rows), path, format_name)
        return len(rows)
    keywords = {row["topic"]: ", ".join(row["keywords"]) for row in shared.get("topics").rows}
    meanings = [topic.description or keywords[topic.id] for topic in topics]
    meanings.append("Tick this if a text speaks of no code. A row with no tick at all counts as not checked.")
    sheets: dict[str, Columns] = {
        "check": {column: [row[column] for row in rows] for column in columns},
        "codes": {"code": ticked, "meaning": meanings},
    }
    menus = {heading: Menu(["x"], meaning) for heading, meaning in zip(ticked, meanings, strict=True)}
    with replacing(path) as target:
        write_workbook(sheets, target, forms={"check": menus})
    return len(rows)


def texts_to_check(coding: Coding, audit: Audit) -> list[str]:
    """Return the id of the sample's first document with each text, in order. Its copies share its answer."""
    first_of_key: dict[str, str] = {}
    for drawn in audit.sample:
        if drawn.id in coding.codes:
            first_of_key.setdefault(coding.keys[drawn.id], drawn.id)
    return list(first_of_key.values())


def answer_for(coding: Coding, audit: Audit, document_id: str) -> Answer | None:
    """Return the answer for a document's present text, if there is one."""
    answer = audit.answers.get(document_id)
    return answer if answer and answer.key == coding.keys[document_id] else None


def is_sheet(record: Record) -> bool:
    """Tell whether a row is one of such a sheet."""
    keys = set(map(column_key, record.fields))
    return "item" in keys and any(map(_CODE_HEADING.fullmatch, keys))


def read_sheet(coding: Coding, path: Path, records: Sequence[Record]) -> list[Answer]:
    """Return an answer for each row that has a tick. One row that cannot be read refuses them all."""
    key_of_item = {_item(key): key for key in coding.keys.values()}
    answers: dict[str, tuple[str, Answer]] = {}
    faults, strays = [], []
    for record in records:
        cells = {column_key(name): as_text(as_json_value(value)).strip() for name, value in record.fields.items()}
        try:
            ticks = _ticks(record, cells)
        except ValueError as fault:
            faults.append(f"{record.place}: {fault}")
            continue
        if not any(ticks.values()):
            continue
        if cells["item"] not in key_of_item:
            strays.append(record.place)
            continue
        asked = sorted(topic for topic in ticks if topic is not None)
        answer = Answer(key=key_of_item[cells["item"]], topics=[topic for topic in asked if ticks[topic]], asked=asked)
        place, earlier = answers.setdefault(answer.key, (record.place, answer))
        if earlier != answer:
            faults.append(f"{record.place}: {place} has the same item, and other ticks. Keep one of the two.")
    if faults:
        raise InputError(faults_message(str(path), faults))
    if not answers:
        cause = "no ticked row is a text of this project" if strays else "no row has a tick"
        raise InputError(f"{path}: {cause}. Put an x under each code of a text, keep the column `item`, and save it.")
    if strays:
        notify(f"{path}: the texts of {len(strays):,} row(s), from {strays[0]} on, have changed or gone since.")
    return [answer for _, answer in answers.values()]


def _ticks(record: Record, cells: dict[str, str]) -> dict[int | None, bool]:
    """Return whether each code is ticked in a row, and under None, whether none is. Other columns are the user's."""
    ticks: dict[int | None, bool] = {}
    for name in record.fields:
        heading = column_key(name)
        match = _CODE_HEADING.fullmatch(heading)
        if not match and heading != _NONE:
            continue
        if name in record.faults:
            raise ValueError(record.faults[name])
        if cells[heading].casefold() not in _TICKS | _NO_TICKS:
            raise ValueError(f"{cells[heading]!r} under {name!r} is no tick. Put x there, or nothing.")
        ticks[int(match[1]) if match else None] = cells[heading].casefold() in _TICKS
    if ticks.get(None) and sum(ticks.values()) > 1:
        raise ValueError(f"both a code and {_NONE!r} are ticked. Clear one.")
    return ticks


def _item(key: str) -> str:
    """Name a text by its hash. The letter keeps a spreadsheet from taking it for a number."""
    return f"t{key[:_ITEM_DIGITS]}"


def masked_texts(shared: SharedTables, ids: set[str]) -> dict[str, str]:
    """Return the texts of the documents with these stored ids."""
    texts: dict[str, str] = {}
    for shard in shared.manifest.shards:
        stored_ids = shared.folder.read_table(shard.rows, ["id"])["id"].to_pylist()
        if rows := [row for row in shard.live_rows() if stored_ids[row] in ids]:
            shown = shared.input_rows(shard, ["text"], rows)["text"].to_pylist()
            texts.update(zip((stored_ids[row] for row in rows), shown, strict=True))
    return texts
