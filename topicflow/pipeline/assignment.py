"""Giving each row and each segment a topic. `run`, `refresh` and `assign` all come through here."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from topicflow.embed.protocol import Advance
from topicflow.models.base import TopicModel
from topicflow.models.common.features import Features
from topicflow.pipeline.columns import record_lists
from topicflow.pipeline.passages import Passages, passages_of
from topicflow.pipeline.stages import Stage
from topicflow.store.manifest import Topic
from topicflow.text.analyzer import reason_to_skip
from topicflow.tracking.added_topics import AddedTopic, Words, with_added_topics

_CLEAR_LEAD = 1.5
_SMALLEST_SHARE = 0.02
_MOST_SHARES = 10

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
            pa.struct({"start": pa.int32(), "end": pa.int32(), "topic": pa.int32(), "score": pa.float32()})
        ),
    }
)


@dataclass(frozen=True)
class Verdicts:
    """One entry per passage. `topics` and the columns of `shares` are positions in the list of live topics.

    `slots` are the winners before any edit, so they may be those of retired topics.
    """

    slots: np.ndarray
    topics: np.ndarray
    subtopics: np.ndarray
    shares: np.ndarray
    clear: np.ndarray
    familiar: np.ndarray

    @property
    def scores(self) -> np.ndarray:
        return self.shares[np.arange(len(self.topics)), self.topics]


class Assigner:
    """A fitted model, the gates added since, and the map from their slots to permanent topic ids."""

    def __init__(self, model: TopicModel, gates: Sequence[AddedTopic], topics: Sequence[Topic], unit: str) -> None:
        self.model, self.gates, self.unit = model, list(gates), unit
        self.n_slots, self.hierarchy = model.n_topics_ + len(gates), model.hierarchy_.with_more_topics(len(gates))
        self.live = [topic for topic in topics if topic.is_live]
        self.ids = np.array([topic.id for topic in self.live])
        self.themes = self.hierarchy.themes[[topic.slots[0] for topic in self.live]]
        self.position_of_slot = np.full(self.n_slots, -1)
        for position, topic in enumerate(self.live):
            self.position_of_slot[topic.slots] = position

    def judge(self, features: Features, words: Words) -> Verdicts:
        unedited = with_added_topics(self.model.shares(features).astype(np.float64), self.gates, features, words)
        by_slot = (unedited + 1e-300) * (self.position_of_slot >= 0)
        # The winner is chosen before merged topics are added up, so that a merge moves no other topic's texts.
        slots = by_slot.argmax(axis=1)
        topics = self.position_of_slot[slots]
        shares = by_slot @ (self.position_of_slot[:, None] == np.arange(len(self.live)))
        shares /= shares.sum(axis=1, keepdims=True)
        is_own = topics[:, None] == np.arange(len(self.live))
        clear = (shares * is_own).max(axis=1) >= _CLEAR_LEAD * (shares * ~is_own).max(axis=1)
        winners, familiar = unedited.argmax(axis=1), self.model.familiarity_.knows(features)
        for slot, gate in enumerate(self.gates, self.model.n_topics_):
            familiar |= (winners == slot) & gate.knows(features)
        # A retired topic's texts go to their second choice, which is never a confident one.
        clear &= winners == slots
        return Verdicts(winners, topics, self.hierarchy.subtopics(features.vectors, slots), shares, clear, familiar)

    def stage(self, model_name: str, tables: dict[str, str]) -> Stage:
        identity = [model_name, tables.get("gates")]
        routing = [(topic.id, topic.slots) for topic in self.live]
        return Stage("assign", "Assigning", [1, identity, routing, self.unit], self._assign)

    def _assign(self, table: pa.Table, advance: Advance) -> pa.Table:
        texts, segments = table["text"].to_pylist(), passages_of(table, by_segment=True)
        rows, owners = np.unique(np.array(segments.rows, np.int64), return_inverse=True)
        wordless = np.setdiff1d(np.arange(len(texts)), rows)
        parts = [pa.Table.from_pylist([_skipped(texts[row]) for row in wordless], ASSIGNMENT_SCHEMA)]
        if len(rows):
            parts.append(self._assign_segments(table, segments, rows, owners))
        advance(sum(map(len, texts)))
        return pa.concat_tables(parts).take(np.argsort(np.concatenate([wordless, rows])))

    def _assign_segments(self, table: pa.Table, segments: Passages, rows: np.ndarray, owners: np.ndarray) -> pa.Table:
        """One result for each of the table's `rows`. `owners` gives each segment's place among those."""
        verdicts, (starts, ends) = self.judge(segments.features(self.model), segments.words), np.array(segments.spans).T
        lengths, is_cut = (ends - starts) / np.bincount(owners, ends - starts)[owners], np.bincount(owners) > 1
        columns = self._by_document(verdicts, owners, lengths)
        if self.unit == "document" and is_cut.any():
            uncut = passages_of(table.take(rows[is_cut]), by_segment=False)
            whole = self.judge(uncut.features(self.model), uncut.words)
            for name, values in self._by_document(whole, np.arange(len(uncut)), np.ones(len(uncut))).items():
                columns[name][is_cut] = values
        own_shares = verdicts.shares[owners.searchsorted(np.arange(len(rows)))]
        shares = np.where(is_cut[:, None], _totals(owners, verdicts.topics, lengths, len(self.live)), own_shares)
        nested = {
            "skipped": pa.nulls(len(rows)),
            "shares": self._listed(shares, is_cut),
            "segments": record_lists(
                owners, len(rows), start=starts, end=ends, topic=self.ids[verdicts.topics], score=verdicts.scores
            ),
        }
        return pa.table(columns | nested).select(ASSIGNMENT_SCHEMA.names).cast(ASSIGNMENT_SCHEMA)

    def _by_document(self, verdicts: Verdicts, owners: np.ndarray, lengths: np.ndarray) -> dict[str, np.ndarray]:
        """A document's topic is the one with the most characters. That topic's own passages decide the rest."""
        positions = _totals(owners, verdicts.topics, lengths, len(self.live)).argmax(axis=1)
        weights, sure = lengths * (verdicts.topics == positions[owners]), verdicts.clear & verdicts.familiar
        return {
            "topic": self.ids[positions],
            "theme": self.themes[positions],
            "subtopic": _totals(owners, verdicts.subtopics, weights, len(self.hierarchy.parents)).argmax(axis=1),
            "score": np.bincount(owners, lengths * verdicts.shares[np.arange(len(owners)), positions[owners]]),
            "confident": np.bincount(owners, weights * sure) > np.bincount(owners, weights) / 2,
            "familiar": np.bincount(owners, lengths * verdicts.familiar) > 0.5,
        }

    def _listed(self, shares: np.ndarray, is_cut: np.ndarray) -> pa.Array:
        """Largest first: all of a cut document's topics, and the main ones of a whole one."""
        order = np.argsort(-shares, axis=1, kind="stable")
        ranked = np.take_along_axis(shares, order, axis=1)
        main = (ranked >= np.minimum(_SMALLEST_SHARE, ranked[:, :1])) & (np.arange(ranked.shape[1]) < _MOST_SHARES)
        kept = np.where(is_cut[:, None], ranked >= 1e-9, main)
        return record_lists(np.nonzero(kept)[0], len(shares), topic=self.ids[order[kept]], share=ranked[kept])


def _totals(owners: np.ndarray, labels: np.ndarray, weights: np.ndarray, n_labels: int) -> np.ndarray:
    """Of shape (documents, labels)."""
    return np.bincount(owners * n_labels + labels, weights, (owners[-1] + 1) * n_labels).reshape(-1, n_labels)


def _skipped(text: str) -> dict:
    return {
        "confident": False,
        "skipped": reason_to_skip(text),
        "shares": [],
        "segments": [{"start": 0, "end": len(text)}] if text else [],
    }
