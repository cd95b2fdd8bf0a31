"""`Passages`: the documents, segments or clauses that a model reads, with their words and mean-pooled vectors."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
import pyarrow as pa

from topicflow.models.common.features import Features
from topicflow.models.common.fitted import FittedModel
from topicflow.pipeline.corpus import clean_texts, flat_values, flat_words, list_lengths, rows_of_values
from topicflow.support.arrays import centroids, unit_rows
from topicflow.support.files import text_key
from topicflow.text.analyzer import has_words

# An excerpt of this many characters is a short paragraph: enough to show what a text is about.
_EXCERPT_LENGTH = 400

# In `clause_pieces`, this marks a clause that was embedded by itself.
OWN_VECTOR = -1


@dataclass(frozen=True)
class Passages:
    """Documents, segments or clauses, as parallel lists with one entry for each.

    Attributes:
        rows: The row of the table that each passage came from.
        ids: Its document's id.
        spans: Its start and end in that document's text.
        texts: Its text without the hidden spans, which is what models read.
        stored_texts: Its text as it is stored.
        words: Its words.
        vectors: Its embedding. The list is empty in a project with no vectors.
        groups: The group that it was given, or "". The list is empty in a project without the user's own groups.
    """

    rows: list[int]
    ids: list[str]
    spans: list[tuple[int, int]]
    texts: list[str]
    stored_texts: list[str]
    words: list[list[str]]
    vectors: list[np.ndarray]
    groups: list[str]

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def embeddings(self) -> np.ndarray | None:
        """The vectors as one array of shape (passages, dimensions), or None if there are none."""
        return np.array(self.vectors) if self.vectors else None

    def features(self, model: FittedModel) -> Features:
        """Work out the passages' features under a fitted model."""
        features = model.features(self.texts, embeddings=self.embeddings, words=self.words)
        return model.with_supplied_groups(features, self.groups) if self.groups else features

    def take(self, positions: Sequence[int] | np.ndarray) -> "Passages":
        """Return the passages at these positions."""
        taken = {}
        for field in fields(self):
            values = getattr(self, field.name)
            taken[field.name] = [values[position] for position in positions] if values else []
        return Passages(**taken)

    def distinct(self) -> "Passages":
        """Return one passage for each text, or for each text of each group, in the order of the texts' hashes.

        Of equal texts the one with the lowest id is kept, so that row order changes nothing.
        """
        position_of: dict[bytes, int] = {}
        for position in sorted(range(len(self)), key=lambda at: (self.ids[at], self.spans[at])):
            key = text_key(self.texts[position])
            if self.groups:
                key += self.groups[position].encode()
            position_of.setdefault(key, position)
        return self.take([position_of[key] for key in sorted(position_of)])

    @staticmethod
    def join(parts: Sequence["Passages"]) -> "Passages":
        """Return the passages of all the parts, one part after another."""
        joined: dict[str, list] = {field.name: [] for field in fields(Passages)}
        for part in parts:
            for name, values in joined.items():
                values.extend(getattr(part, name))
        return Passages(**joined)


def passages_of(table: pa.Table, *, unit: str) -> Passages:
    """Return a table's passages of a unit: "document", "segment" or "clause". Rows with no words are left out.

    Clauses that go on about one subject are one passage. A row that has one such passage, or none as a non-answer
    has, is taken whole.
    """
    if unit == "clause":
        documents = passages_of(table, unit="document")
        parts = _joined_clauses(table)
        is_divided = np.bincount(np.array(parts.rows, np.int64), minlength=len(table)) > 1
        wholes = documents.take(np.flatnonzero(~is_divided[documents.rows]))
        both = Passages.join([parts.take(np.flatnonzero(is_divided[parts.rows])), wholes])
        return both.take(np.argsort(both.rows, kind="stable"))
    texts = table["text"].to_pylist()
    text_lengths = np.array([len(text) for text in texts], np.int64)
    if unit == "segment" and "segments" in table.column_names:
        # Rows that have been assigned have the user's boundaries too.
        starts = table["segments"].combine_chunks().flatten().field("start").to_numpy()
        rows = rows_of_values(table, "segments")
    elif unit == "segment" and "segment_starts" in table.column_names:
        starts = flat_values(table, "segment_starts")
        rows = rows_of_values(table, "segment_starts")
    else:
        starts = np.zeros(len(texts), np.int64)
        rows = np.arange(len(texts))
    is_kept = np.array([has_words(text) for text in texts], bool)[rows]
    starts = starts[is_kept]
    rows = rows[is_kept]
    row_goes_on = np.diff(rows, append=-1) == 0
    ends = np.where(row_goes_on, np.roll(starts, -1), text_lengths[rows])
    return _passages_at(table, rows, starts, ends, _pooled_vectors(table, rows, starts))


