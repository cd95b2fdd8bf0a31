"""top2vec-style topics (Angelov 2020): dense regions of the embedding space, described by their nearest words."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.cluster import DBSCAN, HDBSCAN

from topicflow.arrays import centroids, unit_rows
from topicflow.errors import ConfigError
from topicflow.models.common.features import Features
from topicflow.models.common.topic_vectors import TopicVectorModel
from topicflow.models.common.word_vectors import common_terms
from topicflow.notices import notify


@dataclass(kw_only=True, eq=False, repr=False)
class Top2VecModel(TopicVectorModel):
    """Finds its own number of topics; a given number is reached by merging the smallest into their nearest."""

    name = "top2vec"

    def _fit(self, features: Features) -> np.ndarray:
        embeddings = features.embeddings
        assert embeddings is not None and features.meaning is not None
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            layout = self._umap(len(features)).fit_transform(embeddings)
        labels = self._dense_groups(layout, features.meaning)
        topic_vectors = centroids(embeddings, labels, labels.max() + 1)
        if self.n_topics != "auto":
            topic_vectors = reduce_topics(topic_vectors, embeddings, self.n_topics)
        self._keep_topic_vectors(topic_vectors, embeddings)
        terms = common_terms(features.counts)
        words = self._embed_beside_texts([self.vocabulary_.labels[term] for term in terms])
        components = np.zeros((len(topic_vectors), features.counts.shape[1]))
        components[:, terms] = topic_vectors @ words.T
        return components

    def _dense_groups(self, layout: np.ndarray, meaning: np.ndarray) -> np.ndarray:
        wanted = 1 if self.n_topics == "auto" else self.n_topics
        size = self._cluster_size(len(layout))
        labels = _without_duplicates(HDBSCAN(min_cluster_size=size, copy=True).fit_predict(layout), meaning)
        while labels.max() + 1 < wanted:
            if size == 2:
                raise ConfigError(
                    f"top2vec finds at most {labels.max() + 1} topics here, not {wanted}. "
                    "Ask for fewer, or use --model graph."
                )
            size = max(2, size // 2)
            notify(f"top2vec found only {labels.max() + 1} topics; looking for smaller ones, of {size} texts or more.")
            finer = HDBSCAN(min_cluster_size=size, cluster_selection_method="leaf", copy=True)
            labels = finer.fit_predict(layout)
        return labels


def _without_duplicates(labels: np.ndarray, meaning: np.ndarray) -> np.ndarray:
    """Join clusters that point the same way. Centred vectors make the threshold hold for any encoder."""
    if labels.max() < 0:
        return np.zeros_like(labels)
    joined = DBSCAN(eps=0.1, min_samples=1, metric="cosine").fit_predict(centroids(meaning, labels, labels.max() + 1))
    return np.where(labels < 0, -1, joined[labels])


def reduce_topics(topic_vectors: np.ndarray, embeddings: np.ndarray, count: int) -> np.ndarray:
    """Merge the smallest topic into its nearest until `count` remain, assigning the texts again each time."""
    vectors = topic_vectors.copy()
    similarity = embeddings @ vectors.T
    while len(vectors) > count:
        sizes = np.bincount(similarity.argmax(axis=1), minlength=len(vectors))
        smallest = int(sizes.argmin())
        closeness = vectors @ vectors[smallest]
        closeness[smallest] = -np.inf
        into = int(closeness.argmax())
        vectors[into] = unit_rows(sizes[smallest] * vectors[smallest] + max(1, sizes[into]) * vectors[into])
        similarity[:, into] = embeddings @ vectors[into]
        vectors, similarity = np.delete(vectors, smallest, axis=0), np.delete(similarity, smallest, axis=1)
    final = centroids(embeddings, similarity.argmax(axis=1), count)
    return np.where(final.any(axis=1, keepdims=True), final, vectors)
