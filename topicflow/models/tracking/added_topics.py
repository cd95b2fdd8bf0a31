"""Topics added after the fit, each as a one-vs-rest classifier, a part of a split topic, or a rule for junk.

An added topic can take a text from the other topics, and never moves one between them.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from topicflow.models.common.features import Features, NoveltyTest, fit_novelty_test
from topicflow.models.common.fitted import Words
from topicflow.models.common.hierarchy import Hierarchy
from topicflow.support.arrays import largest
from topicflow.text.vocabulary import build_vocabulary, distinctiveness, word_presence

# The classifier sees only the topic's most distinctive words, since it may have few texts to learn from.
_MAX_WORDS = 60
# Twice as many other texts as members, so that a word in every member does not pass for boilerplate.
_TEXTS_PER_MEMBER = 3
# A word in fewer texts than this may be there by chance.
_MIN_DOCUMENT_FREQUENCY = 3
# The value of a word's feature, beside a vector of length 1: one word should count for less than the whole text.
_WORD_WEIGHT = 0.5
# One word says less in an article than in a title, so its weight falls in texts of more words than this.
_SHORT_TEXT_WORDS = 20
# The weight then falls a little more slowly than the square root of the length grows.
_LENGTH_POWER = 0.4
# scikit-learn's C. It is above the default of 1 because vectors of unit length need large weights.
_INVERSE_REGULARISATION = 3.0
# Members are few, so they are weighted up. A power of 1 would balance the classes, and take in more outsiders.
_CLASS_BALANCE_POWER = 0.8

# Log odds are clipped to this size, which is already certainty, so that their exponential cannot overflow.
_MAX_LOG_ODDS = 30
# Parts are compared with one another, and would tie if clipped so early. This still fits a 64-bit float.
_MAX_LOG_ODDS_OF_A_PART = 300


@dataclass(frozen=True)
class AddedTopic:
    """A logistic classifier that says whether a text belongs to a topic added after the fit.

    `weights` has an entry for each dimension of a text's vector, and then one for each of `words`, which the model's
    vocabulary need not have. A text is familiar if its similarity to `centre` is at least `floor`.

    A junk topic has no weights. It takes the texts with one of its `wordings`, and brings its own `name`, and
    its keywords in `words`.

    A part of a split takes texts only from the clusters that were split, its `parents`. Its log odds are against
    those, and it competes with its `siblings`, the parts that were added before it.

    An `all_or_nothing` topic has no share of the texts that it does not take. With no weights, it takes none.
    """

    words: list[str]
    weights: np.ndarray
    bias: float
    centre: np.ndarray
    floor: float
    wordings: list[str] = field(default_factory=list)
    name: str = ""
    parents: list[int] = field(default_factory=list)
    siblings: list[int] = field(default_factory=list)
    all_or_nothing: bool = False

    def log_odds(self, features: Features, words: Words) -> np.ndarray:
        """The log odds that each text belongs to the topic, of shape (texts,)."""
        if self.wordings:
            wordings = set(self.wordings)
            return np.array([_MAX_LOG_ODDS if wording_of(text) in wordings else -_MAX_LOG_ODDS for text in words])
        if not len(self.weights):
            return np.full(len(features), -_MAX_LOG_ODDS)
        if self.parents:
            return features.vectors @ self.weights + self.bias
        return _classifier_inputs(features, words, self.words) @ self.weights + self.bias

    def is_familiar(self, features: Features) -> np.ndarray:
        """Whether each text is as near the topic's centre as its members usually are, of shape (texts,)."""
        if not len(self.centre):
            return np.ones(len(features), bool)
        return NoveltyTest(self.centre[None], self.floor).is_familiar(features)


def wording_of(words: Sequence[str]) -> str:
    """A text's words in lower case. Those with a digit are left out, unless there are no others."""
    lower_case = [word.lower() for word in words if word]
    without_digits = [word for word in lower_case if word.isalpha() or not any(map(str.isdigit, word))]
    return " ".join(without_digits or lower_case)


def rule_topic(name: str, keywords: list[str], wordings: Collection[str]) -> AddedTopic:
    """Build a topic that takes exactly the texts with these wordings."""
    nothing = np.zeros(0, np.float32)
    return AddedTopic(
        keywords, weights=nothing, bias=0.0, centre=nothing, floor=0.0, wordings=sorted(set(wordings)), name=name
    )


def empty_topic() -> AddedTopic:
    """Build a topic that takes no text, and so has only those that the user moves to it."""
    nothing = np.zeros(0, np.float32)
    return AddedTopic([], weights=nothing, bias=0.0, centre=nothing, floor=0.0, all_or_nothing=True)


