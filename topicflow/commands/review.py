"""`review`: the documents most worth checking, as a table that `edit --from` takes back."""

import heapq
from collections.abc import Collection

import numpy as np

from topicflow.commands.assign import Predictor
from topicflow.commands.edit.arguments import as_document_ids
from topicflow.commands.edit.topics import live_topic
from topicflow.corrections.worth_checking import most_worth_checking
from topicflow.errors import ConfigError
from topicflow.hashing import text_key
from topicflow.outputs.hidden import shown
from topicflow.outputs.tables import Rows, Tables, rounded
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.passages import Passages, excerpt
from topicflow.pipeline.sampling import sample_passages

COLUMNS = ["id", "topic", "topic_name", "checked", "text", "score", "other_topic", "other_topic_name"]

# Documents are chosen from this many, and stand for as many others. More would slow the search and change little.
_SAMPLE = 10_000


def documents_to_review(predictor: Predictor, count: int, topic: int | None, among: Collection[str] | None) -> Rows:
    """Return the documents most worth checking, best first. Moved ones and those of ignored topics are left out."""
    manifest = predictor.manifest
    if count < 1:
        raise ConfigError(f"count is {count}. Ask for at least 1 document.")
    wanted_topics = manifest.counted_topics if topic is None else [live_topic(manifest.topics, topic)]
    assigned = _assigned_documents(predictor, {wanted.id for wanted in wanted_topics})
    eligible = set(assigned) if among is None else set(as_document_ids(among)).intersection(assigned)
    documents = _sample(predictor, assigned, eligible, max(_SAMPLE, count))
    if not len(documents):
        return Rows(COLUMNS, [])

    assigner = predictor.assigner
    features = documents.features(assigner.model)
    topics = np.array([assigned[document_id]["topic"] for document_id in documents.ids])
    is_checked = assigner.moved_to(documents.stored_texts) >= 0
    is_candidate = np.array([document_id in eligible for document_id in documents.ids]) & ~is_checked
    if not is_candidate.any():
        return Rows(COLUMNS, [])
    chosen = most_worth_checking(
        features.vectors, topics, np.flatnonzero(is_candidate), np.flatnonzero(is_checked), count
    )

    documents = documents.take(chosen)
    shares = assigner.assign(features.take(np.array(chosen)), documents.words).shares
    runners_up = assigner.ids[np.where(assigner.ids == topics[chosen, None], -1, shares).argmax(axis=1)]
    rows = []
    for document_id, text, other in zip(documents.ids, documents.texts, runners_up.tolist(), strict=True):
        row = rounded(assigned[document_id])
        row.update(topic_name=manifest.topics[row["topic"]].name, checked=None, text=excerpt(shown(text, manifest)))
        row.update(other_topic=other, other_topic_name=manifest.topics[other].name)
        rows.append({column: row[column] for column in COLUMNS})
    return Rows(COLUMNS, rows)


def _assigned_documents(predictor: Predictor, topic_ids: set[int]) -> dict[str, dict]:
    """Return the stored id, topic and score of each document of these topics, by id."""
    assigned: dict[str, dict] = {}
    for table in Tables(predictor.folder, predictor.manifest).shard_tables(["id"], ["topic", "score"]):
        assigned.update((row["id"], row) for row in table.to_pylist() if row["topic"] in topic_ids)
    return assigned


def _sample(predictor: Predictor, ids: Collection[str], eligible: Collection[str], size: int) -> Passages:
    """Return about `size` of the documents with these ids, and as many of the `eligible` ones, each text once."""
    sampled = {*heapq.nsmallest(size, ids, key=text_key), *heapq.nsmallest(size, eligible, key=text_key)}
    corpus = Corpus.of_version(predictor.folder, predictor.manifest)
    return sample_passages(corpus, 0, by_segment=False, always=sampled)
