"""The default model: its levels, scores and guided topics."""

import random

import numpy as np
import pytest
from planted import FIRST_FOUR, SUBJECTS, ToyEncoder, corpus, records, sentence
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_mutual_info_score

import topicflow
from topicflow import ConfigError
from topicflow.models import GraphModel
from topicflow.models.base import TopicModel
from topicflow.support.arrays import unit_rows

TEXTS, LABELS = corpus()


def test_wording_finds_topics_that_the_embeddings_barely_show():
    embeddings = unit_rows(ToyEncoder().encode(TEXTS)) + np.random.default_rng(0).normal(0, 0.5, (len(TEXTS), 48))

    model = GraphModel(n_topics=4).fit(TEXTS, embeddings=embeddings)
    topics = model.predict(TEXTS, embeddings=embeddings)
    assert adjusted_mutual_info_score(LABELS, KMeans(4, random_state=0).fit_predict(embeddings)) < 0.5
    assert adjusted_mutual_info_score(LABELS, topics) > 0.95


@pytest.mark.download
def test_a_large_corpus_is_fitted_on_a_sample_and_assigned_whole():
    result = topicflow.run(TEXTS, topics=4, settings={"model.sample": 50})
    assert adjusted_mutual_info_score(LABELS, result.documents.topic) == 1


@pytest.mark.download
def test_a_mixed_text_scores_lower_and_a_foreign_one_is_not_confident(fitted):
    rng = random.Random(1)
    pure = fitted.assign([f"{sentence('cooking', rng)} {sentence('cooking', rng)}" for _ in range(20)])
    mixed = fitted.assign([f"{sentence('cooking', rng)} {sentence('football', rng)}" for _ in range(20)])
    foreign = fitted.assign(["Quarterly printer maintenance is scheduled for Tuesday."])
    assert pure.score.min() > mixed.score.max()
    assert mixed.score.mean() < 0.8
    assert pure.confident.all()
    assert not foreign.confident[0]


@pytest.mark.download
def test_levels_nest_and_each_accounts_for_every_row():
    result = topicflow.run(corpus(80, SUBJECTS)[0], topics=6)
    themes = result.table("topics", level="theme")
    subtopics = result.table("topics", level="subtopic")
    documents = result.documents
    assert len(themes) < 6 < len(subtopics)
    assert documents.subtopic.map(subtopics.set_index("subtopic").topic).tolist() == documents.topic.tolist()
    assert documents.topic.map(result.topics.set_index("topic").theme).tolist() == documents.theme.tolist()
    for table in themes, subtopics:
        assert table["size"].sum() == len(documents)
        assert table.name.is_unique


GUIDES = {
    "name": {"name": "Football"},
    "description": {"name": "A", "description": "Football matches, players and referees"},
    "words": {"name": "A", "words": ["goalkeeper", "striker", "league"]},
    "examples": {"name": "A", "examples": ["The striker scored a goal from a penalty in the stadium."]},
}


@pytest.mark.parametrize("kind", GUIDES)
@pytest.mark.download
def test_a_guide_takes_its_texts_and_the_rest_is_explored(kind):
    result = topicflow.run(TEXTS, settings={"model.guides": [GUIDES[kind]]})
    assert result.topics.name[0] == GUIDES[kind]["name"]
    assert (result.documents.topic == 0).tolist() == [label == "football" for label in LABELS]
    assert adjusted_mutual_info_score(LABELS, result.documents.topic) == 1


@pytest.mark.download
def test_a_guide_that_matches_nothing_is_kept_and_can_match_later():
    guide = {"name": "Health", "description": "Doctors and patients in hospital", "words": ["vaccine", "surgery"]}
    result = topicflow.run(records(TEXTS), settings={"model.guides": [guide]})
    first = result.topics.iloc[0]
    assert first["name"] == "Health"
    assert first["size"] == 0
    assert len(result.topics) == 5
    assert first["keywords"][:2] == ["vaccine", "surgery"]
    assert result.assign(corpus(3, ["medicine"])[0]).topic.tolist() == [0] * 3


@pytest.mark.parametrize(("count", "expected", "least_accuracy"), [("auto", 4, 0.99), (4, 4, 0.99), (6, 6, 0.6)])
@pytest.mark.download
def test_guides_for_everything_survive_a_reload(tmp_path, count, expected, least_accuracy):
    guides = [{"name": subject} for subject in FIRST_FOUR]
    GraphModel(n_topics=count, guides=guides).fit(TEXTS).save(tmp_path / "model")
    model = TopicModel.load(tmp_path / "model")
    assert model.n_topics_ == expected
    assert model.supplied_names == FIRST_FOUR
    planted_topics = [FIRST_FOUR.index(label) for label in LABELS]
    assert np.mean(model.predict(TEXTS) == planted_topics) > least_accuracy


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model.guides": [{"name": "A", "word": ["x"]}]}, r"guides\.0\.word"),
        ({"model.guides": [{"name": "A"}, {"name": "a"}]}, "same name"),
        ({"model.guides": [{"name": "A"}, {"name": "B"}], "model.topics": 1}, "2 topics are guided"),
        ({"model.guides": [{"name": "A"}], "model.name": "lda"}, "cannot be guided"),
    ],
)
@pytest.mark.download
def test_bad_guides_are_explained(settings, message):
    with pytest.raises(ConfigError, match=message):
        topicflow.run(TEXTS, settings=settings)
