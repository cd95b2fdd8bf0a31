"""The assign stage: a topic for each row and for each of its segments, and its mentions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from topicflow.config import ModelSettings
from topicflow.embed.protocol import Advance
from topicflow.exports.tables import MENTION_LISTS
from topicflow.models.common.confidence import CLEAR_LEAD, has_clear_lead
from topicflow.pipeline.assigner import Assigner, Assignments
from topicflow.pipeline.corpus import record_lists, take_rows
from topicflow.pipeline.cuts import FixedPassage, recut
from topicflow.pipeline.mentions import ClauseTopics, clause_topics, mention_lists, shares_among_clauses
from topicflow.pipeline.passages import Passages, passages_of
from topicflow.pipeline.row_stage import RowStage
from topicflow.pipeline.topic_set import TopicSet
from topicflow.pipeline.topic_tables import ADDED_TOPICS, correction_files
from topicflow.store.paths import with_edition
from topicflow.text.analyzer import reason_to_skip

# Part of the stage's fingerprint. Raise it when the same rows and topics would give another result.
_VERSION = 6

# A model gives every topic some share of an uncut text. Below this one it is noise, and is not stored,
_SMALLEST_STORED_SHARE = 0.02
# and no more than this many are, so that the table does not grow with the number of topics.
_MOST_STORED_SHARES = 10

# A way to assign a long text among short ones: as a whole, but checked against its segments.
_DOCUMENT_AND_SEGMENTS = "document and segments"

ASSIGNMENT_SCHEMA = pa.schema(
    {
        "topic": pa.int32(),
        "theme": pa.int32(),
        "subtopic": pa.int32(),
        "score": pa.float32(),
        "confident": pa.bool_(),
        "familiar": pa.bool_(),
        "skipped": pa.string(),
        "shares": pa.list_(pa.struct({"topic": pa.int32(), "share": pa.float32()})),
        "segments": pa.list_(
            pa.struct(
                {
                    "start": pa.int32(),
                    "end": pa.int32(),
                    "topic": pa.int32(),
                    "score": pa.float32(),
                    "subtopic": pa.int32(),
                }
            )
        ),
        "mentions": MENTION_LISTS,
    }
)


@dataclass(frozen=True)
class _Parts:
    """How documents are made of passages. Both arrays are of shape (passages,).

    Attributes:
        documents: Each passage's document, numbered from 0 in rising order.
        fractions: The fraction of its document's characters that each passage has.
    """

    documents: np.ndarray
    fractions: np.ndarray

    @classmethod
    def of_segments(cls, segments: Passages) -> "_Parts":
        """Find how these segments make up their documents."""
        _, documents = np.unique(segments.rows, return_inverse=True)
        starts, ends = np.array(segments.spans).T
        lengths = ends - starts
        return cls(documents, lengths / np.bincount(documents, lengths)[documents])

    @property
    def is_cut(self) -> np.ndarray:
        """Whether each document has several passages."""
        return np.bincount(self.documents) > 1

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Add up a value of each passage by document."""
        return np.bincount(self.documents, values)

    def sums_by_label(self, labels: np.ndarray, values: np.ndarray, n_labels: int) -> np.ndarray:
        """Add up a value of each passage by document and by the passage's label. Of shape (documents, labels)."""
        n_documents = self.documents[-1] + 1
        cells = self.documents * n_labels + labels
        return np.bincount(cells, values, n_documents * n_labels).reshape(n_documents, n_labels)


def assign(topics: TopicSet, unit: str, model_settings: ModelSettings) -> RowStage:
    """Build the stage that adds the columns of `ASSIGNMENT_SCHEMA`, for topics that were fitted on this `unit`."""
    assigner = topics.assigner
    clusters_of_topics = [(topic.id, topic.clusters) for topic in assigner.live]
    # Erasing takes from these only what no stored row has, so their editions change no result.
    classifiers = [name and with_edition(name, "") for name in (topics.model_name, topics.tables.get(ADDED_TOPICS))]
    settings = [_VERSION, classifiers, clusters_of_topics, unit, *correction_files(topics.tables)]
    if unit == "document" and not model_settings.from_column:
        unit = _DOCUMENT_AND_SEGMENTS
        settings.append(unit)
    return RowStage("assign", "Assigning", settings, partial(_assign_rows, assigner, topics.fixed_passages, unit))


def _assign_rows(
    assigner: Assigner, fixed: Sequence[FixedPassage], unit: str, table: pa.Table, advance: Advance
) -> pa.Table:
    """Return a result for each row, in order. A row with no words is skipped, with the reason."""
    texts = table["text"].to_pylist()
    segments = passages_of(recut(table, fixed), unit="segment")
    rows_with_words = np.unique(np.array(segments.rows, np.int64))
    wordless_rows = np.setdiff1d(np.arange(len(texts)), rows_with_words)
    results = [pa.Table.from_pylist([_skipped(texts[row]) for row in wordless_rows], ASSIGNMENT_SCHEMA)]
    if len(rows_with_words):
        results.append(_assign_documents(assigner, unit, table, segments))
    advance(sum(map(len, texts)))
    input_order = np.argsort(np.concatenate([wordless_rows, rows_with_words]))
    return pa.concat_tables(results).take(input_order)


