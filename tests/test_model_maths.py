import numpy as np
from gensim.matutils import Sparse2Corpus
from gensim.models import LdaModel
from planted import ToyEncoder, corpus
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.metrics import adjusted_rand_score

from topicflow.arrays import unit_rows
from topicflow.models import S3Model
from topicflow.models.lda import infer_shares
from topicflow.models.neighbours import nearest
from topicflow.models.partition import exact_partition, ward_merge
from topicflow.models.s3 import word_importance
from topicflow.models.space import inverse_document_frequency, tfidf
from topicflow.models.top2vec import reduce_topics

RNG = np.random.default_rng(0)
COUNTS = sparse.csr_matrix(CountVectorizer(stop_words="english").fit_transform(corpus()[0]), dtype=np.float32)


def test_tfidf_is_scikit_learns():
    expected = TfidfTransformer(sublinear_tf=True).fit_transform(COUNTS).toarray()
    np.testing.assert_allclose(tfidf(COUNTS, inverse_document_frequency(COUNTS)).toarray(), expected, atol=1e-6)


def test_lda_inference_is_gensims():
    documents = Sparse2Corpus(COUNTS, documents_columns=False)
    lda = LdaModel(documents, num_topics=4, passes=20, random_state=0)
    gamma, _ = lda.inference(list(documents))
    shares = infer_shares(COUNTS, lda.expElogbeta.T, 0.25)
    assert np.median(np.abs(shares - gamma / gamma.sum(axis=1, keepdims=True)).max(axis=1)) < 1e-3


def test_s3_unmixes_independent_sources():
    texts = corpus(250)[0]
    sources = RNG.laplace(size=(len(texts), 3))
    embeddings = sources @ RNG.normal(size=(3, 48)) + 30
    found = S3Model(n_topics=3, encoder=ToyEncoder()).fit_transform(texts, embeddings=embeddings)
    assert np.abs(np.corrcoef(sources.T, found.T)[:3, 3:]).max(axis=1).min() > 0.95


def test_s3_importances_keep_their_sign():
    positions = RNG.normal(size=(20, 5))
    np.testing.assert_allclose((word_importance(positions, "angular") ** 2).sum(axis=1), 1)
    np.testing.assert_array_equal(np.sign(word_importance(positions, "combined")), np.sign(positions))


def test_reduction_merges_the_smallest_topic_into_its_nearest():
    topics = unit_rows(np.array([[1.0, 0, 0], [1, 0.5, 0], [0, 0, 1]]))
    documents = np.repeat(topics, [10, 2, 5], axis=0)
    assert (documents @ reduce_topics(topics, documents, 2).T).argmax(axis=1).tolist() == [0] * 12 + [1] * 5


def test_ward_merge_is_scipys():
    points = RNG.normal(size=(40, 3))
    expected = fcluster(linkage(points, "ward"), 5, "maxclust")
    assert adjusted_rand_score(expected, ward_merge(points, np.ones(40), 5)) == 1


def test_no_group_is_empty_even_when_vectors_repeat():
    assert set(exact_partition(np.repeat(np.eye(2), 10, axis=0), 5, 0)) == set(range(5))


def test_neighbours_are_exact_and_leave_out_the_row_itself():
    vectors = unit_rows(RNG.normal(size=(50, 8))).astype(np.float32)
    np.testing.assert_array_equal(nearest(vectors, 4)[0], np.argsort(-vectors @ vectors.T, axis=1)[:, 1:5])
