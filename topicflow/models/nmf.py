"""Non-negative matrix factorisation of TF-IDF."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.decomposition import NMF, non_negative_factorization
from sklearn.exceptions import ConvergenceWarning

from topicflow.models.base import Count, TopicModel
from topicflow.models.common.features import Features, inverse_document_frequency, tfidf
from topicflow.support.arrays import unit_rows

# Shares come from a fixed number of sweeps, because a stopping rule would make them depend on the rest of the batch.
_INFERENCE_SWEEPS = 30
# Added to every weight, so that a text with no known word gets even shares.
_MIN_WEIGHT = 1e-6


@dataclass(kw_only=True, eq=False, repr=False)
class NMFModel(TopicModel):
    """A topic model that factorises TF-IDF with scikit-learn's NMF. It reads words only, and needs no encoder."""

    name = "nmf"
    has_term_distributions = True
    uses_embeddings = False

    max_iter: Count = 300

    def _fit(self, features: Features) -> np.ndarray:
        self.idf_ = inverse_document_frequency(features.counts)
        count = self._topic_count(features)
        # The start from an SVD has no more components than the matrix has rows or columns.
        start = "nndsvda" if count <= min(features.counts.shape) else "random"
        nmf = NMF(count, init=start, max_iter=self.max_iter, random_state=self.random_state)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            nmf.fit(tfidf(features.counts, self.idf_))
        # NMF leaves each topic's scale free. Fixing it makes the weights of different topics comparable.
        return unit_rows(nmf.components_)

    def _shares(self, features: Features) -> np.ndarray:
        weighted = tfidf(features.counts, self.idf_)
        weights, _, _ = non_negative_factorization(
            weighted, H=self.components_, update_H=False, tol=0, max_iter=_INFERENCE_SWEEPS
        )
        weights = weights + _MIN_WEIGHT
        return weights / weights.sum(axis=1, keepdims=True)
