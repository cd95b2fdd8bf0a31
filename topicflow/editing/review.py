"""`review`: the documents or passages most worth checking, as a table that `edit --from` takes back.

This is active learning by greedy facility location: each chosen text stands for the most texts of its topic that none
before it does, and texts far from their topic's centroid count for more. The least confident texts are a worse choice:
they are mostly outliers, and teach nothing about the others.
"""

import heapq
from collections import Counter
from collections.abc import Collection

import numpy as np
from scipy.stats import rankdata

from topicflow.editing.arguments import as_document_ids, place_of
from topicflow.editing.topics import live_topic
from topicflow.errors import ConfigError
from topicflow.exports.hidden import shown
from topicflow.exports.tables import Rows, Tables, rounded
from topicflow.models.clustering.neighbours import nearest
from topicflow.pipeline.assign import Predictor
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.passages import Passages, excerpt
from topicflow.pipeline.sampling import sample_passages
from topicflow.support.arrays import centroids, unit_rows
from topicflow.support.files import text_key

_COLUMNS = [
    "id",
    "topic",
    "topic_name",
    "checked",
    "text",
    "score",
    "other_topic",
    "other_topic_name",
    "start",
    "end",
    "place",
]

# Documents are chosen from this many, and stand for as many others. More would slow the search and change little.
_SAMPLE = 10_000

# The chosen texts' neighbourhoods could together cover this share of the corpus, which favours its dense parts.
_COVERED_SHARE = 0.5

# A smaller neighbourhood is mostly chance.
_FEWEST_NEIGHBOURS = 10

# A larger one costs memory, and changes the choice little.
_MOST_NEIGHBOURS = 200


def documents_to_review(predictor: Predictor, count: int, topic: int | None, among: Collection[str] | None) -> Rows:
    """Return the texts most worth checking, best first: passages if those are the unit, and otherwise documents.

    Moved ones and those of ignored topics are left out. `among` has ids of documents.
    """
    manifest = predictor.manifest
    if count < 1:
        raise ConfigError(f"count is {count}. Ask for at least 1 document.")
    unit = "segment" if manifest.resolved.unit == "segment" else "document"
    wanted_topics = manifest.counted_topics if topic is None else [live_topic(manifest.topics, topic)]
    assigned = _assigned_texts(predictor, unit, {wanted.id for wanted in wanted_topics})
    sizes = Counter(document_id for document_id, _ in assigned)
    eligible = set(sizes) if among is None else set(as_document_ids(among)).intersection(sizes)
    sampled = {*_first_ids(sizes, sizes, max(_SAMPLE, count)), *_first_ids(eligible, sizes, max(_SAMPLE, count))}
    texts = sample_passages(Corpus.of_version(predictor.folder, manifest), 0, unit=unit, always=sampled)
    texts = texts.take([position for position, start in enumerate(_starts(texts)) if start in assigned])
    if not len(texts):
        return Rows(_COLUMNS, [])

    assigner = predictor.assigner
    features = texts.features(assigner.model)
    topics = np.array([assigned[start]["topic"] for start in _starts(texts)])
    is_checked = assigner.moved_to(texts.stored_texts) >= 0
    is_candidate = np.array([document_id in eligible for document_id in texts.ids]) & ~is_checked
    if not is_candidate.any():
        return Rows(_COLUMNS, [])
    chosen = _facility_location(
        features.vectors, topics, np.flatnonzero(is_candidate), np.flatnonzero(is_checked), count
    )

    texts = texts.take(chosen)
    shares = assigner.assign(features.take(np.array(chosen)), texts.words).shares
    is_other = (assigner.ids != topics[chosen, None]) & [not topic.ignored for topic in assigner.live]
    runners_up = assigner.ids[np.where(is_other, shares, -1).argmax(axis=1)].tolist()
    rows = []
    for position, (document_id, start) in enumerate(_starts(texts)):
        row = rounded(assigned[document_id, start] | {"id": document_id})
        row.update(topic_name=manifest.topics[row["topic"]].name, text=excerpt(shown(texts.texts[position], manifest)))
        row["place"] = place_of(document_id, start, row["end"]) if unit == "segment" else document_id
        if is_other[position].any():
            row.update(other_topic=runners_up[position], other_topic_name=manifest.topics[runners_up[position]].name)
        rows.append({column: row.get(column) for column in _COLUMNS})
    return Rows(_COLUMNS, rows)


def _assigned_texts(predictor: Predictor, unit: str, topic_ids: set[int]) -> dict[tuple[str, int], dict]:
    """Return the stored topic and score of each document or segment of these topics, by its id and start."""
    assigned = {}
    columns = ["segments"] if unit == "segment" else ["topic", "score"]
    for table in Tables(predictor.folder, predictor.manifest).shard_tables(["id"], columns):
        for row in table.to_pylist():
            for text in row.get("segments", [row]):
                if text["topic"] in topic_ids:
                    assigned[row["id"], text.get("start", 0)] = text
    return assigned


def _starts(texts: Passages) -> list[tuple[str, int]]:
    return [(document_id, start) for document_id, (start, _) in zip(texts.ids, texts.spans, strict=True)]


def _first_ids(ids: Collection[str], sizes: Counter[str], n_texts: int) -> list[str]:
    """Return the first documents, in the order of their ids' hashes, that have about this many texts between them."""
    ordered = heapq.nsmallest(n_texts, ids, key=text_key)
    return ordered[: np.searchsorted(np.cumsum([sizes[document_id] for document_id in ordered]), n_texts) + 1]


def _facility_location(
    vectors: np.ndarray, topics: np.ndarray, candidates: np.ndarray, checked: np.ndarray, count: int
) -> list[int]:
    """Choose at most `count` rows by greedy facility location, best first.

    Args:
        vectors: Of shape (texts, dimensions).
        topics: Each text's topic.
        candidates: The rows to choose from.
        checked: The rows whose topic is already known, and whose neighbours therefore count for nothing.
        count: How many to choose.
    """
    usual_size = _COVERED_SHARE * len(vectors) / (count + len(checked))
    size = round(np.clip(usual_size, _FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS))
    neighbours, similarities = nearest(vectors, size, vectors)
    is_in_same_topic = topics[neighbours] == topics[:, None]
    values = np.where(is_in_same_topic, np.maximum(similarities, 0) ** 2, 0)
    values *= _outlier_weights(vectors, topics, neighbours)[neighbours]

    is_open = np.ones(len(vectors), bool)
    is_open[neighbours[checked][is_in_same_topic[checked]]] = False
    values = values[candidates]
    neighbours = neighbours[candidates]
    chosen: list[int] = []
    for _ in range(min(count, len(candidates))):
        gains = np.sum(values * is_open[neighbours], axis=1)
        gains[chosen] = -1
        best = int(gains.argmax())
        chosen.append(best)
        is_open[neighbours[best][values[best] > 0]] = False
    return candidates[chosen].tolist()


def _outlier_weights(vectors: np.ndarray, topics: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """Weigh each text from 1 to 2, by how far its surroundings lie from the centroid of its topic."""
    sums = np.zeros_like(vectors)
    for column in neighbours[:, :_FEWEST_NEIGHBOURS].T:
        sums += vectors[column]
    surroundings = unit_rows(sums)
    similarities = np.sum(surroundings * centroids(vectors, topics, topics.max() + 1)[topics], axis=1)
    return 1 + rankdata(-similarities) / len(similarities)
