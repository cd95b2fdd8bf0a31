"""The default model: communities on a neighbour graph of meaning and wording."""

from dataclasses import dataclass

import numpy as np

from topicflow.arrays import softmax
from topicflow.models.base import Count, TopicModel
from topicflow.models.discriminant import fit_discriminant
from topicflow.models.neighbours import neighbour_graph, smoothed
from topicflow.models.partition import exact_partition, principal
from topicflow.models.space import Features
from topicflow.text.term_weights import distinctiveness


@dataclass(kw_only=True, eq=False, repr=False)
class GraphModel(TopicModel):
    name = "graph"
    has_own_keywords = False

    n_neighbors: Count = 12

    def _fit(self, features: Features) -> np.ndarray:
        seed = self.random_state
        count = self._topic_count(features)
        self.wording_rank_, self.wording_weight_ = 2 * count + 10, 0.55
        vectors = features.joined(self.wording_rank_, self.wording_weight_)
        graph = neighbour_graph(vectors, self.n_neighbors)
        labels = exact_partition(principal(smoothed(vectors, graph, 4), 80), count, seed)
        self.weights_, self.biases_ = fit_discriminant(vectors, labels)
        return distinctiveness(features.counts, self._shares(features).argmax(axis=1), count)

    def _shares(self, features: Features) -> np.ndarray:
        vectors = features.joined(self.wording_rank_, self.wording_weight_)
        return softmax((vectors @ self.weights_ + self.biases_) / 8)
