"""The number of topics and the evidence for it, on corpora whose number is planted."""

from math import log

import numpy as np
import pytest
from planted import SUBJECTS, ToyEncoder, corpus, long_document, records
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from topicflow.models import GraphModel, NMFModel
from topicflow.models.common.features import Features
from topicflow.models.common.topic_count import RULE, Level, _alternative, estimate_topic_count, mean_agreement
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


def levels(stability_by_count):
    return [Level(count, stability, log(count), 600 / count) for count, stability in stability_by_count.items()]


def test_the_middle_of_a_flat_stretch_is_chosen():
    assert RULE.choose(levels({2: 0.3, 8: 0.81, 9: 0.79, 11: 0.78, 30: 0.4})).count == 9


def test_a_clear_cut_count_is_chosen_over_those_that_tie_with_it():
    assert RULE.choose(levels({5: 0.9, 6: 1.0, 7: 0.985, 8: 0.98, 9: 0.9})).count == 6


def fit(texts, **params):
    return GraphModel(encoder=ToyEncoder(), languages=["en"], **params).fit(texts)


@pytest.mark.parametrize("count", [2, 3, 6])
def test_the_planted_count_is_found_with_any_seed(count):
    texts, _ = corpus(25, list(SUBJECTS)[:count])
    models = [fit(texts, random_state=seed) for seed in range(3)]
    assert [model.n_topics_ for model in models] == [count] * 3
    assert [row["topics"] for row in models[0].stability_ if row["chosen"]] == [count]
    assert models[0].topic_stability_.min() > 0.95


def test_a_topic_that_is_half_of_a_subject_is_unstable():
    model = fit(corpus(40, ["music", "banking"])[0], n_topics=3)
    halves_and_whole = np.sort(model.topic_stability_)
    assert halves_and_whole[1] < 0.95 < halves_and_whole[2]


def test_small_subjects_beside_a_large_one_get_their_own_topics():
    large = corpus(150, ["cooking"])
    small = corpus(6, ["football", "astronomy", "banking"])
    texts = large[0] + small[0]
    assert adjusted_rand_score(large[1] + small[1], fit(texts, n_topics=4).predict(texts)) == 1
    assert adjusted_rand_score(small[1], fit(texts).predict(small[0])) == 1


def test_a_second_good_level_is_named():
    stabilities = {2: 0.5, 4: 0.93, 6: 0.6, 9: 0.6, 16: 0.87, 18: 0.87, 30: 0.5}
    tried = [Level(count, stability, np.log(count), 1000 / count) for count, stability in stabilities.items()]
    chosen = RULE.choose(tried)
    assert (chosen.count, _alternative(tried, chosen).count) == (16, 4)


def test_agreement_is_the_adjusted_rand_index():
    first, second = np.random.default_rng(0).integers(0, 4, (2, 200))
    second[:120] = first[:120]
    expected = (2 * adjusted_rand_score(first, second) + 1) / 3
    assert mean_agreement([first, second, first, second]) == pytest.approx(expected)


def test_a_text_with_no_words_has_even_shares():
    assert fit(corpus()[0]).transform(["", "?"]).tolist() == [[0.25] * 4] * 2


def test_a_project_shows_its_evidence(fitted):
    tried = fitted.table("stability")
    assert tried.topics[tried.chosen].tolist() == [4]
    assert tried.topics[tried.cost.idxmin()] == 4
    assert fitted.topics.stability.min() > 0.9
    assert list(fitted.plot("stability").data[0].x) == tried.topics.tolist()


def test_a_long_mixed_text_among_short_ones_is_not_sure_of_one_subject(fitted):
    names = dict(zip(corpus()[1], fitted.documents.topic, strict=True))
    even = long_document(["cooking"], 22)[0] + long_document(["banking"], 18)[0]
    uneven = "".join(long_document([name], n)[0] for name, n in [("football", 10), ("astronomy", 26), ("banking", 14)])
    assigned = fitted.assign(records([even, uneven]))
    assert assigned.score[0] == pytest.approx(0.5, abs=0.1)
    assert not assigned.confident[0]
    assert assigned.topic[1] == names["astronomy"]
