"""Exemplars: a kernel classifier that learns from the texts that a user has moved.

Each moved text votes for its cluster among the texts near it, beside the model's own shares. The kernel has compact
support, so a text that is near no move keeps its topic and its score. The constants were chosen on the corpora hwu,
stackoverflow, nyt and bills; see benchmarks/corrections.py.
"""

from dataclasses import dataclass

import numpy as np

from topicflow.models.clustering.neighbours import nearest
from topicflow.support.arrays import membership, unit_rows
from topicflow.support.files import text_key

# A moved text is averaged with this many neighbours, which keeps its subject and drops its accidents of wording.
_SMOOTHING_NEIGHBOURS = 10
# Its vote has full weight for this many nearest texts.
_FULL_WEIGHT_NEIGHBOURS = 5
# The weight then falls to nothing over as many texts as this many topics of average size have,
_REACH_IN_TOPICS = 2
# but over no more than this share of the corpus, which matters where topics are few.
_LARGEST_REACH = 0.5
# A vote of full weight outweighs the model, whose shares sum to 1. A heavier one lets odd texts drag others along.
_VOTE = 1.5
# A moved text is typical of a neighbour's surroundings if it is among that neighbour's this many nearest texts.
_MUTUAL_NEIGHBOURS = 20


@dataclass(frozen=True)
class Exemplars:
    """Moved texts as kernels that vote for a cluster. Each array has a row for each move.

    Attributes:
        centres: Unit vectors in the space of `Features.vectors`.
        near: The similarity to the centre from which a text gets the full vote.
        far: The similarity up to which it gets none.
        shares: The moved text's shares before learning, of shape (moves, clusters).
        clusters: The cluster that the vote is for.
        weights: How typical the moved text is of its surroundings, from 0 to 1.
    """

    centres: np.ndarray
    near: np.ndarray
    far: np.ndarray
    shares: np.ndarray
    clusters: np.ndarray
    weights: np.ndarray

    @property
    def n_clusters(self) -> int:
        """How many clusters there were when these were learned."""
        return self.shares.shape[1]

    def applied_to(self, shares: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """Add the votes to shares of shape (texts, clusters). Rows still sum to 1."""
        closeness = np.clip((vectors @ self.centres.T - self.far) / np.maximum(self.near - self.far, 1e-6), 0, 1)
        # A text that the model sees as it saw the moved one is the likelier to share its fault.
        agreement = np.sqrt(shares) @ np.sqrt(self.shares).T
        votes = _VOTE * self.weights * closeness * agreement**2
        voted = shares + (membership(self.clusters, self.n_clusters) @ votes.T).T
        return voted / voted.sum(axis=1, keepdims=True)


def fit_exemplars(
    vectors: np.ndarray, shares: np.ndarray, clusters: np.ndarray, sample: np.ndarray, n_topics: int
) -> Exemplars:
    """Learn from moved texts, given their vectors, their shares and the clusters that they belong in.

    `sample` has the vectors of the corpus, whose density near each text sets how far its vote reaches.
    """
    # A moved text is in the sample, and so is its own nearest.
    found, found_similarities = nearest(sample, _SMOOTHING_NEIGHBOURS + 1, vectors)
    neighbours = found[:, 1:]
    _, their_similarities = nearest(sample, _MUTUAL_NEIGHBOURS + 1, sample[neighbours.ravel()])
    is_mutual = found_similarities[:, 1:] >= their_similarities[:, -1].reshape(neighbours.shape)

    centres = unit_rows(vectors + sample[neighbours].mean(axis=1)).astype(np.float32)
    reach = len(sample) * min(_REACH_IN_TOPICS / n_topics, _LARGEST_REACH)
    _, similarities = nearest(sample, max(round(reach), 2 * _FULL_WEIGHT_NEIGHBOURS), centres)
    near = similarities[:, :_FULL_WEIGHT_NEIGHBOURS].min(axis=1)
    return Exemplars(
        centres, near=near, far=similarities[:, -1], shares=shares, clusters=clusters, weights=is_mutual.mean(axis=1)
    )


def move_key(text: str) -> bytes:
    """Hash a text with its white space made uniform. A move is stored under this, so no record holds the text."""
    return text_key(" ".join(text.split()))
