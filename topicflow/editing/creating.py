"""Create a topic from a search or from some seed documents, passages or mentions.

Texts like the seeds are gathered by steps of k-means in which only the new centroid is free. A one-vs-rest classifier
is then trained on them, and takes like texts from then on.
"""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from topicflow.editing.arguments import NewTopic
from topicflow.editing.boundaries import with_passages_cut_out
from topicflow.editing.draft import Draft
from topicflow.editing.moving import move
from topicflow.editing.places import Span, Target, find_targets, overlap
from topicflow.editing.searching import matching_places
from topicflow.editing.topics import check_names_differ
from topicflow.errors import ConfigError
from topicflow.pipeline.changes import Change
from topicflow.pipeline.cuts import recut
from topicflow.pipeline.passages import Passages, clauses_of, passages_of
from topicflow.pipeline.sampling import draw_passages, rows_with_ids
from topicflow.pipeline.topic_set import TopicSet
from topicflow.pipeline.topic_updates import add_clusters, add_empty_cluster
from topicflow.support.arrays import centroids, largest, unit_rows
from topicflow.support.notices import notify
from topicflow.text.analyzer import has_words
from topicflow.text.search import meets, parse_terms

# This many texts with a search's words define the topic by themselves. Fewer are a start, from which more are found.
_ENOUGH_MATCHES = 10

# So many of the matching documents join the sample, which would miss those of a rare word.
_MOST_MATCHES_ADDED = 500

# A search whose words no text has starts from this many texts that are nearest in meaning.
_NEAREST_TO_A_SEARCH = 5

# The centroid of a few texts is noisy beside those of whole topics, so it starts from this many nearest ones.
# That of a passage is a mean of sentences already, and its nearest may be far off, so it starts alone.
_FIRST_NEIGHBOURS = 10

# Enough for the centre to reach the middle of a large subject. A small one needs two or three.
_STEPS = 6

# The weight of the seeds' centroid, beside that of the gathered ones, whose weight is 1.
_ANCHOR_WEIGHT = 0.5


def create(draft: Draft, new_topics: Sequence[NewTopic]) -> TopicSet:
    """Add topics. The texts that one is made from are moved to it, and unless it is exact, like texts follow."""
    for wanted in new_topics:
        draft = replace(draft, topics=_create_one(draft, wanted))
    return draft.topics


def _create_one(draft: Draft, wanted: NewTopic) -> TopicSet:
    if wanted.search is not None and not has_words(wanted.search):
        raise ConfigError(f"The search {wanted.search!r} has no words. Say what the topic is about.")
    placed = list(wanted.documents)
    named = list(find_targets(draft.corpus, draft.topics, placed).values())
    matches = _matches(draft, wanted.search, wanted.within) if wanted.search else {}
    # A classifier could miss some of a few matches, and cannot cut sentences out of a passage.
    takes_all = wanted.exact or len(matches) < _ENOUGH_MATCHES
    placed += [place for place, target in matches.items() if takes_all or target.kind == "passage"]
    if not wanted.exact:
        draft = replace(draft, topics=with_passages_cut_out(draft, [*named, *matches.values()]))
        topics = _with_classifier(draft, wanted, named, list(matches.values()))
    elif placed:
        topics = add_empty_cluster(draft.topics)
    else:
        raise ConfigError(f"No document has all the words of {wanted.search!r}. Use others, or leave --exact out.")

    topic_id = len(topics.topics)
    topics = topics.with_new_topic([topics.assigner.n_clusters - 1])
    topics = topics.with_edit(topic_id, name=wanted.name, edited=bool(wanted.name), corrected=True)
    if wanted.name:
        check_names_differ(topics.topics, [topic_id])
    topics = topics.with_change(Change("created", topic_id))
    if placed:
        topics = move(replace(draft, topics=topics), dict.fromkeys(placed, topic_id))
    return topics


def _matches(draft: Draft, search: str, within: Sequence[str]) -> dict[str, Target]:
    """Return the texts that meet a search, by place: all of them, or those that overlap a place `within`."""
    matches = find_targets(draft.corpus, draft.topics, matching_places(draft, search))
    if not within:
        return matches
    allowed: dict[str, list[Span]] = defaultdict(list)
    for target in find_targets(draft.corpus, draft.topics, within).values():
        allowed[target.document.id] += target.spans
    return {
        place: target
        for place, target in matches.items()
        if any(overlap(span, other) for span in target.spans for other in allowed[target.document.id])
    }


