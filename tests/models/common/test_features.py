"""TF-IDF, and the novelty test on planted clusters and subjects."""

import numpy as np
import pytest
from planted import ToyEncoder, corpus
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

from topicflow.models import GraphModel, NMFModel
from topicflow.models.common.features import Features, fit_novelty_test, inverse_document_frequency, tfidf
from topicflow.support.arrays import unit_rows

DIMENSION = 64
N_KNOWN = 20
# The last centre is never fitted.
CENTRES = np.random.default_rng(0).normal(size=(N_KNOWN + 1, DIMENSION))


def test_tfidf_is_scikit_learns():
    counts = sparse.csr_matrix(CountVectorizer(stop_words="english").fit_transform(corpus()[0]), dtype=np.float32)
    expected = TfidfTransformer(sublinear_tf=True).fit_transform(counts).toarray()
    np.testing.assert_allclose(tfidf(counts, inverse_document_frequency(counts)).toarray(), expected, atol=1e-6)


def features_of(embeddings):
    embeddings = unit_rows(embeddings).astype(np.float32)
    no_counts = sparse.csr_matrix((len(embeddings), 1))
    no_wording = np.zeros((len(embeddings), 1), np.float32)
    return Features(no_counts, embeddings, embeddings, no_wording)


def draw(groups, seed, offset=0):
    noise = np.random.default_rng(seed).normal(scale=0.7, size=(len(groups), DIMENSION))
    return features_of(CENTRES[groups] + noise + offset)


def known_groups(size):
    return np.repeat(np.arange(N_KNOWN), size)


# With 5 texts in a group, each pulls its centroid far towards itself. A large offset puts every cosine above 0.8,
# as some encoders do.
@pytest.mark.parametrize("group_size", [5, 50])
@pytest.mark.parametrize("offset", [0, 4])
def test_few_new_texts_of_known_topics_are_novel_and_all_of_a_new_topic_are(group_size, offset):
    groups = known_groups(group_size)
    familiarity = fit_novelty_test(draw(groups, seed=1, offset=offset), groups, N_KNOWN)

    of_known_topics = draw(known_groups(100), seed=2, offset=offset)
    false_alarm_rate = np.mean(~familiarity.is_familiar(of_known_topics))
    assert 0.005 < false_alarm_rate < 0.08

    of_a_new_topic = draw(np.full(200, N_KNOWN), seed=3, offset=offset)
    assert not familiarity.is_familiar(of_a_new_topic).any()


@pytest.mark.parametrize("copies", [1, 3])
def test_a_group_of_one_distinct_text_knows_that_text_alone(copies):
    groups = known_groups(copies)
    fitted = features_of(CENTRES[groups])
    familiarity = fit_novelty_test(fitted, groups, N_KNOWN)
    assert familiarity.is_familiar(fitted).all()
    assert not familiarity.is_familiar(draw(groups, seed=1)).any()


def test_a_zero_vector_is_novel_however_low_the_threshold():
    opposed = features_of(np.array([[1.0, 0.1], [-1.0, 0.1]]))
    familiarity = fit_novelty_test(opposed, np.zeros(2, int), 1)
    assert familiarity.floor < 0
    assert familiarity.is_familiar(features_of(np.array([[0.0, 0.0], [0.0, 1.0]]))).tolist() == [False, True]


@pytest.mark.parametrize("model_type", [GraphModel, NMFModel])
def test_a_fitted_model_knows_its_subjects_and_no_others(model_type):
    model = model_type(n_topics=4, encoder=ToyEncoder(), languages=["en"]).fit(corpus()[0])
    same_subjects, _ = corpus(25, seed=1)
    other_subjects, _ = corpus(25, ["medicine", "music"])
    assert model.familiarity_.is_familiar(model.features(same_subjects)).mean() > 0.85
    assert not model.familiarity_.is_familiar(model.features(other_subjects)).any()
