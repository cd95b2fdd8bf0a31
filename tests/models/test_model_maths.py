import numpy as np
import pytest
import torch
from gensim.matutils import Sparse2Corpus
from gensim.models import LdaModel
from planted import SUBJECTS, ToyEncoder, corpus
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.metrics import adjusted_rand_score

import topicflow
from topicflow.arrays import unit_rows
from topicflow.clustering.neighbours import nearest
from topicflow.clustering.partition import exact_partition, ward_merge
from topicflow.models import S3Model, SeNMFkModel
from topicflow.models.common.features import inverse_document_frequency, tfidf
from topicflow.models.lda import infer_shares
from topicflow.models.s3 import word_importance
from topicflow.models.senmfk.word_context import context_counts, shifted_ppmi
from topicflow.models.sstm import training as sstm_training
from topicflow.models.top2vec import reduce_topics
from topicflow.text.vocabulary import build_vocabulary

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


@pytest.mark.parametrize("count", [2, 3, 5, 6])
def test_senmfk_finds_the_planted_count(count):
    assert SeNMFkModel().fit(corpus(40, list(SUBJECTS)[:count], seed=count)[0]).n_topics_ == count


def test_senmfk_finds_a_count_that_lies_between_its_steps():
    rng = np.random.default_rng(0)
    words = np.array(["".join(letters) for letters in rng.choice(list("bcdfgklmnpaeiou"), (19 * 15, 7))])
    texts = [" ".join([*rng.choice(block, 12), rng.choice(words)]) for block in np.split(words, 19) * 20]
    assert SeNMFkModel(languages=["en"]).fit(texts).n_topics_ == 19


def test_senmfk_plots_its_choice_and_keeps_to_its_limit(caplog):
    project = topicflow.run(corpus()[0], model="senmfk", segment=False)
    figure = project.plot("stability")
    assert figure.layout.shapes[0].x0 == 4 == len(project.topics)
    assert figure.data[0].y[figure.data[0].x.index(4)] > 0.9
    assert 'data-figure="stability"' in (project.path / "report.html").read_text("utf-8")
    assert max(row["topics"] for row in SeNMFkModel(max_topics=4).fit(corpus()[0]).stability_) == 4
    assert "max_topics allows more" in caplog.text


def test_word_context_is_symmetric_stays_in_its_document_and_thins_with_the_shift():
    words = [text.replace(".", "").replace(",", "").split() for text in corpus()[0]]
    vocabulary = build_vocabulary(words, {"the", "and", "with", "for", "our", "beside", "then", "some"}, phrases=False)
    counts = context_counts(words, vocabulary, np.arange(len(vocabulary.terms)))
    oven, flour, comet = (vocabulary.index[word] for word in ("oven", "flour", "comet"))
    assert counts[oven, flour] == sum(own.count("oven") * own.count("flour") for own in words) > 0
    assert counts[oven, comet] == 0
    low, high = (shifted_ppmi(counts, shift).toarray() for shift in (1, 4))
    np.testing.assert_allclose(low, low.T, atol=1e-5)
    np.testing.assert_allclose(high, np.maximum(low - np.log(4), 0), atol=1e-5)


def test_sstm_losses_are_least_for_sparse_varied_and_agreeing_mixtures():
    sharp, constant = torch.eye(4).repeat(50, 1), torch.full((200, 4), 0.25)
    draws = torch.tensor(np.random.default_rng(0).dirichlet([0.01] * 4, 200), dtype=torch.float32)
    assert sstm_training.invariance_loss(sharp, sharp) == 0 < sstm_training.invariance_loss(sharp, constant)
    assert [float(sstm_training.variance_loss(shares)) for shares in (sharp, constant)] == pytest.approx(
        [0, 1], abs=1e-3
    )
    assert sstm_training.prior_loss(sharp, draws) < sstm_training.prior_loss(constant, draws)
    redundant = torch.eye(2).repeat(100, 2) / 2
    assert sstm_training.covariance_loss(redundant) > 0 == sstm_training.covariance_loss(constant)
