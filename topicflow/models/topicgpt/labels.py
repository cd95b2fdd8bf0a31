"""From the language model's labels for a sample to labels for every text."""

import numpy as np
from scipy import sparse

from topicflow.clustering.partition import exact_partition
from topicflow.models.common.classifier import fit_classifier


def extend_labels(
    vectors: np.ndarray, counts: sparse.csr_matrix, known_rows: np.ndarray, known_labels: np.ndarray
) -> np.ndarray:
    """Label every text with a classifier trained on the known rows, which keep their labels.

    `vectors` has shape (texts, dimensions), and `counts` (texts, terms).
    """
    classifier = fit_classifier(vectors[known_rows], counts[known_rows], known_labels)
    labels = classifier.scores(vectors, counts).argmax(axis=1)
    labels[known_rows] = known_labels
    return labels


def split_largest_topics(vectors: np.ndarray, labels: np.ndarray, new_topics: range, seed: int) -> np.ndarray:
    """Make each new topic by cutting the largest in two and taking the smaller part. Return the new labels."""
    labels = labels.copy()
    for new_topic in new_topics:
        largest_topic = np.bincount(labels).argmax()
        members = np.flatnonzero(labels == largest_topic)
        parts = exact_partition(vectors[members], 2, seed)
        smaller_part = np.bincount(parts).argmin()
        labels[members[parts == smaller_part]] = new_topic
    return labels
