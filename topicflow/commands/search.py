"""Finding the topics, documents and segments nearest to a query."""

import heapq
from collections import Counter
from collections.abc import Iterator

import numpy as np

from topicflow.arrays import largest, membership, unit_rows
from topicflow.commands.assign import Fitted
from topicflow.errors import ConfigError, InputError
from topicflow.outputs.tables import Rows
from topicflow.pipeline.describing import excerpt
from topicflow.pipeline.executors.local import Runner
from topicflow.pipeline.executors.progress import Progress
from topicflow.pipeline.passages import Passages, passages_of
from topicflow.text.analyzer import has_words

COLUMNS = ["kind", "similarity", "topic", "name", "id", "start", "end", "text"]


def search(fitted: Fitted, query: str, top: int) -> Rows:
    """By meaning where the project has an encoder, and otherwise by wording. One shard is in memory at a time."""
    if not has_words(query):
        raise InputError(f"The query {query!r} has no words. Say what to look for.")
    if top < 1:
        raise ConfigError(f"top is {top}. Ask for at least 1 result.")
    wanted = _query_vector(fitted, query)
    names = {topic.id: topic.name for topic in fitted.manifest.live_topics}
    sums = np.zeros((max(names) + 1, len(wanted)))
    best: dict[str, list[dict]] = {"document": [], "segment": []}
    for kind, passages, topics in _shard_passages(fitted):
        vectors = passages.embeddings if passages.vectors else passages.features(fitted.assigner.model).vectors
        assert vectors is not None
        similarity = vectors @ wanted
        if kind == "segment":
            sums += membership(topics, len(sums)) @ vectors
            # A document in one piece is listed as a document only.
            pieces = Counter(passages.rows)
            similarity[[pieces[row] == 1 for row in passages.rows]] = -np.inf
        hits = [
            _hit(kind, passages, i, similarity[i], topics[i]) for i in largest(similarity, top) if similarity[i] > 0
        ]
        best[kind] = heapq.nlargest(top, best[kind] + hits, key=lambda hit: hit["similarity"])
    nearness = unit_rows(sums) @ wanted
    nearest = [
        {"kind": "topic", "similarity": round(float(nearness[id_]), 4), "topic": int(id_)}
        for id_ in largest(nearness, top)
        if nearness[id_] > 0
    ]
    found = [*nearest, *best["document"], *best["segment"]]
    return Rows(COLUMNS, [dict.fromkeys(COLUMNS) | hit | {"name": names[hit["topic"]]} for hit in found])


def _query_vector(fitted: Fitted, query: str) -> np.ndarray:
    if encoder := fitted.components.cached_encoder:
        return unit_rows(encoder.encode([query]))[0]
    vector = fitted.assigner.model.features([query]).vectors[0]
    if not vector.any():
        raise InputError(
            f"No word of {query!r} is in this project's vocabulary, and it has no encoder. Try other words."
        )
    return vector


def _shard_passages(fitted: Fitted) -> Iterator[tuple[str, Passages, np.ndarray]]:
    runner = Runner(fitted.folder, Progress())
    for shard in fitted.manifest.shards:
        table = runner.read(shard).take(shard.live_rows())
        table = table.filter(table["topic"].is_valid())
        if len(table):
            yield "document", passages_of(table, by_segment=False), table["topic"].to_numpy()
            of_segments = table["segments"].combine_chunks().flatten().field("topic").to_numpy()
            yield "segment", passages_of(table, by_segment=True), of_segments


def _hit(kind: str, passages: Passages, i: int, similarity: float, topic: int) -> dict:
    start, end = passages.spans[i]
    place = {"id": passages.ids[i], "start": start, "end": end, "text": excerpt(passages.texts[i])}
    return {"kind": kind, "similarity": round(float(similarity), 4), "topic": int(topic), **place}
