"""The word context of `senmfk`, and its choice of the count."""

import numpy as np
import pytest
from planted import SUBJECTS, corpus

import topicflow
from topicflow.models import SeNMFkModel
from topicflow.models.senmfk import context_counts, shifted_ppmi
from topicflow.text.vocabulary import build_vocabulary


@pytest.mark.parametrize("count", [2, 3, 5, 6])
def test_senmfk_finds_the_planted_count(count):
    texts, _ = corpus(40, list(SUBJECTS)[:count], seed=count)
    assert SeNMFkModel().fit(texts).n_topics_ == count


@pytest.mark.slow
def test_senmfk_finds_a_count_that_lies_between_its_steps():
    rng = np.random.default_rng(0)
    words = np.array(["".join(letters) for letters in rng.choice(list("bcdfgklmnpaeiou"), (19 * 15, 7))])
    texts = [" ".join([*rng.choice(block, 12), rng.choice(words)]) for block in np.split(words, 19) * 20]
    assert SeNMFkModel(languages=["en"]).fit(texts).n_topics_ == 19


@pytest.mark.slow
def test_senmfk_plots_its_choice_and_keeps_to_its_limit(caplog):
    project = topicflow.run(corpus()[0], model="senmfk", segment=False)
    figure = project.plot("stability")
    assert figure.layout.shapes[0].x0 == 4 == len(project.topics)
    assert figure.data[0].y[figure.data[0].x.index(4)] > 0.9
    assert 'id="stability"' in (project.path / "report.html").read_text("utf-8")
    limited = SeNMFkModel(max_topics=4).fit(corpus()[0])
    assert max(row["topics"] for row in limited.stability_) == 4
    assert "max_topics allows more" in caplog.text


def test_word_context_is_symmetric_stays_in_its_document_and_thins_with_the_shift():
    words = [text.replace(".", "").replace(",", "").split() for text in corpus()[0]]
    vocabulary = build_vocabulary(words, {"the", "and", "with", "for", "our", "beside", "then", "some"}, phrases=False)
    counts = context_counts(words, vocabulary, np.arange(len(vocabulary.terms)))
    oven, flour, comet = (vocabulary.index[word] for word in ("oven", "flour", "comet"))
    assert counts[oven, flour] == sum(text.count("oven") * text.count("flour") for text in words) > 0
    assert counts[oven, comet] == 0
    low = shifted_ppmi(counts, 1).toarray()
    high = shifted_ppmi(counts, 4).toarray()
    np.testing.assert_allclose(low, low.T, atol=1e-5)
    np.testing.assert_allclose(high, np.maximum(low - np.log(4), 0), atol=1e-5)
