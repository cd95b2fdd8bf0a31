"""The base of the models that cluster with UMAP and then assign each text to its nearest topic vector."""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from topicflow.models.base import AtLeastTwo, TopicModel
from topicflow.models.common.features import Features
from topicflow.support.arrays import softmax
from topicflow.support.forking import check_numba_can_run

# The smallest cluster size is lowered until this many clusters would fit, so that a small corpus can have several.
_ROOM_FOR_CLUSTERS = 6
# The logit by which a typical text's best topic leads its second.
_TYPICAL_LEAD = 4
# A floor on the temperature, since the lead is zero where there is one topic.
_MIN_TEMPERATURE = 1e-4


@dataclass(kw_only=True, eq=False, repr=False)
class TopicVectorModel(TopicModel):
    """A topic model that assigns a text to the topic vector most similar to its embedding.

    `n_neighbors` and `n_components` are UMAP's, and `min_cluster_size` is HDBSCAN's. Those two methods answer
    differently for a text alone and in a batch, so they are used only in `fit`.
    """

    fewest_texts = 10
    search_space: ClassVar = {
        "n_neighbors": [5, 15, 40],
        "n_components": [3, 5, 10],
        "min_cluster_size": [5, 10, 15, 30],
    }

    n_neighbors: AtLeastTwo = 15
    n_components: AtLeastTwo = 5
    min_cluster_size: AtLeastTwo = 15

    def _umap(self, n_texts: int, **options: Any) -> Any:
        """Build a seeded UMAP whose settings fit a corpus of this size."""
        check_numba_can_run(f"Model {self.name}")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            from umap import UMAP

        return UMAP(
            n_neighbors=min(self.n_neighbors, n_texts - 1),
            n_components=min(self.n_components, n_texts - 2),
            metric="cosine",
            random_state=self.random_state,
            n_jobs=1,
            **options,
        )

    def _cluster_size(self, n_texts: int) -> int:
        """Return `min_cluster_size`, lowered for a small corpus."""
        return max(2, min(self.min_cluster_size, n_texts // _ROOM_FOR_CLUSTERS))

    def _keep_topic_vectors(self, topic_vectors: np.ndarray, embeddings: np.ndarray) -> None:
        """Store topic vectors of shape (topics, dimensions), and fit the softmax temperature to the embeddings."""
        self.topic_vectors_ = topic_vectors.astype(np.float32)
        # Cosines spread differently for each encoder, so the usual lead over the runner-up sets the temperature.
        best_two = np.sort(embeddings @ self.topic_vectors_.T, axis=1)[:, -2:]
        mean_lead = float(np.mean(best_two[:, -1] - best_two[:, 0]))
        self.temperature_ = max(mean_lead / _TYPICAL_LEAD, _MIN_TEMPERATURE)

    def _shares(self, features: Features) -> np.ndarray:
        assert features.embeddings is not None
        return softmax(features.embeddings @ self.topic_vectors_.T / self.temperature_)
