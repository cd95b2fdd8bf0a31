"""The `quotes` table: the words that a language model gave for a text's topic. Only their places are stored."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import pyarrow as pa

from topicflow.hashing import text_key

if TYPE_CHECKING:
    from topicflow.pipeline.passages import Passages

QUOTE_COLUMNS = ["id", "topic", "start", "end", "quote"]
_SCHEMA = pa.schema(
    {"id": pa.string(), "start": pa.int32(), "end": pa.int32(), "key": pa.binary(), "whole": pa.bool_()}
)


def quote_table(quotes: Sequence[Sequence], sample: "Passages", by_segment: bool) -> pa.Table:
    row_of = {text_key(text).hex(): row for row, text in enumerate(sample.texts)}
    rows = []
    for key, start, end in quotes:
        row, offset = row_of[key], sample.spans[row_of[key]][0]
        place = {"id": sample.ids[row], "start": offset + start, "end": offset + end}
        rows.append(place | {"key": text_key(sample.texts[row][start:end]), "whole": not by_segment})
    return pa.Table.from_pylist(rows, _SCHEMA)


def quote_rows(stored: list[dict], tables: Iterable[pa.Table]) -> Iterator[dict]:
    """A quote is listed only while its row still has those words in that place."""
    by_id = defaultdict(list)
    for quote in stored:
        by_id[quote["id"]].append(quote)
    for table in tables if stored else []:
        for row in table.to_pylist():
            for quote in by_id.get(row["id"], []):
                start, end = quote["start"], quote["end"]
                if text_key(words := row["text"][start:end]) == quote["key"]:
                    holder = row if quote["whole"] else next(s for s in row["segments"] if s["end"] > start)
                    yield dict(zip(QUOTE_COLUMNS, [row["id"], holder["topic"], start, end, words], strict=True))