def clauses_of(table: pa.Table) -> Passages:
    """Return the clauses of a table's rows, in order. A row that says nothing has none."""
    rows = rows_of_values(table, "clause_starts")
    starts = flat_values(table, "clause_starts")
    return _passages_at(table, rows, starts, flat_values(table, "clause_ends"), clause_vectors(table, rows))


def _joined_clauses(table: pa.Table) -> Passages:
    """Return each run of clauses that go on about one subject, with their mean vector, weighted by length."""
    if "clause_goes_on" not in table.column_names:
        return clauses_of(table)
    rows = rows_of_values(table, "clause_starts")
    starts = flat_values(table, "clause_starts")
    ends = flat_values(table, "clause_ends")
    is_first = ~flat_values(table, "clause_goes_on")
    if vectors := clause_vectors(table, rows):
        vectors = list(centroids(np.array(vectors), np.cumsum(is_first) - 1, is_first.sum(), ends - starts))
    is_last = np.roll(is_first, -1)
    return _passages_at(table, rows[is_first], starts[is_first], ends[is_last], vectors)


def _passages_at(
    table: pa.Table, rows: np.ndarray, starts: np.ndarray, ends: np.ndarray, vectors: list[np.ndarray]
) -> Passages:
    """Return the passages that have these spans in these rows."""
    cleaned = clean_texts(table)
    ids = table["id"].to_pylist()
    text_lengths = np.array([len(text.stored) for text in cleaned], np.int64)
    spans = list(zip(starts.tolist(), ends.tolist(), strict=True))
    return Passages(
        rows=rows.tolist(),
        ids=[ids[row] for row in rows],
        spans=spans,
        texts=[cleaned[row].between(start, end) for row, (start, end) in zip(rows, spans, strict=True)],
        stored_texts=[cleaned[row].stored[start:end] for row, (start, end) in zip(rows, spans, strict=True)],
        words=_words_between(table, places(rows, starts), places(rows, ends)),
        vectors=vectors,
        groups=_given_groups(table, rows, is_whole=ends - starts == text_lengths[rows]),
    )


def places(rows: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return one number for each offset into a row's text, in the order of both, so that one search places them all."""
    return (rows.astype(np.int64) << 32) + offsets


def excerpt(text: str) -> str:
    """Return the start of a text on one line, with an ellipsis if it goes on."""
    one_line = " ".join(text[: 10 * _EXCERPT_LENGTH].split())
    if len(one_line) <= _EXCERPT_LENGTH:
        return one_line
    return one_line[:_EXCERPT_LENGTH] + "…"


def _given_groups(table: pa.Table, rows: np.ndarray, is_whole: np.ndarray) -> list[str]:
    """Return each passage's given group. A row's group is that of the whole, and not of each of its segments."""
    if "group" not in table.column_names:
        return []
    groups = table["group"].to_pylist()
    return [groups[row] if whole else "" for row, whole in zip(rows, is_whole, strict=True)]


def _places_in(table: pa.Table, column: str) -> np.ndarray:
    """Return the `places` of a column of offsets."""
    return places(rows_of_values(table, column), flat_values(table, column))


def _words_between(table: pa.Table, starts: np.ndarray, ends: np.ndarray) -> list[list[str]]:
    """Return the words that start between each pair of `places`."""
    words = flat_words(table)
    word_places = _places_in(table, "word_starts")
    first_words = word_places.searchsorted(starts).tolist()
    last_words = word_places.searchsorted(ends).tolist()
    return [words[first:last] for first, last in zip(first_words, last_words, strict=True)]


def _pooled_vectors(table: pa.Table, rows: np.ndarray, starts: np.ndarray) -> list[np.ndarray]:
    """Return the mean vector of the embedded pieces in each passage, or nothing if the table has no vectors."""
    if "vectors" not in table.column_names or not len(starts):
        return []
    passage_of_piece = places(rows, starts).searchsorted(_places_in(table, "piece_starts"), "right") - 1
    piece_vectors = flat_values(table, "vectors").reshape(len(passage_of_piece), -1).astype(np.float32)
    # Weighted by length, so that "Thanks." does not count as much as a full sentence.
    weights = flat_values(table, "piece_tokens") + 1
    return list(centroids(piece_vectors, passage_of_piece, len(starts), weights))


def clause_vectors(table: pa.Table, rows: np.ndarray) -> list[np.ndarray]:
    """Return each clause's own vector or its piece's, or nothing if the table has no vectors."""
    if "vectors" not in table.column_names or not len(rows):
        return []
    n_pieces = list_lengths(table, "piece_starts")
    piece_vectors = flat_values(table, "vectors").reshape(n_pieces.sum(), -1)
    pieces = flat_values(table, "clause_pieces")
    first_pieces = np.cumsum(n_pieces) - n_pieces
    vectors = piece_vectors[first_pieces[rows] + pieces.clip(0)].astype(np.float32)
    vectors[pieces == OWN_VECTOR] = flat_values(table, "clause_vectors").reshape(-1, vectors.shape[1])
    return list(unit_rows(vectors))
