"""The keyword step that every model gets when models are compared.

A project's own keywords are picked to occur together, to cover their texts and to lie near them in meaning. That is
what NPMI, coverage and `quality` measure, so a model with such keywords would beat one without, whatever its topics.
"""

import numpy as np
from scipy import sparse

from topicflow.arrays import largest
from topicflow.text.term_weights import distinctiveness


def plain_keywords(
    counts: sparse.csr_matrix, terms: list[str], labels: np.ndarray, n_topics: int, count: int
) -> list[list[str]]:
    """Return up to `count` words for each topic: those that mark out its texts best, each judged alone by its counts.

    `counts` is (texts, terms), and `labels` gives each text's topic, or -1 for none. Phrases are left out.
    """
    weights = distinctiveness(counts, labels, n_topics)
    weights[:, [" " in term for term in terms]] = 0
    keywords = []
    for topic_weights in weights:
        keywords.append([terms[term] for term in largest(topic_weights, count) if topic_weights[term] > 0])
    return keywords
