"""What a model is shown: whole documents or their segments, with words and pooled vectors."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa

from topicflow.arrays import unit_rows
from topicflow.models.base import TopicModel
from topicflow.models.space import Features
from topicflow.pipeline.columns import arrays_of, word_lists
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
    found = Passages([], [], [], [], [], [])
    names = ("word_starts", "segment_starts", "piece_starts", "piece_tokens", "vectors")
    nested = {name: arrays_of(table, name) for name in names if name in table.column_names}
    rows = zip(table["id"].to_pylist(), table["text"].to_pylist(), word_lists(table), strict=True)
    for row, (id_, text, words) in enumerate(rows):
        if not has_words(text):
            continue
        starts = nested["segment_starts"][row].tolist() if by_segment and "segment_starts" in nested else [0]
        for span in pairwise([*starts, len(text)]):
            found.rows.append(row)
            found.ids.append(id_)
            found.spans.append(span)
            found.texts.append(text[span[0] : span[1]])
            found.words.append(words[slice(*nested["word_starts"][row].searchsorted(span))])
            if "vectors" in nested:
                piece_starts = nested["piece_starts"][row]
                inside = slice(*piece_starts.searchsorted(span))
                vectors = nested["vectors"][row].reshape(len(piece_starts), -1)
                found.vectors.append(pooled(vectors[inside], nested["piece_tokens"][row][inside]))
    return found


def pooled(vectors: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    """The mean of sentence vectors by length, so that "Thanks." does not count as much as a full sentence."""
    return unit_rows((tokens + 1).astype(np.float32) @ vectors.astype(np.float32))