def _skipped(text: str) -> dict:
    """Return the result of a row that has no words."""
    segments = [{"start": 0, "end": len(text)}] if text else []
    return {"confident": False, "skipped": reason_to_skip(text), "shares": [], "segments": segments, "mentions": []}


def _assign_documents(assigner: Assigner, unit: str, table: pa.Table, segments: Passages) -> pa.Table:
    """Return a result for each of the table's rows that has any of these segments."""
    parts = _Parts.of_segments(segments)
    table = take_rows(table, np.unique(segments.rows))
    segments = replace(segments, rows=parts.documents.tolist())
    is_cut = parts.is_cut

    assignments = assigner.assign_passages(segments, segments.features(assigner.model))
    columns = _document_columns(assigner, assignments, parts)
    shares = _document_shares(assignments, parts)
    # A document's own topic comes from all of it at once if the model was fitted on whole ones, or if it was moved.
    # Once any of its passages has been moved, it follows them.
    follows_segments = parts.sums(assigner.moved_to(segments.stored_texts) >= 0) > 0
    is_moved = is_cut.copy()
    is_moved[is_cut] = assigner.moved_to(table["text"].filter(is_cut).to_pylist()) >= 0
    is_taken_whole = (is_moved if unit == "segment" else is_cut) & ~follows_segments
    from_segments = {name: values.copy() for name, values in columns.items()}
    if is_taken_whole.any():
        for name, values in _whole_document_columns(assigner, take_rows(table, np.flatnonzero(is_taken_whole))).items():
            columns[name][is_taken_whole] = values
    if unit == _DOCUMENT_AND_SEGMENTS:
        columns = _checked_by_segments(assigner, columns, from_segments, shares, is_taken_whole & ~is_moved)
    if unit != "document":
        # However sure each of its segments is, a document that two topics share about evenly is a toss-up.
        columns["confident"] &= ~is_cut | is_moved | has_clear_lead(shares, assigner.ids.searchsorted(columns["topic"]))

    starts, ends = np.array(segments.spans).T
    segment_fields = {
        "start": starts,
        "end": ends,
        "topic": assigner.ids[assignments.topics],
        "score": assignments.scores,
        "subtopic": assignments.subtopics,
    }
    clauses = clause_topics(assigner, unit, table, segments, assignments)
    if unit == "clause" or clauses.is_moved.any():
        is_chosen, shares = shares_among_clauses(assigner, unit, table, clauses, shares)
        chosen = _columns_from_clauses(assigner, clauses, shares)
        # One clear clause does not make its subject the main one. The whole text must say so too, or the user.
        is_users = clauses.is_moved & (assigner.ids[clauses.topics] == chosen["topic"][clauses.rows])
        is_agreed = columns["confident"] & (columns["topic"] == chosen["topic"])
        chosen["confident"] &= is_agreed | (np.bincount(clauses.rows, is_users, len(table)) > 0)
        for name, values in chosen.items():
            columns[name] = np.where(is_chosen, values, columns[name])
        # A text's only segment is the text.
        for name in ("topic", "score", "subtopic"):
            segment_fields[name] = np.where(
                is_cut[parts.documents], segment_fields[name], columns[name][parts.documents]
            )
    main_topics = assigner.ids.searchsorted(columns["topic"])
    list_columns = {
        "mentions": mention_lists(assigner, unit, table, clauses, main_topics, columns["score"]),
        "skipped": pa.nulls(len(table)),
        "shares": _share_lists(shares, is_cut, assigner.ids),
        "segments": record_lists(parts.documents, len(table), **segment_fields),
    }
    return pa.table(columns | list_columns).select(ASSIGNMENT_SCHEMA.names).cast(ASSIGNMENT_SCHEMA)


def _checked_by_segments(
    assigner: Assigner,
    whole: dict[str, np.ndarray],
    from_segments: dict[str, np.ndarray],
    shares: np.ndarray,
    is_checked: np.ndarray,
) -> dict[str, np.ndarray]:
    """Correct the columns of documents that were taken whole, where they mix subjects. `shares` are of characters.

    A model that was fitted on single subjects is sure of one even in a mixture, and it may be the smallest.
    """
    documents = np.arange(len(shares))
    own_shares = shares[documents, assigner.ids.searchsorted(whole["topic"])]
    is_outweighed = is_checked & (shares.max(axis=1) >= CLEAR_LEAD * own_shares)
    columns = {name: np.where(is_outweighed, from_segments[name], values) for name, values in whole.items()}
    topics = assigner.ids.searchsorted(columns["topic"])
    columns["score"] = np.where(is_checked, np.minimum(columns["score"], shares[documents, topics]), columns["score"])
    return columns


