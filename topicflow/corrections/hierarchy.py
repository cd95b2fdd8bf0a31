"""Placing the clusters that were added after a fit among its themes and subtopics."""

from collections.abc import Sequence

import numpy as np

from topicflow.models.common.hierarchy import Hierarchy
from topicflow.tracking.added_topics import AddedTopic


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
