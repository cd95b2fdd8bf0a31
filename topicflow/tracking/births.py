"""Finding themes among new texts that the known texts do not have.

A new text drawn from the old mix has known texts among its neighbours in proportion to their number. Where
neighbours are nearly all new, something has arrived. This needs no threshold on distance, so it suits any encoder.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from topicflow.arrays import centroids, unit_rows
from topicflow.clustering.communities import communities
from topicflow.clustering.neighbours import nearest, neighbour_graph
from topicflow.clustering.partition import group_means
from topicflow.text.vocabulary import Vocabulary

_KNOWN_NEIGHBOURS, _MOST_NEIGHBOURS = 8, 80
# As shares of the known neighbours that chance would give.
_NOVEL, _DOUBTFUL = 0.45, 0.7
# A word is new if it has become this many times as common.
_BURST, _MOST_NEW_WORDS, _NEW_WORD_WEIGHT = 12, 200, 0.6
# Cosines of centred group means: the range within which two groups start to count as one topic.
_ALWAYS_APART, _ALWAYS_SAME = 0.3, 0.8
_SAME_CORNER, _SAME_HOST = 0.94, 0.75
# How tight a new topic must be, beside the loosest of the existing ones.
_TIGHT_ENOUGH = 0.6

ORDINARY, DOUBTFUL = -1, -2


@dataclass(frozen=True)
class ReferenceTexts:
    """The texts that topics were formed from: each one's embedding and topic, and how many hold each word."""

    embeddings: np.ndarray
    topics: np.ndarray
    holders: Mapping[str, int]


def count_documents(texts: Iterable[Sequence[str]]) -> Counter[str]:
    return Counter(word for words in texts for word in {word.lower() for word in words if word})


def fewest_members(n_texts: int) -> int:
    return max(10, round(0.3 * np.sqrt(n_texts)))


