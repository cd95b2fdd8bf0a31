"""Erase documents from what a stored model has learned, without changing any remaining text's result.

A term that no remaining text has is blanked where it stands, so every column and weight keeps its place.
A centroid is zeroed likewise.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from topicflow.config import build_config
from topicflow.editing.erasing.documents import Documents
from topicflow.editing.erasing.tables import TableEraser
from topicflow.models.common.features import Features, NoveltyTest
from topicflow.models.common.fitted import FittedModel
from topicflow.models.common.persistence import restore
from topicflow.models.tracking.exemplars import move_key
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.cuts import recut
from topicflow.pipeline.executors.local import run_stages
from topicflow.pipeline.passages import Passages, passages_of
from topicflow.pipeline.stages.assign import assign
from topicflow.pipeline.topic_set import TopicSet
from topicflow.pipeline.topic_tables import Move
from topicflow.pipeline.topic_updates import with_moves
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest
from topicflow.support.arrays import unit_rows
from topicflow.support.files import text_key
from topicflow.support.progress import Progress
from topicflow.text.vocabulary import ERASED

# Just below the similarity at which `topicgpt` takes a text for one that it has labelled.
_SAME_TEXT_SIMILARITY = 0.999


def erased_wording(learned: dict[str, Any], eraser: TableEraser) -> dict[str, Any]:
    """Blank the erased wording in a model's terms, names and descriptions, and return the lists that change."""
    terms = learned["vocabulary_.terms"]
    is_gone = [eraser.wording.has_term(term) for term in terms]
    erased = {}
    for key in ("vocabulary_.terms", "vocabulary_.labels"):
        erased[key] = [ERASED if gone else term for term, gone in zip(learned[key], is_gone, strict=True)]
    # Spelled as they were embedded, so that the cache can be rid of their vectors.
    eraser.wording.found.update(np.array(learned["vocabulary_.labels"], object)[is_gone])

    for key in learned.keys() & {"names_", "subtopic_names_"}:
        erased[key] = ["" if eraser.must_go(name) else name for name in learned[key]]
    if "descriptions_" in learned:
        erased["descriptions_"] = ["" if eraser.wording.is_in(text) else text for text in learned["descriptions_"]]
    if "groups_" in learned:
        names = enumerate(learned["groups_"])
        erased["groups_"] = [f"{ERASED} {number}" if name in eraser.lost_groups else name for number, name in names]
    return {key: value for key, value in erased.items() if value != learned[key]}


def erased_texts(learned: dict[str, Any], remaining: Iterable[pa.Table]) -> dict[str, Any]:
    """Drop the vectors and quotes that `topicgpt` keeps of erased texts, and return the attributes that change."""
    if "labelled_vectors_" not in learned:
        return {}
    vectors = learned["labelled_vectors_"]
    is_gone = vectors.any(axis=1)
    keys: set[str] = set()
    for passages, features in _with_features(learned, remaining):
        is_gone &= (features.vectors @ vectors.T).max(axis=0) < _SAME_TEXT_SIMILARITY
        keys.update(text_key(text).hex() for text in passages.texts)

    quotes = [quote for quote in learned["quotes_"] if quote[0] in keys]
    if not is_gone.any() and quotes == learned["quotes_"]:
        return {}
    return {"labelled_vectors_": np.where(is_gone[:, None], np.float32(0), vectors), "quotes_": quotes}


def erased_centroids(learned: dict[str, Any], documents: Documents, model: str) -> dict[str, Any]:
    """Zero the centroids of the topics that have no document left, and return the arrays that change.

    Those of a small topic are close to its documents' own vectors. They stay if a remaining text's result in the
    novelty test depends on them.
    """
    changed: dict[str, Any] = {}
    for cluster in sorted(documents.emptied_clusters(model)):
        arrays = learned | changed
        is_erased = (arrays["hierarchy_.parents"] == cluster)[:, None]
        before = NoveltyTest(arrays["familiarity_.centres"], arrays["familiarity_.floor"])
        after = replace(before, centres=np.where(is_erased, 0, before.centres))
        remaining = _with_features(learned, documents.remaining_tables(model))
        is_unchanged = (np.array_equal(before.is_familiar(it), after.is_familiar(it)) for _, it in remaining)
        if is_erased.any() and all(is_unchanged):
            changed["familiarity_.centres"] = after.centres
            changed["hierarchy_.subtopic_vectors"] = np.where(is_erased, 0, arrays["hierarchy_.subtopic_vectors"])
    return changed


