"""Latent Dirichlet allocation (Blei, Ng and Jordan 2003)."""

import warnings
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field
from scipy import sparse
from scipy.special import digamma

from topicflow.arrays import membership
from topicflow.clustering.partition import exact_partition
from topicflow.models.base import Count, TopicModel
from topicflow.models.common.features import Features

_INFERENCE_STEPS = 30
_CELLS_AT_ONCE = 1 << 22


@dataclass(kw_only=True, eq=False, repr=False)
class LDAModel(TopicModel):
    """gensim's LDA, started from clusters of wording. It reads words only, and needs no encoder."""

    name = "lda"
    search_space: ClassVar = {"alpha": [0.02, 0.1, 0.5], "passes": [3, 5, 10]}
    uses_embeddings = False

    passes: Count = 5
    alpha: Annotated[float, Field(gt=0)] | None = None

    def _fit(self, features: Features) -> np.ndarray:
        with warnings.catch_warnings():
            from gensim.matutils import Sparse2Corpus
            from gensim.models import LdaModel

        count = self._topic_count(features)
        self.alpha_ = self.alpha or 1 / count
        lda = LdaModel(
            num_topics=count,
            id2word=dict(enumerate(self.vocabulary_.terms)),
            alpha=self.alpha_,
            update_every=0,
            eval_every=None,
            random_state=self.random_state,
        )
        # From a random start, variational inference often settles with two subjects in one topic.
        clusters = exact_partition(features.joined(2 * count + 10, 1), count, self.random_state)
        lda.state.sstats[...] = (membership(clusters, count) @ features.counts).toarray()
        lda.sync_state()
        lda.update(Sparse2Corpus(features.counts, documents_columns=False), passes=self.passes)
        self.word_weights_ = np.ascontiguousarray(lda.expElogbeta.T)
        return lda.get_topics()

    def _shares(self, features: Features) -> np.ndarray:
        counts = features.counts
        step = max(1, _CELLS_AT_ONCE * len(features) // max(1, counts.nnz * len(self.components_)))
        parts = (counts[start : start + step] for start in range(0, len(features), step))
        return np.vstack([infer_shares(part, self.word_weights_, self.alpha_) for part in parts])


def infer_shares(counts: sparse.csr_matrix, word_weights: np.ndarray, alpha: float) -> np.ndarray:
    """gensim's variational inference from an even start. Its own start is random, so its answers vary."""
    rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
    weights = word_weights[counts.indices]
    gamma = np.ones((counts.shape[0], word_weights.shape[1]), np.float32)
    for _ in range(_INFERENCE_STEPS):
        theta = np.exp(digamma(gamma) - digamma(gamma.sum(axis=1, keepdims=True)))
        scaled = counts.data / (np.einsum("ij,ij->i", theta[rows], weights) + 1e-30)
        ratios = sparse.csr_matrix((scaled, counts.indices, counts.indptr), shape=counts.shape)
        gamma = alpha + theta * (ratios @ word_weights)
    return gamma / gamma.sum(axis=1, keepdims=True)
