"""Keywords and a title for each segment of one document, from that document alone."""

from collections.abc import Sequence

import numpy as np

from topicflow.describe.keywords import heaviest_keywords
from topicflow.describe.names import heading
from topicflow.describe.terms import Terms
from topicflow.text.stop_words import stop_words
from topicflow.text.vocabulary import build_vocabulary

_KEYWORDS, _IN_TITLE = 5, 3


def describe_segments(segments: Sequence[Sequence[str]], languages: list[str]) -> list[tuple[str, list[str]]]:
    """`segments` are lists of words. A keyword is one that a segment uses more than the rest of the document does."""
    unwanted = stop_words(languages)
    vocabulary = build_vocabulary(segments, unwanted, min_documents=1)
    terms, counts = Terms(vocabulary, languages[0]), vocabulary.count(segments)
    totals = np.asarray(counts.sum(axis=0)).ravel()
    worth = (0.3 + terms.nounlike) * [term not in unwanted for term in vocabulary.terms]
    described = []
    for row in counts:
        held = row.toarray().ravel()
        weights = np.log1p(held) * held / np.maximum(totals, 1) * worth
        labels = list(map(terms.label, heaviest_keywords(weights, held, terms, _KEYWORDS))) if weights.any() else []
        described.append((heading(labels[:_IN_TITLE], languages[0]) if labels else "", labels))
    return described
