"""The tables that need the fitted model. They are computed from stored words and vectors, with no encoder.

- `document-topic` and `vectors`: matrices with a row for each input row.
- `similarity`: how alike each two topics' texts are.
- `map`: coordinates on the report's map for every passage.

Those of terms are in term_tables.py.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from topicflow.config import build_config
from topicflow.errors import ConfigError, ProjectError
from topicflow.exports import hidden
from topicflow.exports.frames import Matrix
from topicflow.exports.tables import Rows, Tables, rounded, with_topic_names
from topicflow.pipeline.corpus import Corpus, segment_topics
from topicflow.pipeline.passages import Passages, passages_of
from topicflow.pipeline.sampling import draw_sample, extended_vocabulary
from topicflow.pipeline.stages.assign import whole_shares
from topicflow.pipeline.term_weights import fitted_clusters
from topicflow.pipeline.topic_set import TopicSet
from topicflow.support.arrays import membership, unit_rows
from topicflow.support.notices import notify
from topicflow.text.vocabulary import Vocabulary

# A passage that was not laid out goes among this many that were. With more, it would drift to its topic's middle.
_NEIGHBOURS = 3

# Keeps the weight of an identical text finite.
_SMALLEST_DISTANCE = 1e-6

# A passage's document and its start in it.
_Key = tuple[str, int]


@dataclass(frozen=True)
class _Batch:
    """The passages of one shard: its documents, or their segments where those are what is modelled.

    Attributes:
        table: The shard's live rows.
        passages: Their passages.
        topics: Each passage's topic, as its position among the live topics.
    """

    table: pa.Table
    passages: Passages
    topics: np.ndarray


class StoredFit:
    """One version of a project, with its model.

    Attributes:
        tables: Its stored tables.
        corpus: Its documents.
        topic_set: Its topics and its model.
        live: Its live topics, in order of id.
    """

    def __init__(self, tables: Tables) -> None:
        manifest = tables.manifest
        self._config = build_config(manifest.config)
        self.tables = tables
        self.corpus = Corpus.of_version(tables.folder, manifest)
        self.topic_set = TopicSet.of_version(tables.folder, manifest, self._config, with_encoder=False)
        self.live = manifest.live_topics

    @property
    def topic_columns(self) -> list[str]:
        """The headings of a matrix with a column for each live topic."""
        return [f"topic_{topic.id}" for topic in self.live]

    @property
    def is_live(self) -> list[bool]:
        """Whether each topic id is that of a live topic."""
        return [topic.is_live for topic in self.tables.manifest.topics]

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The terms that keywords are drawn from."""
        if not self.topic_set.added:
            return self.topic_set.model.vocabulary_
        sample = draw_sample(self.corpus, self.topic_set, self._config.model)
        return extended_vocabulary(self.topic_set, sample, self._config.text)

    @cached_property
    def term_labels(self) -> list[str]:
        """The terms as the project shows them."""
        return hidden.shown(self.vocabulary.labels, self.tables.manifest)

    def shards(self) -> Iterator[pa.Table]:
        """Yield the live rows of each shard that has any, with the columns of every stage."""
        for shard in self.corpus.shards:
            if shard.size > len(shard.dropped):
                yield self.corpus.read_live(shard)

    def batches(self) -> Iterator[_Batch]:
        """Yield the passages of each shard that has any, with their stored topics."""
        # Clauses have no stored topics, so their documents stand for them.
        by_segment = self.corpus.unit == "segment"
        unit = "segment" if by_segment else "document"
        live_ids = [topic.id for topic in self.live]
        for table in self.shards():
            topic_ids = (segment_topics(table) if by_segment else table["topic"]).drop_null().to_numpy()
            if len(topic_ids):
                yield _Batch(table, passages_of(table, unit=unit), np.searchsorted(live_ids, topic_ids))

    def modelled_batches(self) -> Iterator[_Batch]:
        """Yield what the model reads. Clauses are assigned again: a review's other subjects are not its topic's."""
        if self.corpus.unit != "clause":
            yield from self.batches()
            return
        for table in self.shards():
            if len(clauses := passages_of(table, unit="clause")):
                assignments = self.topic_set.assigner.assign_passages(clauses, clauses.features(self.topic_set.model))
                yield _Batch(table, clauses, assignments.topics)


def document_topic_matrix(fit: StoredFit) -> Matrix:
    """Return each document's share of each live topic, of which the `shares` table has the main ones."""
    assigner = fit.topic_set.assigner
    matrix = _by_document(fit, fit.topic_columns, lambda table: whole_shares(assigner, fit.corpus.unit, table))
    return replace(matrix, array_columns=fit.is_live)


def vector_matrix(fit: StoredFit) -> Matrix:
    """Return each document's embedding, of unit length. A long one's is the mean of its sentences'."""
    first = next(fit.batches()).passages.embeddings
    if first is None:
        raise ConfigError("This project was made with no encoder, so it has no vectors. Run with --model graph.")
    return _by_document(fit, [f"dimension_{number}" for number in range(first.shape[1])], _vectors)


def _vectors(table: pa.Table) -> np.ndarray:
    return unit_rows(np.array(passages_of(table, unit="document").vectors))


def _by_document(fit: StoredFit, columns: list[str], values_of: Callable[[pa.Table], np.ndarray]) -> Matrix:
    """Build a matrix in the order of the `documents` table. `values_of` is given rows that all have a topic."""
    ids: list[str] = []
    values = np.zeros((fit.corpus.n_rows, len(columns)), np.float32)
    for table in fit.shards():
        rows = np.flatnonzero(table["topic"].is_valid())
        if len(rows):
            values[len(ids) + rows] = values_of(table.take(rows))
        ids.extend(table["id"].to_pylist())
    if n_skipped := fit.tables.manifest.counts["skipped"]:
        notify(f"{n_skipped:,} row(s) have no words, and are all zeros here.")
    return Matrix("id", ids, columns, values)


