"""Topics that the user lists in advance, and finding the texts that belong to them."""

from collections.abc import Callable, Sequence
from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, StringConstraints

from topicflow.arrays import centroids, largest, membership, unit_rows
from topicflow.clustering.partition import exact_partition, principal
from topicflow.models.common.features import Features
from topicflow.text.term_weights import distinctiveness

Embed = Callable[[Sequence[str]], np.ndarray]

_TEXTS_PER_GROUP = 25
_MOST_GROUPS = 300
# A fit of 1 is that of a typical group to its own keywords. A loose match needs the guide's words to back it.
_PLAIN_MATCH, _LOOSE_MATCH, _WITH_WORDS = 0.75, 0.5, 0.15
_AS_ITS_WORD = 0.75
_MUCH = 0.3


class Guide(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    description: str = ""
    words: list[str] = []
    examples: list[str] = []

    @property
    def texts(self) -> list[str]:
        return list(filter(None, [self.name, self.description, ", ".join(self.words), *self.examples]))


def anchors(guides: Sequence[Guide], embed: Embed) -> np.ndarray:
    """One vector for each guide: the mean of all that it says, in which a bare name counts least."""
    return unit_rows(np.array([np.sqrt([len(text) for text in g.texts]) @ embed(g.texts) for g in guides], np.float32))


def claim(
    features: Features, guides: Features, terms: Sequence[str], embed: Embed, seed: int, *, take_all: bool
) -> np.ndarray:
    """For each text, its guide or -1. Small groups are claimed whole, because one text is weak evidence."""
    assert features.embeddings is not None and guides.embeddings is not None
    count = int(np.clip(len(features) // _TEXTS_PER_GROUP, min(len(features), 8), _MOST_GROUPS))
    groups = exact_partition(principal(features.vectors, 60), count, seed)
    centres = centroids(features.embeddings, groups, count)
    keywords = [[terms[t] for t in largest(row, 5)] for row in distinctiveness(features.counts, groups, count)]
    # Cosines are taken from a low quantile, since some encoders put them all above 0.7.
    described = (
        guides.embeddings,
        embed([", ".join(words) for words in keywords]),
        embed([words[0] for words in keywords]),
    )
    fit, own_fit, word_fit = (c - np.quantile(c, 0.1, axis=0) for c in (centres @ texts.T for texts in described))
    # A bare name cannot fit as well as five keywords do, but it can fit nearly as well as the best one.
    as_its_word = fit >= _AS_ITS_WORD * np.maximum(np.diag(word_fit), np.median(np.diag(word_fit)))[:, None]
    fit /= max(float(np.median(np.diag(own_fit))), 1e-6)
    if take_all:
        return fit.argmax(axis=1)[groups]
    holding = (features.counts @ guides.counts.T > 0).astype(np.float32)
    with_words = (membership(groups, count) @ holding).toarray() / np.bincount(groups)[:, None]
    with_words -= np.median(with_words, axis=0)
    best = fit.max(axis=0)
    present = (best >= _PLAIN_MATCH) | ((fit >= _LOOSE_MATCH) & ((with_words >= _WITH_WORDS) | as_its_word)).any(axis=0)
    # A broad guide, such as "sport", fits many groups loosely. A narrow one fits a few closely and takes only those.
    eligible = present & (fit >= best * np.interp(best, [0.7, 1.1], [0.5, 0.8]))
    return np.where(eligible.any(axis=1), np.where(eligible, fit, -np.inf).argmax(axis=1), -1)[groups]


def completed(claimed: np.ndarray, natural: np.ndarray) -> np.ndarray:
    """A guide that holds much of a topic that the corpus has anyway takes the unclaimed rest of it."""
    labels = claimed.copy()
    for topic in np.unique(natural):
        members = natural == topic
        held = np.bincount(claimed[members] + 1, minlength=2)[1:]
        if held.max() >= _MUCH * members.sum():
            labels[members & (claimed < 0)] = held.argmax()
    return labels
