"""The default model: clusters on a neighbour graph of meaning and wording, turned into one rule for any text."""

from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field
from scipy import sparse

from topicflow.models.base import Count
from topicflow.models.common.classifier import Classifier, fit_classifier, revised
from topicflow.models.common.features import Features
from topicflow.models.common.guided import GuidedModel
from topicflow.models.common.guides import Guide, claim, completed
from topicflow.models.graph.clustering import Clustering, cluster
from topicflow.notices import notify
from topicflow.text.term_weights import distinctiveness


class _Learned:
    classifier_: Classifier
    wording_rank_: int
    wording_weight_: float


@dataclass(kw_only=True, eq=False, repr=False)
class GraphModel(_Learned, GuidedModel):
    name = "graph"
    has_own_keywords = False
    search_space: ClassVar = {"n_neighbors": [5, 10, 20, 40], "wording_weight": ["auto", 0.0, 0.3, 0.6, 1.0]}

    n_neighbors: Count = 10
    wording_weight: Annotated[float, Field(ge=0, le=5)] | Literal["auto"] = "auto"

    def _fit(self, features: Features) -> np.ndarray:
        if self.guides:
            seeds = self._features_of([Guide.model_validate(guide) for guide in self.guides])
            found = self._around_guides(features, seeds)
        else:
            seeds = features.take(np.arange(0))
            found = self._cluster(features, self._topic_count(features))
        self.wording_rank_, self.wording_weight_ = found.rank, found.weight
        # Each guide is a text of its own topic too, so one that matches nothing yet can still receive texts.
        vectors = np.vstack([self._vectors(features), self._vectors(seeds)])
        counts = sparse.vstack([features.counts, seeds.counts], "csr")
        labels = np.concatenate([found.labels, np.arange(len(seeds))])
        rule = fit_classifier(vectors, counts, labels)
        self.classifier_ = rule.calibrated(vectors[: len(features)], features.counts, found.graph)
        return distinctiveness(counts, labels, labels.max() + 1)

    def _shares(self, features: Features) -> np.ndarray:
        return self.classifier_.shares(self._vectors(features), features.counts)

    def _vectors(self, features: Features) -> np.ndarray:
        return features.joined(self.wording_rank_, self.wording_weight_)

    def _cluster(self, features: Features, count: int) -> Clustering:
        weight = None if self.wording_weight == "auto" else self.wording_weight
        return cluster(features, count, self.n_neighbors, weight, self.random_state)

    def _around_guides(self, features: Features, seeds: Features) -> Clustering:
        """The guides take their texts, and the rest are clustered as a corpus of their own."""
        n_guides, seed = len(seeds), self.random_state
        words, embed = self.vocabulary_.labels, self._embed_beside_texts
        claimed = claim(features, seeds, words, embed, seed, take_all=self.n_topics == n_guides)
        # Somewhat finer than the topics, so that a guide to one half of a topic does not take the other half.
        whole = self._cluster(features, self._natural_count(features) * 3 // 2)
        labels = completed(claimed, whole.labels)
        wanted = 0 if self.n_topics == "auto" else self.n_topics - n_guides
        if (labels < 0).sum() < 2 * wanted:
            # The guides cover the corpus, so the extra topics come from the texts that fit them least.
            labels[np.argsort((features.vectors @ seeds.vectors.T).max(axis=1))[: 5 * wanted]] = -1
        rest = np.flatnonzero(labels < 0)
        labels[rest] = n_guides
        if len(rest) > 1:
            others = features.take(rest)
            labels[rest] += self._cluster(others, wanted or self._natural_count(others)).labels
        used, compact = np.unique(labels, return_inverse=True)
        for guide in np.setdiff1d(np.arange(n_guides), used):
            notify(
                f"No text matches the guided topic {self.given_names[guide]!r}; it is kept, empty. "
                "If some should, give it a description, seed words or examples."
            )
        compact = revised(features.joined(whole.rank, whole.weight), features.counts, whole.graph, compact)
        return replace(whole, labels=used[compact])
