"""The base of the models that cluster with UMAP and then assign each text to its nearest topic vector."""

import warnings
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from topicflow.arrays import softmax
from topicflow.models.base import TopicModel
from topicflow.models.common.features import Features

Several = Annotated[int, Field(ge=2)]


@dataclass(kw_only=True, eq=False, repr=False)
class TopicVectorModel(TopicModel):
    """UMAP and HDBSCAN answer differently for a text alone and in a batch, so they are used only in `fit`."""

    fewest_texts = 10
    search_space: ClassVar = {
        "n_neighbors": [5, 15, 40],
        "n_components": [3, 5, 10],
        "min_cluster_size": [5, 10, 15, 30],
    }

    n_neighbors: Several = 15
    n_components: Several = 5
    min_cluster_size: Several = 15

    def _umap(self, n_texts: int, **options: Any) -> Any:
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
        return max(2, min(self.min_cluster_size, n_texts // 6))

    def _keep_topic_vectors(self, topic_vectors: np.ndarray, embeddings: np.ndarray) -> None:
        self.topic_vectors_ = topic_vectors.astype(np.float32)
        # Cosines spread differently for each encoder, so the usual lead over the runner-up sets the softness.
        best_two = np.sort(embeddings @ self.topic_vectors_.T, axis=1)[:, -2:]
        self.temperature_ = max(float(np.mean(best_two[:, -1] - best_two[:, 0])) / 4, 1e-4)

    def _shares(self, features: Features) -> np.ndarray:
        assert features.embeddings is not None
        return softmax(features.embeddings @ self.topic_vectors_.T / self.temperature_)
