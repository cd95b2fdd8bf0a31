"""Metrics of the texts' assignment to topics: coverage, text match, information gain and agreement with labels.

`topics` and `texts` are lists of words. `labels`, of shape (texts,), gives the position of each text's topic.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np

from topicflow.support.arrays import best_f1, centroids, unit_rows

WordLists = Sequence[Sequence[str]]

# The nearest topics that one is told from. A single one could be its twin, and far ones would make the task too easy.
_NEIGHBOURS = 3


def coverage(topics: WordLists, texts: WordLists, labels: np.ndarray) -> list[float]:
    """The share of each topic's texts that hold one of its words."""
    topic_words = [set(words) for words in topics]
    is_covered = [not topic_words[label].isdisjoint(words) for words, label in zip(texts, labels, strict=True)]
    n_covered = np.bincount(labels, weights=is_covered, minlength=len(topics))
    sizes = np.bincount(labels, minlength=len(topics))
    return (n_covered / np.maximum(sizes, 1)).tolist()


def text_match(descriptions: np.ndarray, vectors: np.ndarray, labels: np.ndarray) -> list[float | None]:
    """How often a topic's description is nearer to a text of its own than to a text of a neighbouring topic: the AUC.

    `descriptions` has a vector for each topic, and `vectors` one for each text. A topic with no texts, or no neighbour
    that has any, gets None.
    """
    from sklearn.metrics import roc_auc_score

    centres = centroids(vectors - vectors.mean(axis=0), labels, len(descriptions))
    # What all the descriptions share, such as the corpus's own subject, tells no topic from another.
    descriptions = unit_rows(descriptions - descriptions.mean(axis=0))
    filled = set(labels.tolist())
    values: list[float | None] = []
    for topic, description in enumerate(descriptions):
        others = [other for other in np.argsort(-centres @ centres[topic]) if other != topic and other in filled]
        if topic not in filled or not others:
            values.append(None)
            continue
        rows = np.isin(labels, [topic, *others[:_NEIGHBOURS]])
        values.append(float(roc_auc_score(labels[rows] == topic, vectors[rows] @ description)))
    return values


def information_gain(topics: WordLists, texts: WordLists, labels: np.ndarray) -> list[float]:
    """How much each topic's words tell about its texts (Angelov 2020).

    It is the sum, over the topic's texts d and words w, of P(d | w) ln(P(d, w) / (P(d) P(w))).
    """
    corpus_counts = Counter(chain.from_iterable(texts))
    n_tokens = sum(map(len, texts))
    topic_words = [set(words) for words in topics]
    gains = [0.0] * len(topics)
    for words, label in zip(texts, labels, strict=True):
        counts = Counter(word for word in words if word in topic_words[label])
        for word, count in counts.items():
            text_given_word = count / corpus_counts[word]
            mutual_information = np.log(count * n_tokens / (len(words) * corpus_counts[word]))
            gains[label] += float(text_given_word * mutual_information)
    return gains


def agreement(true: Sequence[str], predicted: Sequence[int]) -> dict[str, float]:
    """How well the texts' topics agree with their known labels, by AMI, NMI, ARI and purity.

    Purity is harmonic (Amigó et al. 2009): each class's best F1, weighted by the size of the class.
    """
    from sklearn import metrics

    _, classes = np.unique(true, return_inverse=True)
    _, clusters = np.unique(predicted, return_inverse=True)
    f1_of_class = best_f1(classes, clusters, classes.max() + 1)
    return {
        "ami": float(metrics.adjusted_mutual_info_score(classes, clusters)),
        "nmi": float(metrics.normalized_mutual_info_score(classes, clusters)),
        "ari": float(metrics.adjusted_rand_score(classes, clusters)),
        "purity": float(f1_of_class[classes].mean()),
    }
