"""The features that models share."""

import numpy as np
from planted import corpus
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

from topicflow.models.common.features import inverse_document_frequency, tfidf


def test_tfidf_is_scikit_learns():
    counts = sparse.csr_matrix(CountVectorizer(stop_words="english").fit_transform(corpus()[0]), dtype=np.float32)
    expected = TfidfTransformer(sublinear_tf=True).fit_transform(counts).toarray()
    np.testing.assert_allclose(tfidf(counts, inverse_document_frequency(counts)).toarray(), expected, atol=1e-6)
