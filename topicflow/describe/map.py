"""The topic map: a t-SNE projection of a sample of the texts."""

import numpy as np

from topicflow.models.clustering.partition import principal_components
from topicflow.support.arrays import centroids, unit_rows

# Enough points to show the topics' shapes, and few enough for t-SNE to be quick and the report small.
_N_POINTS = 1200
# A small topic would otherwise be missing from the sample.
_MIN_POINTS_PER_TOPIC = 3
# Each text is drawn this far towards its topic's centroid, which keeps a topic in one piece.
_CENTROID_PULL = 0.5
# The usual number of principal axes to keep before t-SNE.
_N_AXES = 50
# A little noise parts texts whose vectors are the same.
_NOISE = 1e-3
# Fewer points have no neighbourhoods for t-SNE to keep, and are placed by their two principal axes.
_MIN_POINTS_FOR_TSNE = 10


def map_points(vectors: np.ndarray, topics: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Choose a sample of texts, with a few from every topic, and lay it out in two dimensions.

    `vectors` is (texts, dimensions) and `topics` is (texts,), and they must come in random order. Returns the rows
    chosen, and their positions, of shape (rows, 2).
    """
    from sklearn.manifold import TSNE

    first_rows = np.arange(min(len(topics), _N_POINTS))
    first_rows_by_topic = [np.flatnonzero(topics == topic)[:_MIN_POINTS_PER_TOPIC] for topic in np.unique(topics)]
    rows = np.union1d(first_rows, np.concatenate(first_rows_by_topic))

    topic_centroids = centroids(vectors, topics, topics.max() + 1)
    pulled = unit_rows(vectors[rows] + _CENTROID_PULL * topic_centroids[topics[rows]])
    reduced = principal_components(pulled - pulled.mean(axis=0), _N_AXES)
    # Two more columns make sure of two axes, however few the vectors have.
    reduced = np.pad(reduced, ((0, 0), (2, 0)))
    reduced = reduced + np.random.default_rng(seed).normal(0, _NOISE, reduced.shape)
    if len(rows) < _MIN_POINTS_FOR_TSNE:
        return rows, principal_components(reduced, 2)
    # Few iterations and a wide angle trade detail for speed.
    tsne = TSNE(perplexity=min(20, len(rows) / 4), early_exaggeration=1.5, max_iter=270, angle=0.9, random_state=seed)
    return rows, tsne.fit_transform(reduced)
