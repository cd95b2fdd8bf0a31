"""Telling whether a new subject is one that the user listed as a guide before its texts arrived."""

from dataclasses import dataclass

import numpy as np

from topicflow.arrays import centroids, unit_rows
from topicflow.tracking.births import ReferenceTexts

# A guide must be this similar to the subject, as a share of what the subject's own keywords reach. With class names
# as guides on three labelled corpora, this took 86% to 100% of their own classes and 1% to 3% of the others.
_LEAST_MATCH = 0.6

# Similarities are measured from this quantile over the old clusters, since some encoders put them all above 0.7.
_BASELINE_QUANTILE = 0.1


@dataclass(frozen=True)
class NewSubject:
    """The texts of a subject that a refresh has found.

    Attributes:
        embeddings: The texts' embeddings, of shape (texts, dimensions).
        clusters: The cluster that each text has had until now.
        keywords: The embedding of the subject's keywords.
    """

    embeddings: np.ndarray
    clusters: np.ndarray
    keywords: np.ndarray


def claiming_guide(subject: NewSubject, guides: np.ndarray, reference: ReferenceTexts) -> int | None:
    """Return the guide that describes a new subject, if any. `guides` embeds the model's first clusters, in order."""
    old_clusters, labels, sizes = np.unique(reference.topics, return_inverse=True, return_counts=True)
    old_centres = centroids(reference.embeddings, labels, len(old_clusters))
    centre = unit_rows(subject.embeddings.mean(axis=0, keepdims=True))[0]

    def above_baseline(phrase: np.ndarray) -> float:
        return float(centre @ phrase - np.quantile(old_centres @ phrase, _BASELINE_QUANTILE))

    for guide in np.argsort([-above_baseline(phrase) for phrase in guides]):
        # The few texts that strayed into a waiting guide do not show what it is about.
        is_rival = (old_clusters != guide) | (sizes >= len(subject.embeddings))
        if np.any(old_centres[is_rival] @ guides[guide] >= centre @ guides[guide]):
            continue
        already_has_most = guide not in old_clusters and 2 * np.sum(subject.clusters == guide) > len(subject.clusters)
        if already_has_most or above_baseline(guides[guide]) >= _LEAST_MATCH * above_baseline(subject.keywords):
            return int(guide)
    return None