def fit_added_topic(
    features: Features, words: Words, inside: np.ndarray, outside: np.ndarray, stop_words: set[str]
) -> AddedTopic:
    """Train the classifier that tells a new topic's texts from the rest.

    `inside` and `outside` are the row numbers of members and of other texts. Rows in neither do not count.
    """
    from sklearn.linear_model import LogisticRegression

    rows = np.concatenate([inside, outside])
    labels = np.repeat([1, 0], [len(inside), len(outside)])
    n_compared = _TEXTS_PER_MEMBER * len(inside)
    topic_words = _distinctive_words([words[row] for row in rows[:n_compared]], labels[:n_compared], stop_words)

    member_weight = max(1, len(outside) / len(inside)) ** _CLASS_BALANCE_POWER
    classifier = LogisticRegression(C=_INVERSE_REGULARISATION, class_weight={1: member_weight, 0: 1}, max_iter=500)
    classifier.fit(_classifier_inputs(features, words, topic_words)[rows], labels)

    novelty_test = fit_novelty_test(features.take(inside), np.zeros(len(inside), np.int64), 1)
    return AddedTopic(
        words=topic_words,
        weights=classifier.coef_[0].astype(np.float32),
        bias=float(classifier.intercept_[0]),
        centre=novelty_test.centres[0],
        floor=novelty_test.floor,
    )


def _distinctive_words(words: Words, labels: np.ndarray, stop_words: set[str]) -> list[str]:
    """The words that best mark out the texts labelled 1 from those labelled 0."""
    vocabulary = build_vocabulary(words, stop_words, min_documents=_MIN_DOCUMENT_FREQUENCY, phrases=False)
    scores = distinctiveness(vocabulary.count(words), labels, 2)[1]
    return [vocabulary.terms[term] for term in largest(scores, _MAX_WORDS)]


def _classifier_inputs(features: Features, words: Words, topic_words: list[str]) -> np.ndarray:
    """Each text's vector, and then whether it has each topic word: shape (texts, dimensions + topic words)."""
    lengths = np.maximum([len(text_words) for text_words in words], 1)
    word_weights = _WORD_WEIGHT * np.minimum(1, (_SHORT_TEXT_WORDS / lengths) ** _LENGTH_POWER)
    word_features = sparse.diags(word_weights) @ word_presence(words, topic_words)
    vectors = features.vectors if features.meaning is None else features.meaning
    return np.hstack([vectors, word_features.toarray().astype(np.float32)])


def with_added_topics(
    shares: np.ndarray, added_topics: Sequence[AddedTopic], features: Features, words: Words
) -> np.ndarray:
    """Extend topic shares of shape (texts, topics) by one column for each added topic. Rows still sum to 1.

    An added topic's share is the largest so far exactly where its odds are above even.
    """
    for topic in added_topics:
        log_odds = topic.log_odds(features, words).astype(np.float64)
        limit = _MAX_LOG_ODDS_OF_A_PART if topic.parents else _MAX_LOG_ODDS
        odds = np.exp(np.clip(log_odds, -limit, limit))
        if topic.all_or_nothing:
            odds[log_odds <= 0] = 0
        if topic.parents:
            shares = _with_part(shares, topic, odds)
        else:
            shares = np.column_stack([shares, odds * shares.max(axis=1)])
        shares /= shares.sum(axis=1, keepdims=True)
    return shares


def _with_part(shares: np.ndarray, part: AddedTopic, odds: np.ndarray) -> np.ndarray:
    """Add the column of a part of a split. The best part has the share that the whole had, so no other topic gains."""
    family = [*part.parents, *part.siblings]
    best_share = shares[:, family].max(axis=1)
    part_share = odds * shares[:, part.parents].max(axis=1)
    is_best = part_share > best_share
    extended = np.column_stack([shares, np.minimum(part_share, best_share)])
    extended[np.ix_(is_best, family)] *= (best_share[is_best] / part_share[is_best])[:, None]
    return extended


def extended_hierarchy(fitted: Hierarchy, added: Sequence[AddedTopic]) -> Hierarchy:
    """Place the added clusters in a model's hierarchy. A part keeps its topic's theme, and takes along its subtopics.

    Subtopics are only ever appended, so that their numbers last.
    """
    hierarchy = fitted
    for position, topic in enumerate(added):
        if not topic.parents:
            hierarchy = hierarchy.with_more_topics(1)
        elif not topic.siblings:
            hierarchy = _with_parts(hierarchy, _parts_from(added, position))
    return hierarchy


def _parts_from(added: Sequence[AddedTopic], start: int) -> Sequence[AddedTopic]:
    """Return the parts of the split whose first part is at `start`."""
    end = start + 1
    while end < len(added) and added[end].siblings:
        end += 1
    return added[start:end]


def _with_parts(hierarchy: Hierarchy, parts: Sequence[AddedTopic]) -> Hierarchy:
    """Add the clusters of one split, and give each the subtopics whose centroids it takes."""
    split_clusters = parts[0].parents
    part_clusters = len(hierarchy.themes) + np.arange(len(parts))
    vectors = hierarchy.subtopic_vectors
    log_odds = np.column_stack([vectors @ part.weights + part.bias for part in parts])
    is_taken = np.isin(hierarchy.parents, split_clusters) & vectors.any(axis=1) & (log_odds.max(axis=1) > 0)
    parents = np.where(is_taken, part_clusters[log_odds.argmax(axis=1)], hierarchy.parents)

    without_subtopics = np.setdiff1d([*split_clusters, *part_clusters], parents)
    return Hierarchy(
        themes=np.append(hierarchy.themes, np.repeat(hierarchy.themes[split_clusters[0]], len(parts))),
        parents=np.append(parents, without_subtopics),
        subtopic_vectors=np.pad(vectors, ((0, len(without_subtopics)), (0, 0))),
    )
