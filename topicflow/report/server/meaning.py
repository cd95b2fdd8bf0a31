"""Search by meaning: the cosine similarity of a query to each segment, and to the sentences of the nearest."""

import threading
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from topicflow.config import build_config
from topicflow.errors import InputError
from topicflow.pipeline.assign import Predictor
from topicflow.pipeline.corpus import Corpus, flat_values
from topicflow.pipeline.passages import clause_vectors, passages_of, places
from topicflow.pipeline.search import passage_vectors, query_vector_of
from topicflow.report.server.catalogue import Catalogue
from topicflow.report.server.query import Spans
from topicflow.store.manifest import Manifest
from topicflow.support.arrays import largest
from topicflow.support.files import fingerprint
from topicflow.text.analyzer import has_words

# So many of the nearest segments are compared sentence by sentence, which is five pages of a list.
_RERANKED = 100

# The vectors among these are memory-mapped, so keeping them costs little.
_SENTENCE_COLUMNS = [
    "sentence_starts", "piece_starts", "vectors", "clause_starts", "clause_ends", "clause_pieces", "clause_vectors",
]  # fmt: skip


@dataclass(frozen=True)
class Meaning:
    """A search by meaning: its vector, and its similarity to each of a catalogue's `segments`."""

    vector: np.ndarray
    similarities: np.ndarray


class _Sentence(NamedTuple):
    """A sentence or clause, and its similarity to a search."""

    start: int
    end: int
    similarity: float


@dataclass(frozen=True)
class _ShardVectors:
    """One shard's segments, each with its row, start and vector, and the columns for its sentences."""

    rows: np.ndarray
    starts: np.ndarray
    vectors: np.ndarray
    sentences: pa.Table


class MeaningIndex:
    """The model and the segments' vectors. They are loaded at the first search, and kept while versions share them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._predictor: Predictor | None = None
        self._shards: dict[str, _ShardVectors] = {}

    def search(self, catalogue: Catalogue, query: str) -> Meaning:
        """Compare a query with every segment. One that has no words gets the similarity 0."""
        if not has_words(query):
            raise InputError(f"The search {query!r} has no words. Say what to look for.")
        with self._lock:
            vector = query_vector_of(self._predictor_for(catalogue), query).astype(np.float32)
            shards = [self._shard(catalogue, number) for number in range(len(catalogue.manifest.shards))]
        all_places = places(catalogue.segments.rows, catalogue.segments.starts)
        similarities = np.zeros(len(all_places), np.float32)
        for shard, first_row in zip(shards, catalogue.first_rows, strict=False):
            if len(shard.rows):
                positions = all_places.searchsorted(places(first_row + shard.rows, shard.starts))
                similarities[positions] = shard.vectors @ vector
        # A long segment's vector dilutes the sentence that says it, so the nearest ones gain from their best.
        nearest = largest(similarities, _RERANKED)
        nearest = nearest[similarities[nearest] > 0]
        for row in np.unique(catalogue.segments.rows[nearest]):
            own = nearest[catalogue.segments.rows[nearest] == row]
            best = np.array([value for _, _, value in self._best_sentences(catalogue, vector, catalogue.segments[own])])
            similarities[own] = np.maximum(similarities[own], (similarities[own] + best) / 2)
        return Meaning(vector, similarities)

    def nearest_sentences(self, catalogue: Catalogue, meaning: Meaning, segments: Spans) -> list[tuple[int, int]]:
        """Return the start and end of the sentence or clause that is nearest, in each of some segments of one row."""
        return [(start, end) for start, end, _ in self._best_sentences(catalogue, meaning.vector, segments)]

    def follow(self, catalogue: Catalogue) -> None:
        """Let go of the vectors that a new version does not use, such as those of an erased document."""
        with self._lock:
            if self._predictor and _space(self._predictor.manifest) != _space(catalogue.manifest):
                self._predictor = None
                self._shards = {}
            if self._shards:
                keys = {_key(catalogue, number) for number in range(len(catalogue.manifest.shards))}
                self._shards = {key: shard for key, shard in self._shards.items() if key in keys}

    def _best_sentences(self, catalogue: Catalogue, vector: np.ndarray, segments: Spans) -> Iterator[_Sentence]:
        """Yield the nearest sentence of each of some segments of one row."""
        number, position = catalogue.place_of(int(segments.rows[0]))
        with self._lock:
            predictor = self._predictor_for(catalogue)
            row = self._shard(catalogue, number).sentences.slice(position, 1)
        starts, ends, vectors = _sentences(predictor, row, catalogue.inputs["text"][segments.rows[0]].as_py())
        similarities = vectors @ vector
        for start, end in zip(segments.starts.tolist(), segments.ends.tolist(), strict=True):
            (inside,) = np.nonzero((ends > start) & (starts < end))
            if len(inside):
                best = inside[similarities[inside].argmax()]
                yield _Sentence(max(start, int(starts[best])), min(end, int(ends[best])), float(similarities[best]))
            else:
                yield _Sentence(start, end, 0)

    def _predictor_for(self, catalogue: Catalogue) -> Predictor:
        manifest = catalogue.manifest
        if self._predictor is None or _space(self._predictor.manifest) != _space(manifest):
            self._shards = {}
            self._predictor = Predictor(catalogue.folder, manifest, build_config(manifest.config))
        return self._predictor

    def _shard(self, catalogue: Catalogue, number: int) -> _ShardVectors:
        key = _key(catalogue, number)
        if key not in self._shards:
            table = Corpus.of_version(catalogue.folder, catalogue.manifest).read(catalogue.manifest.shards[number])
            passages = passages_of(table, unit="segment")
            vectors = passage_vectors(self._predictor_for(catalogue), passages) if len(passages) else np.zeros((0, 0))
            starts = np.array([start for start, _ in passages.spans], int)
            sentences = table.select([name for name in _SENTENCE_COLUMNS if name in table.column_names])
            self._shards[key] = _ShardVectors(
                np.array(passages.rows, int), starts, vectors.astype(np.float32), sentences
            )
        return self._shards[key]


def _space(manifest: Manifest) -> object:
    """Return what the vectors depend on: the encoder, or the model where there is none."""
    return manifest.resolved.encoder or manifest.model


def _key(catalogue: Catalogue, number: int) -> str:
    """Return a fingerprint of a shard's vectors and boundaries, which most edits leave as they are."""
    shard = catalogue.manifest.shards[number]
    first, last = catalogue.segments.rows.searchsorted(catalogue.first_rows[number : number + 2])
    boundaries = zlib.crc32(catalogue.segments.starts[first:last].tobytes())
    return fingerprint(shard.rows, [name for stage, name in shard.stages.items() if stage != "assign"], boundaries)


def _sentences(predictor: Predictor, row: pa.Table, text: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the starts, ends and vectors of the smallest pieces of a text that can be compared with no encoding."""
    if not predictor.manifest.resolved.encoder:
        starts = flat_values(row, "sentence_starts")
        ends = np.append(starts[1:], len(text))
        sentences = [text[start:end] for start, end in zip(starts, ends, strict=True)]
        return starts, ends, predictor.assigner.model.wording_vectors(sentences)
    starts = flat_values(row, "piece_starts")
    if "clause_starts" in row.column_names and len(clause_starts := flat_values(row, "clause_starts")) > len(starts):
        vectors = clause_vectors(row, np.zeros(len(clause_starts), int))
        return clause_starts, flat_values(row, "clause_ends"), np.array(vectors)
    return starts, np.append(starts[1:], len(text)), flat_values(row, "vectors").reshape(len(starts), -1)
