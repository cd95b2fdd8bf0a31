"""A topic added after the fit. It can take a text from the others, and never moves one between them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from topicflow.arrays import largest
from topicflow.models.common.familiarity import Familiarity, fit_familiarity
from topicflow.models.common.features import Features
from topicflow.text.term_weights import distinctiveness
from topicflow.text.vocabulary import Vocabulary, build_vocabulary

Words = Sequence[Sequence[str]]

_WORDS, _WORD_SCALE = 60, 0.5
_REGULARITY, _BALANCE = 3.0, 0.8


@dataclass(frozen=True)
class AddedTopic:
    """A logistic rule on a text's vector and on some words, which the model's vocabulary need not have."""

    words: list[str]
    weights: np.ndarray
    bias: float
    centre: np.ndarray
    floor: float

    def log_odds(self, features: Features, words: Words) -> np.ndarray:
        return _inputs(features, words, self.words) @ self.weights + self.bias

    def knows(self, features: Features) -> np.ndarray:
        return Familiarity(self.centre[None], self.floor).knows(features)


def fit_added_topic(
    features: Features, words: Words, inside: np.ndarray, outside: np.ndarray, stop_words: set[str]
) -> AddedTopic:
    """`inside` and `outside` are rows. Rows in neither are undecided, and do not count."""
    from sklearn.linear_model import LogisticRegression

    rows, labels = np.concatenate([inside, outside]), np.repeat([1, 0], [len(inside), len(outside)])
    # Twice as many others as members, so that a word in every member does not pass for boilerplate.
    near = [words[row] for row in rows[: 3 * len(inside)]]
    vocabulary = build_vocabulary(near, stop_words, min_documents=3, phrases=False)
    telling = distinctiveness(vocabulary.count(near), labels[: len(near)], 2)[1]
    chosen = [vocabulary.terms[term] for term in largest(telling, _WORDS)]
    rule = LogisticRegression(C=_REGULARITY, class_weight={1: max(1, len(outside) / len(inside)) ** _BALANCE, 0: 1})
    rule.set_params(max_iter=500).fit(_inputs(features, words, chosen)[rows], labels)
    usual = fit_familiarity(features.take(inside), np.zeros(len(inside), np.int64), 1)
    return AddedTopic(
        chosen, rule.coef_[0].astype(np.float32), float(rule.intercept_[0]), usual.centres[0], usual.floor
    )


def with_added_topics(shares: np.ndarray, gates: Sequence[AddedTopic], features: Features, words: Words) -> np.ndarray:
    """One more column for each gate, which is the largest so far exactly where its odds are above even."""
    for gate in gates:
        odds = np.exp(np.clip(gate.log_odds(features, words).astype(np.float64), -30, 30))
        shares = np.column_stack([shares, odds * shares.max(axis=1)])
        shares /= shares.sum(axis=1, keepdims=True)
    return shares


def _inputs(features: Features, words: Words, chosen: list[str]) -> np.ndarray:
    held = Vocabulary(chosen, chosen, np.zeros(len(chosen))).count(words) > 0
    # One word says less in an article than in a title.
    scale = sparse.diags(_WORD_SCALE * np.minimum(1, (20 / np.maximum([len(own) for own in words], 1)) ** 0.4))
    vectors = features.vectors if features.meaning is None else features.meaning
    return np.hstack([vectors, (scale @ held).toarray().astype(np.float32)])
