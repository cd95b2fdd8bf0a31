"""The default model: clusters on a neighbour graph of meaning and wording, and a classifier that learns them."""

from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field
from scipy import sparse

from topicflow.models.clustering.levels import cluster_stability
from topicflow.models.clustering.outlying import separate_outlying
from topicflow.models.common.classifier import fit_classifier
from topicflow.models.common.features import Features
from topicflow.models.common.fitted import FittedGraph
from topicflow.models.common.guided import GuidedModel
from topicflow.models.common.parameters import Count
from topicflow.models.common.topic_count import choose_topic_count, resample_texts, search_neighbours
from topicflow.models.graph.clustering import Clustering, ClusteringOptions, cluster_texts
from topicflow.models.graph.guides import cluster_around_guides
from topicflow.text.vocabulary import distinctiveness


class _Learned:
    """The attributes that `fit` learns, declared apart so that none becomes a constructor argument."""

    stability_: list[dict]
    topic_stability_: np.ndarray


@dataclass(kw_only=True, eq=False, repr=False)
class GraphModel(_Learned, FittedGraph, GuidedModel):
    """A topic model that clusters texts on their neighbour graph, and trains a classifier to assign any text.

    Each text is joined to its `n_neighbors` nearest. `wording_weight` is the weight of its words (LSA) beside that
    of its embedding, which is 1. `stability_` has a row for each number of topics that was tried, and
    `topic_stability_` says how well each topic comes back in random subsets of the texts. Either is empty where it
    was not measured.
    """

    has_own_keywords = False
    search_space: ClassVar = {"n_neighbors": [5, 10, 20, 40], "wording_weight": ["auto", 0.0, 0.3, 0.6, 1.0]}

    n_neighbors: Count = 10
    wording_weight: Annotated[float, Field(ge=0, le=5)] | Literal["auto"] = "auto"

    def _fit(self, features: Features) -> np.ndarray:
        self.stability_ = []
        self.topic_stability_ = np.zeros(0)
        no_texts = features.take(np.arange(0))
        guides = self._guide_features(self._parsed_guides()) if self.guides else no_texts
        clustering = self._cluster(features, guides)
        self.wording_rank_ = clustering.wording_rank
        self.wording_weight_ = clustering.wording_weight

        # Each guide also counts as a text of its topic, so one that matches nothing yet can still receive texts.
        vectors = np.vstack([self._vectors(features), self._vectors(guides)])
        counts = sparse.vstack([features.counts, guides.counts], "csr")
        labels = np.concatenate([clustering.labels, np.arange(len(guides))])
        classifier = fit_classifier(vectors, counts, labels)
        self.classifier_ = classifier.calibrated(vectors[: len(features)], features.counts, clustering.graph)
        return distinctiveness(counts, labels, labels.max() + 1)

    def _cluster(self, features: Features, guides: Features) -> Clustering:
        """Cluster the texts, around the guides if there are any."""
        wording_weight = None if self.wording_weight == "auto" else self.wording_weight
        options = ClusteringOptions(self.n_neighbors, wording_weight, self.random_state)
        if not self.guides:
            return self._cluster_with_evidence(features, options)
        return cluster_around_guides(
            features,
            guides,
            options,
            n_topics=None if self.n_topics == "auto" else self.n_topics,
            guide_names=self.given_names,
            terms=self.vocabulary_.labels,
            embed=self._embed_phrases,
        )

    def _cluster_with_evidence(self, features: Features, options: ClusteringOptions) -> Clustering:
        """Cluster the texts, and record how stable each cluster is, and each count if one has to be chosen."""
        neighbours = search_neighbours(features, self.n_neighbors).astype(np.int64)
        if self.n_topics == "auto":
            choice, resamples = choose_topic_count(features, neighbours, options.seed)
            self.stability_ = choice.rows()
            count = choice.chosen.count
        else:
            count = int(self.n_topics)
            resamples = resample_texts(features, neighbours, count, options.seed, few=True)

        clustering = cluster_texts(features, count, options, neighbours)
        assert features.embeddings is not None
        labels = separate_outlying(features.embeddings, clustering.labels, keep_count=self.n_topics != "auto")
        partitions = [resample.partition(count) for resample in resamples]
        self.topic_stability_ = cluster_stability(labels, labels.max() + 1, partitions)
        return replace(clustering, labels=labels)
