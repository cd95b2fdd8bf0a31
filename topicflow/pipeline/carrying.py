"""Carrying ids, names and edits from one fit to the next."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from topicflow.models.base import TopicModel
from topicflow.notices import notify
from topicflow.pipeline.assignment import Assigner
from topicflow.pipeline.changes import Change
from topicflow.pipeline.known import read_gates
from topicflow.pipeline.passages import Passages
from topicflow.pipeline.sampling import sample_passages
from topicflow.store.manifest import Manifest, Topic
from topicflow.tracking.matching import majority, match, overlaps

if TYPE_CHECKING:
    from topicflow.pipeline.draft import Draft

_TEXTS_TO_MATCH_ON = 10_000
_FEWEST_TO_REBUILD = 3
# A new topic is a part of an old one only if the old texts hold this share of what its size would suggest.
_OLD_ENOUGH = 0.4


def carry_topics(draft: "Draft", previous: Manifest, order: Sequence[int], slot_shares: np.ndarray) -> None:
    """Give the new model's slots, taken in this order, their topics. Both fits judge the previous version's texts."""
    texts, old = _old_verdicts(draft, previous)
    topics = draft.topics = [topic.model_copy(update={"slots": []}) for topic in previous.topics]
    features = texts.features(draft.model) if len(texts) else None
    new = old if features is None else draft.model.shares(features).argmax(axis=1)
    if features is not None:
        new = np.where(draft.model.familiarity_.knows(features), new, -1)
    shared = overlaps(old, new, len(topics), len(order))
    old_sizes, new_sizes = np.bincount(old[old >= 0], minlength=len(topics)), shared.sum(axis=0)
    owners = _owners(draft.model, previous.topics, shared, old_sizes)
    for slot in order:
        if slot in owners:
            topics[owners[slot]].slots.append(slot)
            continue
        parent = majority(shared[:, slot], new_sizes[slot])
        is_part = parent is not None and new_sizes[slot] >= _OLD_ENOUGH * slot_shares[slot] * len(texts)
        id_ = draft.add_topic([slot]).id
        draft.changes.append(Change("split", id_, [parent]) if is_part and parent is not None else Change("born", id_))
    if not any(topic.is_live for topic in draft.topics):
        for topic in [topic for topic in topics if topic.slots]:
            draft.changes.append(Change("born", draft.add_topic(topic.slots).id))
            topic.slots = []
    lost = [topic for topic in previous.live_topics if not topics[topic.id].slots]
    _rebuild(draft, [topic.id for topic in lost if topic.edited], texts, old)
    _record_losses(draft, [topic.id for topic in lost if not topics[topic.id].slots], shared, old_sizes)


def _old_verdicts(draft: "Draft", previous: Manifest) -> tuple[Passages, np.ndarray]:
    """Texts with vectors that suit the new model, and their old topic ids: retired ones too, and -1 if unfamiliar."""
    by_segment, folder = previous.settled.unit == "segment", draft.folder
    always = draft.ids_of_added(previous.tables)
    texts = sample_passages(draft.runner, previous.shards, _TEXTS_TO_MATCH_ON, by_segment=by_segment, always=always)
    if not len(texts):
        return texts, np.zeros(0, np.int64)
    model = TopicModel.load(folder.path / previous.model)
    assigner = Assigner(model, read_gates(folder, previous.tables), previous.topics, previous.settled.unit)
    verdicts = assigner.judge(texts.features(model), texts.words)
    id_of_slot = {slot: topic.id for topic in previous.topics for slot in topic.slots}
    old = np.where(verdicts.familiar, [id_of_slot[slot] for slot in verdicts.slots], -1)
    if previous.settled.encoder != draft.components.settled.encoder:
        encoder = draft.components.cached_encoder
        texts.vectors[:] = encoder.encode(texts.texts) if encoder and draft.model.uses_embeddings else []
    return texts, old


def _owners(model: TopicModel, topics: list[Topic], shared: np.ndarray, old_sizes: np.ndarray) -> dict[int, int]:
    """New slot -> old id. Guided topics go by name, and the others by their texts."""
    guided = {topic.guide: topic.id for topic in topics if topic.guide and topic.slots}
    owners = {slot: guided[name] for slot, name in enumerate(model.given_names) if name in guided}
    free = shared.copy()
    free[:, : len(model.given_names)] = free[list(owners.values())] = 0
    owners |= match(free, old_sizes, shared.sum(axis=0), np.array([topic.edited for topic in topics]))
    for slot in set(range(shared.shape[1])) - owners.keys():
        # What the user merged or retired stays so, however many parts the new fit cuts it into.
        parent = majority(shared[:, slot], shared[:, slot].sum())
        if parent is not None and (topics[parent].retired or len(topics[parent].slots) > 1):
            owners[slot] = parent
    return owners


def _rebuild(draft: "Draft", ids: list[int], texts: Passages, old: np.ndarray) -> None:
    """A topic that the user has worked on is kept, as a gate, even if the new fit does not find it."""
    ids = [id_ for id_ in ids if _FEWEST_TO_REBUILD <= (old == id_).sum() < (old >= 0).sum()]
    if ids:
        labels = np.select([old == id_ for id_ in ids], list(range(len(ids))), -1)
        for id_, slot in zip(ids, draft.add_gates(texts, labels, undecided=old < 0), strict=True):
            if slot is not None:
                draft.topics[id_].slots.append(slot)
                notify(f"The new fit lacks the edited topic {id_}, {draft.topics[id_].name!r}; it is kept beside it.")


def _record_losses(draft: "Draft", ids: list[int], shared: np.ndarray, old_sizes: np.ndarray) -> None:
    live = [topic for topic in draft.topics if topic.is_live]
    for id_ in ids:
        into = np.array([shared[id_, [slot for slot in t.slots if slot < shared.shape[1]]].sum() for t in live])
        heir = majority(into, old_sizes[id_])
        draft.changes.append(Change("retired", id_) if heir is None else Change("merged", id_, [live[heir].id]))
        if draft.topics[id_].edited:
            notify(f"The edited topic {id_}, {draft.topics[id_].name!r}, has too few texts left to be kept.")
