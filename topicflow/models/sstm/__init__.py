"""SSTM-style topics (Wang et al. 2023): a network that gives two views of a text the same sparse mixture."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from topicflow.models.base import TopicModel
from topicflow.models.common.features import Features, lsa_rank_for
from topicflow.models.common.parameters import Count
from topicflow.support.arrays import softmax
from topicflow.text.vocabulary import distinctiveness

# The network reads meaning and wording at equal weight. Saved networks depend on this value.
_WORDING_WEIGHT = 1.0


@dataclass(kw_only=True, eq=False, repr=False)
class SSTMModel(TopicModel):
    """An SSTM-style neural topic model, trained without a decoder to give neighbouring texts the same shares.

    `alpha` is that of the Dirichlet prior: the smaller, the fewer topics a text has. `dropout` is the share of
    features hidden from the network at each of its training `steps`.
    """

    name = "sstm"
    has_own_keywords = False
    search_space: ClassVar = {"alpha": [0.003, 0.01, 0.1], "dropout": [0.2, 0.4, 0.6]}

    alpha: Annotated[float, Field(ge=1e-3, le=1)] = 0.01
    dropout: Annotated[float, Field(ge=0, le=0.9)] = 0.4
    steps: Count = 300

    def _fit(self, features: Features) -> np.ndarray:
        from topicflow.models.sstm.training import train_network

        count = self._topic_count(features)
        self.wording_rank_ = lsa_rank_for(count)
        vectors = features.joined(self.wording_rank_, _WORDING_WEIGHT)
        network = train_network(vectors, count, self.alpha, self.dropout, self.steps, self.random_state)
        self.hidden_weights_ = network.hidden_weights
        self.hidden_biases_ = network.hidden_biases
        self.weights_ = network.output_weights
        self.biases_ = network.output_biases
        topics = self._shares(features).argmax(axis=1)
        return distinctiveness(features.counts, topics, count)

    def _shares(self, features: Features) -> np.ndarray:
        vectors = features.joined(self.wording_rank_, _WORDING_WEIGHT)
        hidden = np.maximum(vectors @ self.hidden_weights_ + self.hidden_biases_, 0)
        output_layer_input = np.hstack([vectors, hidden]).astype(np.float64)
        return softmax(output_layer_input @ self.weights_ + self.biases_)
