"""What a model is shown: whole documents or their segments, with words and pooled vectors."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import chain

import numpy as np
import pyarrow as pa

from topicflow.arrays import centroids
from topicflow.models.base import TopicModel
from topicflow.models.common.features import Features
from topicflow.pipeline.columns import flat, flat_words, flattened
from topicflow.text.analyzer import has_words


@dataclass(frozen=True)
class Passages:
    """Parallel lists. `rows` says which row of the table each passage is from; `vectors` is empty with no encoder."""

    rows: list[int]
    ids: list[str]
    spans: list[tuple[int, int]]
    texts: list[str]
    words: list[list[str]]
    vectors: list[np.ndarray]

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def embeddings(self) -> np.ndarray | None:
        return np.array(self.vectors) if self.vectors else None

    def features(self, model: TopicModel) -> Features:
        return model.features(self.texts, embeddings=self.embeddings, words=self.words)

    def take(self, positions: Sequence[int] | np.ndarray) -> "Passages":
        return Passages(*([column[i] for i in positions] if column else [] for column in self._columns()))

    @staticmethod
    def join(parts: Sequence["Passages"]) -> "Passages":
        return Passages(*(list(chain(*(getattr(part, f.name) for part in parts))) for f in fields(Passages)))

    def _columns(self) -> list[list]:
        return [getattr(self, field.name) for field in fields(self)]


def passages_of(table: pa.Table, *, by_segment: bool) -> Passages:
    """Rows with no words in them are left out."""
    texts, ids = table["text"].to_pylist(), table["id"].to_pylist()
    lengths = np.array([len(text) for text in texts], np.int64)
    # With the rows laid end to end, one search places every word and sentence.
    origins = np.cumsum(lengths + 1) - lengths - 1
    starts, rows = np.zeros(len(texts), np.int64), np.arange(len(texts))
    if by_segment and "segment_starts" in table.column_names:
        starts, rows = flattened(table, "segment_starts")
    kept = np.array([has_words(text) for text in texts], bool)[rows]
    starts, rows = starts[kept], rows[kept]
    ends = np.where(np.diff(rows, append=-1) == 0, np.roll(starts, -1), lengths[rows])

    def places(column: str) -> np.ndarray:
        offsets, owners = flattened(table, column)
        return origins[owners] + offsets

    words, word_places = flat_words(table), places("word_starts")
    word_spans = zip(*(word_places.searchsorted(origins[rows] + edge).tolist() for edge in (starts, ends)), strict=True)
    vectors = []
    if "vectors" in table.column_names and len(rows):
        owners = (origins[rows] + starts).searchsorted(places("piece_starts"), "right") - 1
        pieces = flat(table, "vectors").reshape(len(owners), -1).astype(np.float32)
        # By length, so that "Thanks." does not count as much as a full sentence.
        vectors = list(centroids(pieces, owners, len(rows), flat(table, "piece_tokens") + 1))
    spans = list(zip(starts.tolist(), ends.tolist(), strict=True))
    return Passages(
        rows=rows.tolist(),
        ids=[ids[row] for row in rows],
        spans=spans,
        texts=[texts[row][start:end] for row, (start, end) in zip(rows, spans, strict=True)],
        words=[words[low:high] for low, high in word_spans],
        vectors=vectors,
    )