def _with_features(learned: dict[str, Any], tables: Iterable[pa.Table]) -> Iterator[tuple[Passages, Features]]:
    """Yield each table's documents, segments and clauses, with their features under a saved model, and no encoder."""
    model = FittedModel()
    restore(model, {key: value for key, value in learned.items() if key.startswith(("vocabulary_.", "space_."))})
    uses_embeddings = len(model.space_.meaning_mean) > 0
    for table in tables:
        has_clauses = "clause_starts" in table.column_names
        for unit in ("document", "segment", "clause") if has_clauses else ("document", "segment"):
            # The model was fitted on the segmenter's cuts, without the user's.
            passages = passages_of(recut(table, ()), unit=unit)
            if len(passages):
                stored = passages.embeddings if uses_embeddings else None
                embeddings = None if stored is None else unit_rows(stored)
                yield passages, model.space_.features(model.vocabulary_.count(passages.words), embeddings)


def pin_followers(folder: ProjectFolder, manifest: Manifest) -> None:
    """Keep the texts that followed an erased move in their topics, by giving each a move of its own.

    What was learned from the erased move is gone, so the version is assigned again. The manifest is changed in place.
    """
    config = build_config(manifest.config)
    topics = TopicSet.of_version(folder, manifest, config)
    before = Corpus(folder, manifest.shards, manifest.sources)
    after = run_stages(before, [assign(topics, manifest.resolved.unit, config.model)], Progress())
    # The parts come first, since most documents follow from them.
    for moves_back in (partial(_parts_moved_back, unit=manifest.resolved.unit), _documents_moved_back):
        if moves := [move for then, now in _changed_rows(before, after) for move in moves_back(then, now)]:
            keys = {move.key for move in moves}
            topics = with_moves(topics, [*(move for move in topics.moves if move.key not in keys), *moves])
            after = run_stages(before, [assign(topics, manifest.resolved.unit, config.model)], Progress())
    manifest.shards = after.shards
    manifest.tables = topics.tables


def _changed_rows(before: Corpus, after: Corpus) -> Iterator[tuple[dict, dict]]:
    columns = ["id", "text", "topic", "segments", "mentions"]
    for old, new in zip(before.shards, after.shards, strict=True):
        tables = (before.read_live(old), after.read_live(new))
        pairs = zip(*(table.select(columns).to_pylist() for table in tables), strict=True)
        yield from ((then, now) for then, now in pairs if then != now)


def _documents_moved_back(then: dict, now: dict) -> Iterator[Move]:
    if then["topic"] != now["topic"]:
        yield Move(then["id"], move_key(then["text"]), then["topic"])


def _parts_moved_back(then: dict, now: dict, unit: str) -> Iterator[Move]:
    def key_of(part: dict) -> bytes:
        return move_key(then["text"][part["start"] : part["end"]])

    if len(then["segments"]) > 1:
        topic_at = {segment["start"]: segment["topic"] for segment in now["segments"]}
        changed = [segment for segment in then["segments"] if topic_at.get(segment["start"]) != segment["topic"]]
        yield from (Move(then["id"], key_of(segment), segment["topic"], "passage") for segment in changed)
    if unit == "clause":
        lost = {mention["topic"] for mention in then["mentions"]} - {mention["topic"] for mention in now["mentions"]}
        for key in {key_of(mention) for mention in then["mentions"] if mention["topic"] in lost}:
            own = sorted((it for it in then["mentions"] if key_of(it) == key), key=lambda it: -it["score"])
            yield from (Move(then["id"], key, it["topic"], "mention", rank > 0) for rank, it in enumerate(own))