def find_births(
    known: ReferenceTexts,
    embeddings: np.ndarray,
    words: Sequence[Sequence[str]],
    topics: np.ndarray,
    latest: np.ndarray,
    seed: int,
) -> np.ndarray:
    """The themes of the whole pool, and then those of its `latest` texts, which the rest of the pool would drown."""
    labels = new_themes(known, embeddings, words, fewest_members(len(known.topics) + len(words)), seed)
    now, before = (np.flatnonzero(part & (labels < 0)) for part in (latest, ~latest))
    if len(before) > len(now):
        holders = count_documents(words[row] for row in before.tolist()) + Counter(known.holders)
        past = ReferenceTexts(
            np.vstack([known.embeddings, embeddings[before]]), np.append(known.topics, topics[before]), holders
        )
        least = fewest_members(len(past.topics) // 3)
        sudden = new_themes(past, embeddings[now], [words[row] for row in now.tolist()], least, seed)
        labels[now] = np.where(sudden >= 0, sudden + max(0, labels.max() + 1), np.minimum(sudden, labels[now]))
    return labels


def new_themes(
    known: ReferenceTexts, embeddings: np.ndarray, words: Sequence[Sequence[str]], least: int, seed: int
) -> np.ndarray:
    """For each new text: its theme of `least` texts or more, numbered from 0 by size; or `ORDINARY` or `DOUBTFUL`."""
    n_known, labels = len(known.topics), np.full(len(words), ORDINARY)
    if len(words) < least:
        return labels
    meaning = np.vstack([known.embeddings, embeddings])
    meaning = unit_rows(meaning - meaning.mean(axis=0))
    both = unit_rows(np.hstack([meaning, np.pad(_new_words(known, words, least), ((n_known, 0), (0, 0)))]))
    presence = _known_presence(both, n_known)
    labels[presence < _DOUBTFUL] = DOUBTFUL
    if len(novel := np.flatnonzero(presence < _NOVEL)) < least:
        return labels
    old, new, blended = meaning[:n_known], meaning[n_known:], both[n_known:][novel]
    means = group_means(old, np.unique(known.topics, return_inverse=True)[1])[0]
    # New topics may lie as close together as the existing ones do.
    spacing = nearest(unit_rows(means), 1)[1] if len(means) > 1 else np.zeros(1)
    same = float(np.clip(np.median(spacing), _ALWAYS_APART, _ALWAYS_SAME))
    groups = _merged(blended, communities(neighbour_graph(blended, 10), 1.0, seed), same)
    surging = _in_surges(new, presence < _DOUBTFUL, unit_rows(means), float(np.quantile(spacing, 0.9)))
    members = sorted((novel[groups == group] for group in np.unique(groups)), key=len, reverse=True)
    members = [rows for rows in members if len(rows) >= least and surging[rows].mean() < 0.5]
    for number, rows in enumerate(rows for rows in members if _is_topic(new[rows], old, means)):
        labels[rows] = number
    return labels


def _new_words(known: ReferenceTexts, words: Sequence[Sequence[str]], least: int) -> np.ndarray:
    """A column for each word that has just become common: an encoder makes little of a product's name."""
    ratio, now = len(words) / len(known.topics), count_documents(words)
    bursts = [w for w, n in now.items() if n >= max(least, _BURST * ratio * (known.holders.get(w, 0) + 1))]
    chosen = sorted(bursts, key=lambda word: (-now[word], word))[:_MOST_NEW_WORDS]
    held = (Vocabulary(chosen, chosen, np.zeros(len(chosen))).count(words) > 0).toarray().astype(np.float32)
    return _NEW_WORD_WEIGHT * unit_rows(held)


def _known_presence(both: np.ndarray, n_known: int) -> np.ndarray:
    """For each new text: how many known texts are near it and near its neighbours; 1 is what chance gives."""
    expected = n_known / len(both)
    count = min(_MOST_NEIGHBOURS, round(_KNOWN_NEIGHBOURS / expected))
    neighbours = nearest(both, count + 1, both[n_known:])[0][:, 1:]
    own = (neighbours < n_known).mean(axis=1) / expected
    return np.concatenate([np.ones(n_known), own])[neighbours].mean(axis=1) / 2 + own / 2


def _merged(vectors: np.ndarray, groups: np.ndarray, same: float) -> np.ndarray:
    while groups.max() > 0:
        closest, cosines = nearest(centroids(vectors, groups, groups.max() + 1), 1)
        if cosines.max() < same:
            break
        one = int(cosines.argmax())
        groups = np.unique(np.where(groups == one, closest[one, 0], groups), return_inverse=True)[1]
    return groups


def _in_surges(new: np.ndarray, crowded: np.ndarray, centres: np.ndarray, closest: float) -> np.ndarray:
    """The texts of topics that have only grown: taken together, their new texts have the centre of their old ones."""
    hosts = (new @ centres.T).argmax(axis=1)
    now = centroids(new, np.where(crowded, hosts, -1), len(centres))
    has_grown = 2 * np.bincount(hosts, crowded, len(centres)) > np.bincount(hosts, minlength=len(centres))
    return (has_grown & (np.sum(now * centres, axis=1) >= max(_SAME_HOST, (1 + closest) / 2)))[hosts]


def _is_topic(members: np.ndarray, old: np.ndarray, means: np.ndarray) -> bool:
    """Not if they share only a new signature, nor if a topic, or a corner of one, already has its centre here."""
    mean = members.mean(axis=0)
    centre = unit_rows(mean)
    corner = old[nearest(old, fewest_members(len(old)), centre[None])[0][0]]
    return bool(
        np.linalg.norm(mean) >= _TIGHT_ENOUGH * np.linalg.norm(means, axis=1).min()
        and (unit_rows(means) @ centre).max() < _ALWAYS_SAME
        and unit_rows(corner.mean(axis=0)) @ centre < _SAME_CORNER
    )
