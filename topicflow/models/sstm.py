"""SSTM-style topics (Wang et al. 2023): a network that gives two views of a text the same sparse mixture.

Only training imports torch. Each loss takes shares of shape (texts, topics), and returns a scalar.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar

import numpy as np
from pydantic import Field

from topicflow.models.base import Count, TopicModel
from topicflow.models.clustering.neighbours import nearest, neighbour_graph, smoothed
from topicflow.models.clustering.partition import exact_partition
from topicflow.models.common.features import Features, lsa_rank_for
from topicflow.support.arrays import centroids, softmax
from topicflow.text.vocabulary import distinctiveness

if TYPE_CHECKING:
    import torch

# The network reads meaning and wording at equal weight. Saved networks depend on this value.
_WORDING_WEIGHT = 1.0

# The hidden layer can be small, since the output layer also reads the input directly.
_HIDDEN_UNITS = 128
# The losses compare the texts of a batch with each other, so batches are large.
_BATCH_SIZE = 512
# With many topics a batch grows, to hold about this many texts of each.
_BATCH_TEXTS_PER_TOPIC = 6
# A text's second view is one of its nearest texts, of which there are at most this many.
_NEIGHBOURS = 10
# In a small corpus they are at most a quarter of an average topic, so that they seldom belong to another.
_TOPIC_SIZE_PER_NEIGHBOUR = 4
# Adam's first learning rate, which falls linearly to zero.
_LEARNING_RATE = 3e-3
# The output layer starts as cluster centroids times this, since bare cosines would give nearly even shares.
_START_SHARPNESS = 15.0
# Rounds of averaging with neighbours, which draw those clusters together before k-means finds them.
_SMOOTHING_STEPS = 3
# A topic's standard deviation should reach this share of what it has when texts are spread evenly, one topic each.
_TARGET_SPREAD = 0.7


@dataclass(kw_only=True, eq=False, repr=False)
class SSTMModel(TopicModel):
    """An SSTM-style neural topic model, trained without a decoder to give neighbouring texts the same shares.

    `alpha` is that of the Dirichlet prior: the smaller, the fewer topics a text has. `dropout` is the share of
    features hidden from the network at each of its training `steps`.

    Unlike the paper's model, it reads the embedding beside TF-IDF, starts from clusters, and takes its keywords from
    each topic's texts.
    """

    name = "sstm"
    has_own_keywords = False
    search_space: ClassVar = {"alpha": [0.003, 0.01, 0.1], "dropout": [0.2, 0.4, 0.6]}

    alpha: Annotated[float, Field(ge=1e-3, le=1)] = 0.01
    dropout: Annotated[float, Field(ge=0, le=0.9)] = 0.4
    steps: Count = 300

    def _fit(self, features: Features) -> np.ndarray:

        count = self._topic_count(features)
        self.wording_rank_ = lsa_rank_for(count)
        vectors = features.blend(self.wording_rank_, _WORDING_WEIGHT)
        network = _train_network(vectors, count, self.alpha, self.dropout, self.steps, self.random_state)
        self.hidden_weights_ = network.hidden_weights
        self.hidden_biases_ = network.hidden_biases
        self.weights_ = network.output_weights
        self.biases_ = network.output_biases
        topics = self._shares(features).argmax(axis=1)
        return distinctiveness(features.counts, topics, count)

    def _shares(self, features: Features) -> np.ndarray:
        vectors = features.blend(self.wording_rank_, _WORDING_WEIGHT)
        hidden = np.maximum(vectors @ self.hidden_weights_ + self.hidden_biases_, 0)
        output_layer_input = np.hstack([vectors, hidden]).astype(np.float64)
        return softmax(output_layer_input @ self.weights_ + self.biases_)


@dataclass(frozen=True)
class _Network:
    """A hidden ReLU layer, and an output layer that reads both the input and the hidden layer."""

    # Shape (dimensions, hidden units).
    hidden_weights: np.ndarray
    hidden_biases: np.ndarray
    # Shape (dimensions + hidden units, topics).
    output_weights: np.ndarray
    output_biases: np.ndarray


def _train_network(vectors: np.ndarray, count: int, alpha: float, dropout: float, steps: int, seed: int) -> _Network:
    """Train a network from vectors of shape (texts, dimensions) to shares of `count` topics.

    A text's two views are itself and one of its neighbours, each with some features dropped.
    """
    import torch

    def trainable(values: np.ndarray) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.float32, requires_grad=True)

    rng = np.random.default_rng(seed)
    n_texts, dimension = vectors.shape
    n_neighbours = min(_NEIGHBOURS, max(1, n_texts // (_TOPIC_SIZE_PER_NEIGHBOUR * count)))
    neighbours = nearest(vectors, n_neighbours)[0]
    batch_size = max(_BATCH_SIZE, _BATCH_TEXTS_PER_TOPIC * count)

    hidden_weights = trainable(rng.normal(size=(dimension, _HIDDEN_UNITS)) / 2)
    hidden_biases = trainable(np.zeros(_HIDDEN_UNITS))
    output_weights = trainable(_starting_output_weights(vectors, count, seed))
    output_biases = trainable(np.zeros(count))
    parameters = [hidden_weights, hidden_biases, output_weights, output_biases]
    optimiser = torch.optim.Adam(parameters, _LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, start_factor=1.0, end_factor=0.0, total_iters=steps)

    def shares_with_dropout(rows: np.ndarray) -> torch.Tensor:
        is_kept = rng.random((len(rows), dimension), np.float32) >= dropout
        view = torch.tensor(vectors[rows] * is_kept / (1 - dropout), dtype=torch.float32)
        hidden = (view @ hidden_weights + hidden_biases).relu()
        return (torch.hstack([view, hidden]) @ output_weights + output_biases).softmax(dim=1)

    for _ in range(steps):
        rows = rng.permutation(n_texts)[:batch_size]
        shares = shares_with_dropout(rows)
        chosen_neighbours = neighbours[rows, rng.integers(neighbours.shape[1], size=len(rows))]
        neighbour_shares = shares_with_dropout(chosen_neighbours)
        draws = torch.tensor(rng.dirichlet(np.full(count, alpha), len(rows)), dtype=torch.float32)
        loss = invariance_loss(shares, neighbour_shares) + prior_loss(shares, draws)
        loss = loss + variance_loss(shares) + covariance_loss(shares)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return _Network(*(parameter.detach().numpy() for parameter in parameters))


def _starting_output_weights(vectors: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Return output weights that assign texts to k-means clusters, and ignore the hidden layer.

    From a random start, two subjects often end in one topic.
    """
    graph = neighbour_graph(vectors, _NEIGHBOURS)
    clusters = exact_partition(smoothed(vectors, graph, _SMOOTHING_STEPS), count, seed)
    input_weights = _START_SHARPNESS * centroids(vectors, clusters, count).T
    return np.pad(input_weights, ((0, _HIDDEN_UNITS), (0, 0)))