def similarity_table(fit: StoredFit) -> Rows:
    """List the cosine of each two topics' mean vectors. Those are centred on the corpus, so 0 means unrelated."""
    sums = sum(
        membership(batch.topics, len(fit.live)) @ batch.passages.features(fit.topic_set.model).vectors
        for batch in fit.modelled_batches()
    )
    centres = unit_rows(np.asarray(sums))
    rows = []
    for topic, cosines in zip(fit.live, (centres @ centres.T).tolist(), strict=True):
        for other, cosine in zip(fit.live, cosines, strict=True):
            pair = {"topic": topic.id, "name": topic.name, "other_topic": other.id, "other_name": other.name}
            rows.append(rounded(pair | {"similarity": cosine}))
    return Rows(["topic", "name", "other_topic", "other_name", "similarity"], rows)


def components_by_id(fit: StoredFit) -> np.ndarray:
    """Return term weights with a row for each topic id, over all of `fit.vocabulary`. An ended topic's are zeros.

    A topic has the mean of its clusters' rows in the model. One that was split or added has its terms' counts, scaled
    to the weight of a usual row.
    """
    fitted = fit.topic_set.model.components_
    clusters = fitted_clusters(fit.topic_set)
    is_fitted = [clusters.issuperset(topic.clusters) for topic in fit.live]
    counts = np.zeros((len(fit.live), 0)) if all(is_fitted) else term_counts(fit)
    usual_weight = np.maximum(fitted, 0).sum(axis=1).mean()
    components = np.zeros((len(fit.tables.manifest.topics), len(fit.vocabulary.terms)), np.float32)
    for position, topic in enumerate(fit.live):
        if is_fitted[position]:
            components[topic.id, : fitted.shape[1]] = fitted[topic.clusters].mean(axis=0)
        else:
            components[topic.id] = usual_weight * counts[position] / max(counts[position].sum(), 1)
    return components


def term_counts(fit: StoredFit) -> np.ndarray:
    """Count each term in each live topic's texts."""
    counts = np.zeros((len(fit.live), len(fit.term_labels)))
    for batch in fit.modelled_batches():
        passage_counts = fit.vocabulary.count(batch.passages.words)
        counts += (membership(batch.topics, len(fit.live)) @ passage_counts).toarray()
    return counts


@dataclass(frozen=True)
class _Landmarks:
    """The passages that t-SNE laid out, with their `vectors`, their `topics` and their `places` on the plane."""

    vectors: np.ndarray
    topics: np.ndarray
    places: np.ndarray

    def place(self, vectors: np.ndarray, topics: np.ndarray) -> np.ndarray:
        """Put each vector among its nearest landmarks, of its own topic if there are any. Of shape (vectors, 2)."""
        places = np.zeros((len(vectors), 2))
        for topic in np.unique(topics):
            is_candidate = self.topics == topic
            if not is_candidate.any():
                is_candidate[:] = True
            distances = 1 - vectors[topics == topic] @ self.vectors[is_candidate].T
            nearest = np.argsort(distances, axis=1, kind="stable")[:, :_NEIGHBOURS]
            weights = 1 / np.maximum(np.take_along_axis(distances, nearest, axis=1), _SMALLEST_DISTANCE)
            weights /= weights.sum(axis=1, keepdims=True)
            places[topics == topic] = (weights[:, :, None] * self.places[is_candidate][nearest]).sum(axis=1)
        return places


def map_table(fit: StoredFit) -> Rows:
    """List each passage's coordinates: its own if it is in the sample that was laid out, or else its neighbours'."""
    stored = {(row["id"], row["start"]): [row["x"], row["y"]] for row in fit.tables.stored("map")}
    landmarks = _landmarks(fit, stored)

    def rows() -> Iterator[dict]:
        for batch in fit.batches():
            places = landmarks.place(batch.passages.features(fit.topic_set.model).vectors, batch.topics).tolist()
            for position, key in enumerate(_keys(batch)):
                start, end = batch.passages.spans[position]
                x, y = stored.get(key, places[position])
                passage = {"id": key[0], "start": start, "end": end, "topic": fit.live[batch.topics[position]].id}
                yield rounded(passage | {"x": x, "y": y, "sampled": key in stored})

    table = Rows(["id", "start", "end", "topic", "x", "y", "sampled"], rows())
    return with_topic_names(table, fit.tables.manifest)


def _landmarks(fit: StoredFit, stored: dict[_Key, list[float]]) -> _Landmarks:
    vectors = []
    topics = []
    places: list[list[float]] = []
    for batch in fit.batches():
        keys = _keys(batch)
        positions = [position for position, key in enumerate(keys) if key in stored]
        if positions:
            vectors.append(batch.passages.take(positions).features(fit.topic_set.model).vectors)
            topics.append(batch.topics[positions])
            places.extend(stored[keys[position]] for position in positions)
    if not places:
        raise ProjectError("None of the mapped documents is left. `refresh --refit` draws a new map.")
    return _Landmarks(np.concatenate(vectors), np.concatenate(topics), np.array(places))


def _keys(batch: _Batch) -> list[_Key]:
    return [(id_, start) for id_, (start, _) in zip(batch.passages.ids, batch.passages.spans, strict=True)]
