"""The stored tables with rows of documents, or of their parts: documents, segments, mentions, shares and quotes."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator

import pyarrow as pa

from topicflow.exports.tables import Rows, Tables, rounded
from topicflow.readers.transcripts import SPEECH_COLUMNS, speech_in
from topicflow.support.files import text_key

DOCUMENT_COLUMNS = ["id", "topic", "score", "confident", "skipped", "date", "theme", "subtopic"]

# Those of `DOCUMENT_COLUMNS` that the assign stage writes. The rest come from the input.
_ASSIGNMENT_COLUMNS = ["topic", "score", "confident", "skipped", "theme", "subtopic"]

_QUOTE_COLUMNS = ["id", "topic", "start", "end", "quote"]


def documents_table(tables: Tables, *, with_text: bool) -> Rows:
    """Build the `documents` table: each input row with its topic and its metadata."""
    output_names = metadata_names(tables.shard_tables(["meta"], []))
    inputs = ["id", "date", "meta"]
    if with_text:
        inputs.append("text")
    return document_rows(tables.shard_tables(inputs, _ASSIGNMENT_COLUMNS), output_names, text=with_text)


def segments_table(tables: Tables, *, with_text: bool) -> Rows:
    """Build the `segments` table: each segment's span and topic, with speakers and times where known."""
    speech_columns = _speech_columns(tables)
    columns = ["id", "start", "end", "topic", "score", *speech_columns]
    if with_text:
        columns.append("text")
    return Rows(columns, _segment_rows(tables, speech_columns, with_text=with_text))


def _speech_columns(tables: Tables) -> list[str]:
    """List the columns for speakers and times that at least one document can fill."""
    filled: set[str] = set()
    for table in tables.shard_tables(["speakers", "start_seconds"], []):
        filled.update(name for name in table.column_names if table[name].null_count < len(table))
    columns = []
    if "speakers" in filled:
        columns.append("speakers")
    if "start_seconds" in filled:
        columns.extend(["start_seconds", "end_seconds"])
    return columns


def _segment_rows(tables: Tables, speech_columns: list[str], *, with_text: bool) -> Iterator[dict]:
    inputs = ["id", *SPEECH_COLUMNS]
    if with_text:
        inputs.append("text")
    for document in _live_rows(tables, inputs, ["segments"]):
        for segment in document["segments"]:
            row = {"id": document["id"], **rounded(segment)}
            row.pop("subtopic", None)
            # Every row has every column, even if its document is no transcript.
            row.update(dict.fromkeys(speech_columns))
            row.update(tables.shown(speech_in(document, segment["start"], segment["end"])))
            if with_text:
                row["text"] = document["text"][segment["start"] : segment["end"]]
            yield row


def mentions_table(tables: Tables, *, with_text: bool) -> Rows:
    """Build the `mentions` table: a row for each document and each topic that it speaks of."""
    texts = ["text"] if with_text else []

    def rows() -> Iterator[dict]:
        for document in _live_rows(tables, ["id", *texts], ["mentions"]):
            for mention in document["mentions"]:
                row = {"id": document["id"], **rounded(mention)}
                if with_text:
                    row["text"] = document["text"][mention["start"] : mention["end"]]
                yield row

    return Rows(["id", "topic", "start", "end", "score", "sentiment", *texts], rows())


def share_rows(tables: Tables) -> Iterator[dict]:
    """Yield the rows of the `shares` table."""
    for document in _live_rows(tables, ["id"], ["shares"]):
        for share in document["shares"]:
            yield {"id": document["id"], **rounded(share)}


def _live_rows(tables: Tables, inputs: list[str], results: list[str]) -> Iterator[dict]:
    """Yield the rows of `shard_tables` one by one."""
    for table in tables.shard_tables(inputs, results):
        yield from table.to_pylist()


def quotes_table(tables: Tables) -> Rows:
    """Build the `quotes` table: the words that a language model cited for a topic. Only offsets are stored."""
    quotes = tables.stored("quotes") if "quotes" in tables.manifest.tables else []
    shards = tables.shard_tables(["id", "text"], ["topic", "segments"])
    return Rows(_QUOTE_COLUMNS, _quote_rows(quotes, shards))


def metadata_names(tables: Iterable[pa.Table]) -> dict[str, str]:
    """Map each metadata column to its name in the output, where one that would collide gains the prefix `meta_`."""
    # A dict, to keep the order of first appearance.
    keys: dict[str, None] = {}
    for table in tables:
        for meta in table["meta"].to_pylist():
            keys.update(dict.fromkeys(json.loads(meta)))

    # Compared without case, as databases and spreadsheets compare column names.
    reserved = {*DOCUMENT_COLUMNS, "text", "topic_name"}
    taken = reserved | {key.casefold() for key in keys}
    names = {}
    for key in keys:
        name = key
        if key.casefold() in reserved:
            while name.casefold() in taken:
                name = f"meta_{name}"
            taken.add(name.casefold())
        names[key] = name
    return names


def document_rows(tables: Iterable[pa.Table], names: dict[str, str], *, text: bool) -> Rows:
    """Build a `documents` table from assigned shards. `names` comes from `metadata_names`."""
    standard_columns = list(DOCUMENT_COLUMNS)
    if text:
        standard_columns.append("text")

    def rows() -> Iterator[dict]:
        for table in tables:
            documents = table.select(standard_columns).to_pylist()
            for document, meta in zip(documents, table["meta"].to_pylist(), strict=True):
                metadata = json.loads(meta)
                renamed = {name: metadata.get(key) for key, name in names.items()}
                yield rounded(document) | renamed

    return Rows([*standard_columns, *names.values()], rows())


def _quote_rows(stored: list[dict], tables: Iterable[pa.Table]) -> Iterator[dict]:
    """Yield a row for each stored quote whose document still has those words in that place."""
    if not stored:
        return
    quotes_by_id = defaultdict(list)
    for quote in stored:
        quotes_by_id[quote["id"]].append(quote)
    for table in tables:
        for document in table.to_pylist():
            yield from _document_quotes(document, quotes_by_id.get(document["id"], []))


def _document_quotes(document: dict, quotes: list[dict]) -> Iterator[dict]:
    """Yield the rows of one document's quotes, each with the topic of the passage that it was taken from."""
    for quote in quotes:
        start = quote["start"]
        end = quote["end"]
        words = document["text"][start:end]
        if text_key(words) != quote["key"]:
            continue
        passage = document
        if not quote["whole"]:
            passage = next(segment for segment in document["segments"] if segment["end"] > start)
        yield {"id": document["id"], "topic": passage["topic"], "start": start, "end": end, "quote": words}
