"""The axes and word scores of `s3`."""

import numpy as np
from planted import ToyEncoder, corpus

from topicflow.models import S3Model
from topicflow.models.s3 import word_importance


def test_s3_unmixes_independent_sources():
    rng = np.random.default_rng(0)
    texts = corpus(250)[0]
    sources = rng.laplace(size=(len(texts), 3))
    embeddings = sources @ rng.normal(size=(3, 48)) + 30
    positions = S3Model(n_topics=3, encoder=ToyEncoder()).fit_transform(texts, embeddings=embeddings)
    correlations = np.corrcoef(sources.T, positions.T)[:3, 3:]
    assert np.abs(correlations).max(axis=1).min() > 0.95


def test_s3_importances_keep_their_sign():
    rng = np.random.default_rng(0)
    positions = rng.normal(size=(20, 5))
    np.testing.assert_allclose((word_importance(positions, "angular") ** 2).sum(axis=1), 1)
    np.testing.assert_array_equal(np.sign(word_importance(positions, "combined")), np.sign(positions))