def _columns_from_clauses(assigner: Assigner, clauses: ClauseTopics, shares: np.ndarray) -> dict[str, np.ndarray]:
    """Give each document the topic with the largest of `shares`. That topic's clauses decide the other columns."""
    topics = shares.argmax(axis=1)
    main = np.flatnonzero(clauses.topics == topics[clauses.rows])
    subtopics = np.zeros(len(shares), np.int64)
    best_last = main[np.argsort(clauses.scores[main], kind="stable")]
    subtopics[clauses.rows[best_last]] = clauses.subtopics[best_last]
    has_confident_clause = np.bincount(clauses.rows[main], clauses.is_confident[main], len(shares)) > 0
    # As with segments, a text that gives two subjects about as many characters is a toss-up between them.
    characters = np.zeros(shares.shape)
    lengths = np.array([len(text) for text in clauses.clauses.texts])
    np.add.at(characters, (clauses.rows, clauses.topics), lengths * clauses.is_sure)
    return {
        "topic": assigner.ids[topics],
        "theme": assigner.themes[topics],
        "subtopic": subtopics,
        "score": shares.max(axis=1),
        "confident": has_confident_clause & has_clear_lead(shares, topics) & has_clear_lead(characters, topics),
        "familiar": np.bincount(clauses.rows, clauses.is_familiar, len(shares)) > 0,
    }


def whole_shares(assigner: Assigner, unit: str, table: pa.Table) -> np.ndarray:
    """Return every share of rows that all have words, of shape (rows, live topics). Only the main ones are stored."""
    segments = passages_of(table, unit="segment")
    assignments = assigner.assign_passages(segments, segments.features(assigner.model))
    shares = _document_shares(assignments, _Parts.of_segments(segments))
    if unit != "clause" and not assigner.has_moved_mentions:
        return shares
    clauses = clause_topics(assigner, unit, table, segments, assignments)
    return shares_among_clauses(assigner, unit, table, clauses, shares)[1]


def _document_shares(assignments: Assignments, parts: _Parts) -> np.ndarray:
    """Return each document's share of each topic: of its characters if it is cut, and otherwise the model's."""
    character_shares = parts.sums_by_label(assignments.topics, parts.fractions, assignments.shares.shape[1])
    _, first_passages = np.unique(parts.documents, return_index=True)
    return np.where(parts.is_cut[:, None], character_shares, assignments.shares[first_passages])


def _whole_document_columns(assigner: Assigner, table: pa.Table) -> dict[str, np.ndarray]:
    """Return `_document_columns` for rows that are each taken as one passage."""
    documents = passages_of(table, unit="document")
    assignments = assigner.assign_passages(documents, documents.features(assigner.model))
    return _document_columns(assigner, assignments, _Parts(np.arange(len(documents)), np.ones(len(documents))))


def _document_columns(assigner: Assigner, assignments: Assignments, parts: _Parts) -> dict[str, np.ndarray]:
    """Give each document the topic with the most characters. That topic's own passages decide the other columns."""
    topics = parts.sums_by_label(assignments.topics, parts.fractions, len(assigner.live)).argmax(axis=1)
    document_topic_of_passage = topics[parts.documents]
    fractions_in_topic = np.where(assignments.topics == document_topic_of_passage, parts.fractions, 0)
    confident_fractions = np.where(assignments.confident, fractions_in_topic, 0)
    familiar_fractions = np.where(assignments.familiar, parts.fractions, 0)
    topic_shares = assignments.shares[np.arange(len(parts.documents)), document_topic_of_passage]
    n_subtopics = len(assigner.hierarchy.parents)
    return {
        "topic": assigner.ids[topics],
        "theme": assigner.themes[topics],
        "subtopic": parts.sums_by_label(assignments.subtopics, fractions_in_topic, n_subtopics).argmax(axis=1),
        "score": parts.sums(parts.fractions * topic_shares),
        "confident": parts.sums(confident_fractions) > parts.sums(fractions_in_topic) / 2,
        "familiar": parts.sums(familiar_fractions) > 0.5,
    }


def _share_lists(shares: np.ndarray, is_cut: np.ndarray, topic_ids: np.ndarray) -> pa.Array:
    """List each document's topics, largest share first: all those of a cut document, and the main ones of the rest."""
    order = np.argsort(-shares, axis=1, kind="stable")
    ranked = np.take_along_axis(shares, order, axis=1)
    is_large_enough = ranked >= np.minimum(_SMALLEST_STORED_SHARE, ranked[:, :1])
    is_main = is_large_enough & (np.arange(ranked.shape[1]) < _MOST_STORED_SHARES)
    is_present = ranked >= 1e-9
    is_listed = np.where(is_cut[:, None], is_present, is_main)
    documents = np.nonzero(is_listed)[0]
    return record_lists(documents, len(shares), topic=topic_ids[order[is_listed]], share=ranked[is_listed])
