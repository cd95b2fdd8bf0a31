"""The losses of the self-supervised model, and the loop that lowers them."""

import numpy as np
import torch

from topicflow.arrays import centroids
from topicflow.clustering.neighbours import nearest, neighbour_graph, smoothed
from topicflow.clustering.partition import exact_partition

_HIDDEN, _BATCH, _NEIGHBOURS = 128, 512, 10
_RATE, _SHARPNESS = 3e-3, 15.0
_VARIANCE_WEIGHT, _COVARIANCE_WEIGHT, _PRIOR_WEIGHT = 1.0, 1.0, 1.0
_SMOOTHING = 3


def invariance_loss(one: torch.Tensor, other: torch.Tensor) -> torch.Tensor:
    return (one - other).square().sum(dim=1).mean()


def variance_loss(shares: torch.Tensor) -> torch.Tensor:
    """From 0, when every topic varies about as much as one of several even ones can, to 1 when none varies."""
    count = shares.shape[1]
    wanted = 0.7 * max(count - 1, 1) ** 0.5 / count
    return (1 - (shares.var(dim=0) + 1e-8).sqrt() / wanted).clamp(min=0).mean()


def covariance_loss(shares: torch.Tensor) -> torch.Tensor:
    centred = shares - shares.mean(dim=0)
    covariance = centred.T @ centred / len(shares)
    return (covariance - covariance.diag().diag()).square().sum()


def prior_loss(shares: torch.Tensor, draws: torch.Tensor) -> torch.Tensor:
    """Maximum mean discrepancy, with the diffusion kernel of the simplex. The draws' own term is constant."""

    def kernel(one: torch.Tensor, other: torch.Tensor) -> torch.Tensor:
        return (-(one @ other.T).clamp(max=1 - 1e-5).acos().square()).exp().mean()

    own, drawn = (shares + 1e-8).sqrt(), draws.sqrt()
    return kernel(own, own) - 2 * kernel(own, drawn)


def train_network(
    vectors: np.ndarray, count: int, alpha: float, dropout: float, steps: int, seed: int
) -> list[np.ndarray]:
    """The weights and biases of a hidden layer, and of an output layer that reads both it and the input.

    A text's views are itself and one of its neighbours, each with some features dropped.
    """
    rng, (n, width) = np.random.default_rng(seed), vectors.shape
    neighbours = nearest(vectors, min(_NEIGHBOURS, max(1, n // (4 * count))))[0]
    # From a random start, two subjects often end in one topic.
    clusters = exact_partition(smoothed(vectors, neighbour_graph(vectors, _NEIGHBOURS), _SMOOTHING), count, seed)
    start = np.pad(_SHARPNESS * centroids(vectors, clusters, count).T, ((0, _HIDDEN), (0, 0)))
    arrays = rng.normal(size=(width, _HIDDEN)) / 2, np.zeros(_HIDDEN), start, np.zeros(count)
    parameters = [torch.tensor(array, dtype=torch.float32, requires_grad=True) for array in arrays]
    optimiser = torch.optim.Adam(parameters, _RATE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, steps)

    def shares_of(rows: np.ndarray) -> torch.Tensor:
        kept = rng.random((len(rows), width), np.float32) >= dropout
        view = torch.tensor(vectors[rows] * kept / (1 - dropout), dtype=torch.float32)
        hidden = (view @ parameters[0] + parameters[1]).relu()
        return (torch.hstack([view, hidden]) @ parameters[2] + parameters[3]).softmax(dim=1)

    for _ in range(steps):
        rows = rng.permutation(n)[: max(_BATCH, 6 * count)]
        one, other = shares_of(rows), shares_of(neighbours[rows, rng.integers(neighbours.shape[1], size=len(rows))])
        draws = torch.tensor(rng.dirichlet(np.full(count, alpha), len(rows)), dtype=torch.float32)
        loss = invariance_loss(one, other) + _PRIOR_WEIGHT * prior_loss(one, draws)
        loss = loss + _VARIANCE_WEIGHT * variance_loss(one) + _COVARIANCE_WEIGHT * covariance_loss(one)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return [parameter.detach().numpy() for parameter in parameters]
