"""Non-negative matrix factorisation of TF-IDF."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.decomposition import NMF, non_negative_factorization
from sklearn.exceptions import ConvergenceWarning

from topicflow.arrays import unit_rows
from topicflow.models.base import Count, TopicModel
from topicflow.models.common.features import Features, inverse_document_frequency, tfidf


@dataclass(kw_only=True, eq=False, repr=False)
class NMFModel(TopicModel):
    """scikit-learn's NMF. It reads words only, and needs no encoder."""

    name = "nmf"
    uses_embeddings = False

    max_iter: Count = 300

    def _fit(self, features: Features) -> np.ndarray:
        self.idf_ = inverse_document_frequency(features.counts)
        count = self._topic_count(features)
        start = "nndsvda" if count <= min(features.counts.shape) else "random"
        method = NMF(count, init=start, max_iter=self.max_iter, random_state=self.random_state)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            method.fit(tfidf(features.counts, self.idf_))
        # NMF leaves each topic's scale free. Fixing it makes the weights of different topics comparable.
        return unit_rows(method.components_)

    def _shares(self, features: Features) -> np.ndarray:
        # A fixed number of sweeps: a stopping rule would look at the whole batch.
        weights, _, _ = non_negative_factorization(
            tfidf(features.counts, self.idf_), H=self.components_, update_H=False, tol=0, max_iter=30
        )
        weights = weights + 1e-6
        return weights / weights.sum(axis=1, keepdims=True)