def _texts_of(draft: Draft, targets: Sequence[Target]) -> Passages:
    """Return the texts that these targets are. A whole document is read as the model reads it."""
    parts = []
    for table in rows_with_ids(draft.corpus, {target.document.id for target in targets}):
        table = recut(table, draft.topics.fixed_passages)
        for kind in sorted({target.kind for target in targets}):
            unit = draft.corpus.unit if kind == "document" else "segment"
            texts = clauses_of(table) if kind == "mention" else passages_of(table, unit=unit)
            spans: dict[str, list[Span]] = defaultdict(list)
            for target in targets:
                if target.kind == kind:
                    spans[target.document.id] += target.spans
            places = enumerate(zip(texts.ids, texts.spans, strict=True))
            parts.append(texts.take([at for at, (id_, span) in places if any(overlap(span, it) for it in spans[id_])]))
    return Passages.join(parts).distinct()


def _with_classifier(draft: Draft, wanted: NewTopic, named: list[Target], matches: list[Target]) -> TopicSet:
    """Add a last cluster that takes the texts which are like the `named` ones and the `matches` of the search."""
    corpus, topics = draft.corpus, draft.topics
    seeds = _texts_of(draft, [*named, *heapq.nsmallest(_MOST_MATCHES_ADDED, matches, key=lambda it: it.document.key)])
    # The stored passages of these documents are out of date, if sentences have just been cut out of them.
    cut = {target.document.id: target.document for target in [*named, *matches] if target.kind == "passage"}
    rest = _texts_of(draft, [Target(it, "passage", it.passages) for it in list(cut.values())[:_MOST_MATCHES_ADDED]])
    sample = draw_passages(corpus, topics, draft.config.model)
    sample = sample.take([position for position, id_ in enumerate(sample.ids) if id_ not in cut])
    texts = Passages.join([sample, rest, seeds]).distinct()
    features = texts.features(topics.model)

    seed_texts = set(seeds.texts)
    is_seed = np.array([text in seed_texts for text in texts.texts])
    if wanted.search and not wanted.within:
        terms = parse_terms(wanted.search)
        is_seed |= np.array([meets(text, terms) for text in texts.texts])
    if wanted.search and not is_seed.any():
        is_seed[_nearest_to_search(topics, wanted.search, texts)] = True

    assigned = topics.assigner.assign_passages(texts, features).topics
    is_like = _gather(features.vectors, assigned, is_seed, 0 if cut else _FIRST_NEIGHBOURS)
    is_member = is_seed if len(matches) >= _ENOUGH_MATCHES or (cut and matches) else is_like
    groups = np.where(is_member, 0, -1)
    added = add_clusters(topics, texts, groups, undecided=is_like & ~is_member, all_or_nothing=True)
    if not added.cluster_of_group:
        raise ConfigError(
            "Nothing sets these texts apart from the others, so they cannot gather a topic. "
            "Choose texts that are more alike, or add --exact for a topic of just these."
        )
    return added.topic_set


def _nearest_to_search(topics: TopicSet, search: str, texts: Passages) -> np.ndarray:
    """Return the positions of the texts that are nearest in meaning to a search."""
    model = topics.model
    if not model.uses_embeddings or texts.embeddings is None or not topics.encoder:
        raise ConfigError(f"No document has all the words of {search!r}, and there is no encoder. Try other words.")
    notify(f"No document has all the words of {search!r}, so the topic starts from those nearest in meaning.")
    return largest(texts.embeddings @ model.encode([search])[0], _NEAREST_TO_A_SEARCH)


def _gather(vectors: np.ndarray, topics: np.ndarray, is_seed: np.ndarray, n_first: int) -> np.ndarray:
    """Return which texts are nearer to the seeds than to the rest of their own topic. The seeds always are.

    `vectors` is of shape (texts, dimensions), and the other two of shape (texts,).
    """
    anchor = unit_rows(vectors[is_seed].mean(axis=0))
    is_member = is_seed.copy()
    is_member[np.argsort(-(vectors @ anchor), kind="stable")[:n_first]] = True
    for _ in range(_STEPS):
        centre = unit_rows(unit_rows(vectors[is_member].mean(axis=0)) + _ANCHOR_WEIGHT * anchor)
        rest = centroids(vectors, np.where(is_member, -1, topics), topics.max() + 1)
        is_member = is_seed | (vectors @ centre > np.sum(vectors * rest[topics], axis=1))
    return is_member
