"""The choice of the number of topics, on corpora whose number is planted."""

import numpy as np
import pytest
from planted import SUBJECTS, ToyEncoder, corpus
from scipy import sparse

from topicflow.models import GraphModel, NMFModel
from topicflow.models.common.features import Features
from topicflow.models.common.topic_count import estimate_topic_count
from topicflow.support.arrays import unit_rows


def clustered_vectors(sizes):
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(len(sizes), 60))
    noise = rng.normal(size=(sum(sizes), 60))
    return unit_rows(np.repeat(centres, sizes, axis=0) + noise).astype(np.float32)


def features_of(meaning, wording):
    no_counts = sparse.csr_matrix((len(wording), 1))
    return Features(no_counts, meaning, meaning, wording)


@pytest.mark.parametrize("sizes", [[60] * 2, [40] * 5, [200, 100, 30, 20], [25] * 30])
def test_clusters_of_meaning_are_counted_even_where_wording_is_noise(sizes):
    wording = np.random.default_rng(1).normal(size=(sum(sizes), 50)).astype(np.float32)
    assert estimate_topic_count(features_of(clustered_vectors(sizes), wording), seed=0) == len(sizes)


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_clusters_of_wording_are_counted_where_there_are_no_embeddings(seed):
    assert estimate_topic_count(features_of(None, clustered_vectors([40] * 7)), seed) == 7


@pytest.mark.parametrize("model_type", [GraphModel, NMFModel])
@pytest.mark.parametrize("count", [2, 3, 6])
def test_a_model_makes_one_topic_for_each_planted_subject(model_type, count):
    texts, _ = corpus(40, list(SUBJECTS)[:count], seed=count)
    assert model_type(encoder=ToyEncoder(), languages=["en"]).fit(texts).n_topics_ == count


def test_a_small_subject_beside_large_ones_gets_a_topic():
    large, _ = corpus(100, ["cooking", "football"])
    small, _ = corpus(20, ["music"])
    assert GraphModel(encoder=ToyEncoder(), languages=["en"]).fit(large + small).n_topics_ == 3
