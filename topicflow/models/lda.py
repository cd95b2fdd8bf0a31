"""Latent Dirichlet allocation (Blei, Ng and Jordan 2003)."""

import warnings
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field
from scipy import sparse
from scipy.special import digamma

from topicflow.errors import ConfigError
from topicflow.models.base import Count, TopicModel
from topicflow.models.clustering.partition import exact_partition
from topicflow.models.common.features import Features, lsa_rank_for
from topicflow.support.arrays import membership

# The number is fixed, because a stopping rule would make a text's shares depend on the rest of the batch.
_INFERENCE_STEPS = 30
# Inference holds one number for each topic and non-zero count. Batches of about this many bound its memory.
_CELLS_AT_ONCE = 1 << 22


@dataclass(kw_only=True, eq=False, repr=False)
class LDAModel(TopicModel):
    """A topic model that runs gensim's LDA, started from clusters. It reads words only, and needs no encoder.

    `passes` is the number of passes over the corpus. `alpha` is the Dirichlet prior on a text's shares, by default
    1 over the number of topics.
    """

    name = "lda"
    has_term_distributions = True
    search_space: ClassVar = {"alpha": [0.02, 0.1, 0.5], "passes": [3, 5, 10]}
    uses_embeddings = False

    passes: Count = 5
    alpha: Annotated[float, Field(gt=0)] | None = None

    def check_params(self) -> None:
        """Check the arguments, and that gensim is installed."""
        super().check_params()
        if find_spec("gensim") is None:
            raise ConfigError(
                "Model lda needs gensim, which is not installed, and has no build for Python 3.14. "
                "Use Python 3.11 to 3.13, or --model nmf, which also reads words only."
            )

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
        # From a random start, variational inference often ends with two subjects in one topic.
        clusters = exact_partition(features.blend(lsa_rank_for(count), weight=1), count, self.random_state)
        lda.state.sstats[...] = (membership(clusters, count) @ features.counts).toarray()
        lda.sync_state()
        lda.update(Sparse2Corpus(features.counts, documents_columns=False), passes=self.passes)
        self.word_weights_ = np.ascontiguousarray(lda.expElogbeta.T)
        return lda.get_topics()

    def _shares(self, features: Features) -> np.ndarray:
        counts = features.counts
        n_cells = max(1, counts.nnz * len(self.components_))
        batch_size = max(1, _CELLS_AT_ONCE * len(features) // n_cells)
        shares = []
        for start in range(0, len(features), batch_size):
            batch = counts[start : start + batch_size]
            shares.append(infer_shares(batch, self.word_weights_, self.alpha_))
        return np.vstack(shares)


def infer_shares(counts: sparse.csr_matrix, word_weights: np.ndarray, alpha: float) -> np.ndarray:
    """Infer shares of shape (texts, topics) from counts (texts, terms) and word weights (terms, topics).

    This is gensim's variational inference from an even start. gensim starts at random, so its answers vary.
    `gamma` holds the Dirichlet parameters of each text's shares, and `theta` is exp(E[log shares]).
    """
    text_of_cell = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
    weights_of_cell = word_weights[counts.indices]
    gamma = np.ones((counts.shape[0], word_weights.shape[1]), np.float32)
    for _ in range(_INFERENCE_STEPS):
        theta = np.exp(digamma(gamma) - digamma(gamma.sum(axis=1, keepdims=True)))
        normalisers = np.einsum("ij,ij->i", theta[text_of_cell], weights_of_cell) + 1e-30
        ratios = sparse.csr_matrix((counts.data / normalisers, counts.indices, counts.indptr), shape=counts.shape)
        gamma = alpha + theta * (ratios @ word_weights)
    return gamma / gamma.sum(axis=1, keepdims=True)