def invariance_loss(one: torch.Tensor, other: torch.Tensor) -> torch.Tensor:
    """Return the mean squared distance between the shares of two views of the same texts."""
    return (one - other).square().sum(dim=1).mean()


def variance_loss(shares: torch.Tensor) -> torch.Tensor:
    """Penalise topics whose share varies too little between texts: 0 if all vary enough, 1 if none varies."""
    count = shares.shape[1]
    target = _TARGET_SPREAD * max(count - 1, 1) ** 0.5 / count
    deviation = (shares.var(dim=0) + 1e-8).sqrt()
    return (1 - deviation / target).clamp(min=0).mean()


def covariance_loss(shares: torch.Tensor) -> torch.Tensor:
    """Penalise redundant topics, by the sum of the squared covariances between different topics."""
    centred = shares - shares.mean(dim=0)
    covariance = centred.T @ centred / len(shares)
    off_diagonal = covariance - covariance.diag().diag()
    return off_diagonal.square().sum()


def prior_loss(shares: torch.Tensor, draws: torch.Tensor) -> torch.Tensor:
    """Return the maximum mean discrepancy between shares and draws from the prior, less the draws' constant term."""
    share_roots = (shares + 1e-8).sqrt()
    draw_roots = draws.sqrt()
    return _mean_diffusion_kernel(share_roots, share_roots) - 2 * _mean_diffusion_kernel(share_roots, draw_roots)


def _mean_diffusion_kernel(one: torch.Tensor, other: torch.Tensor) -> torch.Tensor:
    """Average the diffusion kernel of the simplex over all pairs of rows, which are square roots of shares."""
    # The gradient of the arc cosine is infinite at 1.
    angles = (one @ other.T).clamp(max=1 - 1e-5).acos()
    return (-angles.square()).exp().mean()
