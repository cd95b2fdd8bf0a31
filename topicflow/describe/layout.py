"""Places on a plane for a sample of texts, so that like texts lie together."""

import numpy as np

from topicflow.arrays import centroids, unit_rows
from topicflow.clustering.partition import principal

_POINTS, _LEAST_PER_TOPIC = 1200, 3
# Each text is drawn this far towards its topic's centre, which keeps a topic in one piece.
_PULL = 0.5


def map_points(vectors: np.ndarray, topics: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows chosen, and their (x, y). The rows must come in random order; every topic gets a few."""
    from sklearn.manifold import TSNE

    firsts = [np.flatnonzero(topics == topic)[:_LEAST_PER_TOPIC] for topic in np.unique(topics)]
    rows = np.union1d(np.arange(min(len(topics), _POINTS)), np.concatenate(firsts))
    pulled = unit_rows(vectors[rows] + _PULL * centroids(vectors, topics, topics.max() + 1)[topics[rows]])
    # A little noise parts texts that are the same in all but wording.
    reduced = np.pad(principal(pulled - pulled.mean(axis=0), 50), ((0, 0), (2, 0)))
    reduced = reduced + np.random.default_rng(seed).normal(0, 1e-3, reduced.shape)
    if len(rows) < 10:
        return rows, principal(reduced, 2)
    layout = TSNE(perplexity=min(20, len(rows) / 4), early_exaggeration=1.5, max_iter=270, angle=0.9, random_state=seed)
    return rows, layout.fit_transform(reduced)
