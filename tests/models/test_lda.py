"""LDA inference."""

import numpy as np
import pytest
from gensim.matutils import Sparse2Corpus
from gensim.models import LdaModel
from planted import corpus
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from topicflow.models.lda import infer_shares


@pytest.mark.slow
def test_lda_inference_is_gensims():
    counts = sparse.csr_matrix(CountVectorizer(stop_words="english").fit_transform(corpus()[0]), dtype=np.float32)
    documents = Sparse2Corpus(counts, documents_columns=False)
    lda = LdaModel(documents, num_topics=4, passes=20, random_state=0)
    gamma, _ = lda.inference(list(documents))
    shares = infer_shares(counts, lda.expElogbeta.T, 0.25)
    expected = gamma / gamma.sum(axis=1, keepdims=True)
    largest_errors = np.abs(shares - expected).max(axis=1)
    assert np.median(largest_errors) < 1e-3
