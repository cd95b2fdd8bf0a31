"""The user's boundaries. Each correction is stored as the passages that it leaves: runs of sentences, known by hash.

So it needs no offset, and holds wherever that passage follows that sentence, however the segmenter cuts the rest.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from topicflow.models.tracking.exemplars import move_key
from topicflow.pipeline.corpus import INTEGER_LISTS


@dataclass(frozen=True, order=True)
class FixedPassage:
    """Sentences that are one passage by the user's word.

    Attributes:
        id: The document that has them.
        key: The `move_key` of the passage.
        opening: That of its first sentence with the one before, so that a stock phrase is not cut out of every text.
        n_sentences: How many sentences it has, or units if the document came in units.
    """

    id: str
    key: bytes
    opening: bytes
    n_sentences: int


def opening_keys(text: str, sentence_starts: Sequence[int]) -> list[bytes]:
    """Return the `opening` that a passage would have if it began at each sentence."""
    edges = [0, *sentence_starts, len(text)]
    return [move_key(text[before:after]) for before, after in zip(edges, edges[2:], strict=False)]


def recut(table: pa.Table, fixed: Sequence[FixedPassage]) -> pa.Table:
    """Return rows whose `segment_starts` keep to the fixed passages, without any `segments` assigned earlier."""
    table = table.drop_columns([name for name in table.column_names if name == "segments"])
    if not fixed or "piece_starts" not in table.column_names:
        return table
    by_opening = defaultdict(list)
    for passage in sorted(fixed, key=lambda passage: (-passage.n_sentences, passage.key)):
        by_opening[passage.opening].append(passage)
    starts = [[0]] * len(table)
    if "segment_starts" in table.column_names:
        starts = table["segment_starts"].to_pylist()
        table = table.drop_columns("segment_starts")
    for row, sentences in enumerate(table["piece_starts"].to_pylist()):
        if len(sentences) > 1:
            starts[row] = _corrected_starts(table["text"][row].as_py(), sentences, starts[row], by_opening)
    return table.append_column("segment_starts", pa.array(starts, INTEGER_LISTS))


def _corrected_starts(
    text: str, sentences: list[int], starts: list[int], by_opening: dict[bytes, list[FixedPassage]]
) -> list[int]:
    """Cut a text at both ends of each fixed passage in it, and nowhere between. If two overlap, the first holds."""
    edges = [*sentences, len(text)]
    corrected = set(starts)
    end = 0
    for first, opening in enumerate(opening_keys(text, sentences)):
        start = edges[first]
        for passage in by_opening.get(opening, ()):
            last = first + passage.n_sentences
            if start >= end and last < len(edges) and move_key(text[start : edges[last]]) == passage.key:
                end = edges[last]
                corrected = {offset for offset in corrected if not start < offset < end} | {start, end}
    return sorted(corrected - {len(text)})
