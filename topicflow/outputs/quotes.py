"""The `quotes` table: the words that a language model gave for a text's topic. Only their places are stored."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import pyarrow as pa

from topicflow.hashing import text_key

QUOTE_COLUMNS = ["id", "topic", "start", "end", "quote"]


def quote_rows(stored: list[dict], tables: Iterable[pa.Table]) -> Iterator[dict]:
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
