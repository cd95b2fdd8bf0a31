"""Giving each row and each segment a topic. `run`, `refresh` and `assign` all come through here."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pyarrow as pa

from topicflow.arrays import largest
from topicflow.embed.protocol import Advance
from topicflow.models.base import TopicModel
from topicflow.models.gates import Gate, Words, with_gates
from topicflow.models.space import Features
from topicflow.pipeline.passages import Passages, passages_of
from topicflow.pipeline.stages import Stage
from topicflow.store.manifest import Topic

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

    def __init__(self, model: TopicModel, gates: Sequence[Gate], topics: Sequence[Topic], unit: str) -> None:
        self.model, self.gates, self.unit = model, list(gates), unit
        self.n_slots, self.hierarchy = model.n_topics_ + len(gates), model.hierarchy_.with_more_topics(len(gates))
        self.live = [topic for topic in topics if topic.is_live]
        self.ids = np.array([topic.id for topic in self.live])
        self.themes = self.hierarchy.themes[[topic.slots[0] for topic in self.live]]
        self.position_of_slot = np.full(self.n_slots, -1)
        for position, topic in enumerate(self.live):
            self.position_of_slot[topic.slots] = position

    def judge(self, features: Features, words: Words) -> Verdicts:
        unedited = with_gates(self.model.shares(features).astype(np.float64), self.gates, features, words)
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

    def stage(self, identity: object) -> Stage:
        routing = [(topic.id, topic.slots) for topic in self.live]
        return Stage("assign", "Assigning", [1, identity, routing, self.unit], self._assign)

    def _assign(self, table: pa.Table, advance: Advance) -> pa.Table:
        texts = table["text"].to_pylist()
        results = [_skipped(text) for text in texts]
        segments = passages_of(table, by_segment=True)
        if len(segments):
            verdicts = self.judge(segments.features(self.model), segments.words)
            scores = verdicts.scores
            for row, group in groupby(range(len(segments)), key=segments.rows.__getitem__):
                results[row] = self._from_segments(segments, verdicts, scores, list(group))
            cut = [row for row, result in enumerate(results) if len(result["segments"]) > 1]
            if self.unit == "document" and cut:
                uncut = passages_of(table.take(cut), by_segment=False)
                whole = self.judge(uncut.features(self.model), uncut.words)
                for at, row in enumerate(cut):
                    results[row] |= self._verdict(whole, [at], np.ones(1))
        advance(sum(map(len, texts)))
        return pa.Table.from_pylist(results, ASSIGNMENT_SCHEMA)

    def _from_segments(self, segments: Passages, verdicts: Verdicts, scores: np.ndarray, own: list[int]) -> dict:
        spans = [segments.spans[i] for i in own]
        lengths = np.array([end - start for start, end in spans]) / spans[-1][1]
        by_characters = np.bincount(verdicts.topics[own], lengths, len(self.live))
        shares = by_characters if len(own) > 1 else verdicts.shares[own[0]]
        top = largest(shares, len(shares) if len(own) > 1 else _MOST_SHARES)
        least = 1e-9 if len(own) > 1 else min(_SMALLEST_SHARE, shares.max())
        return self._verdict(verdicts, own, lengths) | {
            "shares": [{"topic": self.ids[at], "share": shares[at]} for at in top if shares[at] >= least],
            "segments": [
                {"start": start, "end": end, "topic": self.ids[verdicts.topics[i]], "score": scores[i]}
                for i, (start, end) in zip(own, spans, strict=True)
            ],
        }

    def _verdict(self, verdicts: Verdicts, own: list[int], lengths: np.ndarray) -> dict:
        """The topic with the most characters among these passages. Its own passages decide the rest."""
        position = np.bincount(verdicts.topics[own], lengths).argmax()
        weights = lengths * (verdicts.topics[own] == position)
        return {
            "topic": self.ids[position],
            "theme": self.themes[position],
            "subtopic": np.bincount(verdicts.subtopics[own], weights).argmax(),
            "score": lengths @ verdicts.shares[own, position],
            "confident": bool(weights @ (verdicts.clear[own] & verdicts.familiar[own]) > weights.sum() / 2),
            "familiar": bool(lengths @ verdicts.familiar[own] > 0.5),
        }


def _skipped(text: str) -> dict:
    return {
        "confident": False,
        "skipped": "no words" if text.strip() else "empty text",
        "shares": [],
        "segments": [{"start": 0, "end": len(text)}] if text else [],
    }
