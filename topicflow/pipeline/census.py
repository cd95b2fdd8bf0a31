"""Counting a corpus's repeated rows: the floods of one notice, and the non-answers."""

from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

from topicflow.pipeline.corpus import Corpus

# This many rows that differ only in numbers are a flood. Fewer are no threat to a fit.
FEWEST_IN_A_FLOOD = 20

# Filler with this share of the rows would distort a real topic's size, so it is always sampled, and may get a topic.
LARGE_SHARE = 0.005

# A corpus with fewer templates than this is made of notices, and has nothing else for them to crowd out.
_FEWEST_TEMPLATES = 30


def flood_sizes(corpus: Corpus) -> dict[bytes, int]:
    """Return the number of rows of each template that is a flood."""
    values, counts = _value_counts(corpus, "template", pa.binary())
    if len(values) < _FEWEST_TEMPLATES:
        return {}
    is_flood = pc.greater_equal(counts, FEWEST_IN_A_FLOOD)
    return dict(zip(values.filter(is_flood).to_pylist(), counts.filter(is_flood).to_pylist(), strict=True))


def non_answer_counts(corpus: Corpus) -> Counter[str]:
    """Return the number of rows of each non-answer."""
    values, counts = _value_counts(corpus, "non_answer", pa.string())
    return Counter(dict(zip(values.to_pylist(), counts.to_pylist(), strict=True)))


def _value_counts(corpus: Corpus, column: str, value_type: pa.DataType) -> tuple[pa.Array, pa.Array]:
    """Return the distinct values that the clean stage gave the live rows in a column, and the count of each."""
    chunks = []
    for shard in corpus.shards:
        if "clean" in shard.stages:
            table = corpus.folder.read_table(shard.stages["clean"], [column])
            chunks += table.take(shard.live_rows())[column].drop_null().chunks
    counted = pc.value_counts(pa.chunked_array(chunks, value_type))
    return counted.field("values"), counted.field("counts")
