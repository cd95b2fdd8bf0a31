"""Topics from a column of the user's groups, and a classifier for the texts that have no group."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from topicflow.models.base import TopicModel
from topicflow.models.common.classifier import Classifier, best_temperature, fit_classifier
from topicflow.models.common.features import Features
from topicflow.models.common.fitted import Words, as_texts
from topicflow.support.notices import notify
from topicflow.text.vocabulary import distinctiveness

# One in this many of each group's texts is held out, to find how sure the classifier may be of a new text.
_HELD_OUT_EVERY = 5

# A text whose group is supplied keeps this much of its predicted shares, for a second choice if the group is retired.
_PREDICTED_WEIGHT = 1e-9


class _Learned:
    """The attributes that `fit` learns, declared apart so that none becomes a constructor argument."""

    # The groups' names, largest group first.
    groups_: list[str]
    classifier_: Classifier
    # The group of each of the classifier's columns. A group has none if all its texts are also another's.
    learned_groups_: np.ndarray


@dataclass(kw_only=True, eq=False, repr=False)
class GroupModel(_Learned, TopicModel):
    """A topic for each supplied group. Names that differ only in letter case are one group."""

    name = "groups"
    has_own_keywords = False

    def fit(self, X: Iterable[str], y: Any = None, *, embeddings: Any = None, words: Words | None = None) -> Self:
        """Learn the groups `y` of the texts `X`, where "" stands for none, and return the model."""
        texts = as_texts(X, words)
        self.groups_ = _group_names(y)
        numbers = self.group_numbers(y)
        self._number_of_text = {text: number for text, number in zip(texts, numbers, strict=True) if number >= 0}
        try:
            return super().fit(texts, embeddings=embeddings, words=words)
        finally:
            del self._number_of_text

    def group_numbers(self, groups: Sequence[str]) -> np.ndarray:
        """Return the row in `components_` of each of these groups, or -1 for one that the model lacks."""
        number_of = {name.casefold(): number for number, name in enumerate(self.groups_)}
        return np.array([number_of.get(group.casefold(), -1) for group in groups])

    def with_supplied_groups(self, features: Features, groups: Sequence[str]) -> Features:
        """Return the features with each text's group as its supplied topic."""
        return replace(features, supplied_topics=self.group_numbers(groups))

    @property
    def supplied_names(self) -> list[str]:
        """The groups' names, in order."""
        return self.groups_

    def proposed_heading(self, topic: int) -> tuple[str, str]:
        """Return a group's name and no description, or two empty strings for a topic that was added later."""
        if topic >= len(self.groups_):
            return "", ""
        return self.groups_[topic], ""

    def _learn(self, texts: list[str], words: Words, features: Features) -> np.ndarray:
        numbers = np.array([self._number_of_text.get(text, -1) for text in texts])
        labelled = features.take(np.flatnonzero(numbers >= 0))
        self.learned_groups_, labels = np.unique(numbers[numbers >= 0], return_inverse=True)
        classifier = fit_classifier(labelled.vectors, labelled.counts, labels)
        self.classifier_ = replace(classifier, temperature=_held_out_temperature(labelled, labels))
        return distinctiveness(features.counts, numbers, len(self.groups_))

    def _shares(self, features: Features) -> np.ndarray:
        shares = np.zeros((len(features), len(self.groups_)))
        shares[:, self.learned_groups_] = self.classifier_.shares(features.vectors, features.counts)
        if features.supplied_topics is not None:
            supplied = np.flatnonzero(features.supplied_topics >= 0)
            shares[supplied] *= _PREDICTED_WEIGHT
            shares[supplied, features.supplied_topics[supplied]] += 1 - _PREDICTED_WEIGHT
        return shares


def _group_names(groups: Sequence[str]) -> list[str]:
    """Return each group's commonest spelling, largest group first."""
    spellings = Counter(sorted(group for group in groups if group))
    sizes = Counter(group.casefold() for group in spellings.elements())
    names: dict[str, str] = {}
    for spelling, _ in spellings.most_common():
        name = names.setdefault(spelling.casefold(), spelling)
        if name != spelling:
            notify(f"The groups {name!r} and {spelling!r} differ only in letter case, so they are one topic.")
    return [names[key] for key, _ in sizes.most_common()]


def _held_out_temperature(features: Features, labels: np.ndarray) -> float:
    """Return the temperature at which a classifier of most of the texts best predicts the groups of the others."""
    is_held_out = np.zeros(len(labels), bool)
    for label in range(labels.max() + 1):
        members = np.flatnonzero(labels == label)
        is_held_out[members[_HELD_OUT_EVERY - 1 :: _HELD_OUT_EVERY]] = True
    is_scored = is_held_out if is_held_out.any() else ~is_held_out
    classifier = fit_classifier(features.vectors[~is_held_out], features.counts[~is_held_out], labels[~is_held_out])
    scores = classifier.scores(features.vectors[is_scored], features.counts[is_scored])
    return best_temperature(scores, np.eye(labels.max() + 1)[labels[is_scored]])
