"""BERTopic (Grootendorst 2022), through its own library."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import CountVectorizer

from topicflow.arrays import centroids
from topicflow.models.common.features import Features
from topicflow.models.common.topic_vectors import Several, TopicVectorModel
from topicflow.notices import notify


@dataclass(kw_only=True, eq=False, repr=False)
class BERTopicModel(TopicVectorModel):
    """UMAP, HDBSCAN and c-TF-IDF. A given number of topics uses k-means for HDBSCAN, which cannot promise one."""

    name = "bertopic"

    min_cluster_size: Several = 10

    def _fit(self, features: Features) -> np.ndarray:
        assert features.embeddings is not None
        model = self._run(features, None if self.n_topics == "auto" else self.n_topics)
        if max(model.topics_) < 0:
            notify("BERTopic found no dense cluster, so all texts share one topic. Give a number with --topics.")
            model = self._run(features, 1)
        labels = np.array(model.topics_)
        self._keep_topic_vectors(centroids(features.embeddings, labels, labels.max() + 1), features.embeddings)
        # The first row describes the outliers, if there were any.
        return model.c_tf_idf_[-(labels.max() + 1) :].toarray()

    def _run(self, features: Features, count: int | None) -> Any:
        with _contained():
            from bertopic import BERTopic

            model = BERTopic(
                umap_model=self._umap(len(features), min_dist=0.0),
                hdbscan_model=KMeans(count, n_init=3, random_state=self.random_state) if count else None,
                min_topic_size=self._cluster_size(len(features)),
                vectorizer_model=CountVectorizer(vocabulary=[f"t{term}" for term in range(features.counts.shape[1])]),
            )
            # Its own choice of example documents would count each text again, and is not used.
            model._save_representative_docs = lambda documents: None
            return model.fit(_as_term_ids(features.counts), features.embeddings)


def _as_term_ids(counts: sparse.csr_matrix) -> list[str]:
    """BERTopic wants strings. These make it count the same terms as every other model, in any language."""
    return [" ".join(f"t{term}" for term in np.repeat(row.indices, row.data.astype(int))) for row in counts]


@contextmanager
def _contained() -> Iterator[None]:
    """Importing BERTopic mutes warnings for the whole process, and its logger prints by itself."""

    def nothing(record: logging.LogRecord) -> bool:
        return False

    logger = logging.getLogger("BERTopic")
    logger.addFilter(nothing)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logger.removeFilter(nothing)
