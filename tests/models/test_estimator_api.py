"""What scikit-learn's users expect of an estimator, beyond fitting and predicting."""

import copy
import pickle

import numpy as np
import pytest
from planted import ToyEncoder, corpus, records
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from tiny_models import save_encoder

import topicflow
from topicflow.models import GraphModel, NMFModel, S3Model
from topicflow.models.base import TopicModel

TEXTS = corpus(10)[0]


@pytest.mark.parametrize("model_type", [GraphModel, NMFModel, S3Model])
@pytest.mark.parametrize("random_state", [None, np.random.RandomState(3)])
def test_a_drawn_seed_repeats_the_fit_and_is_saved(model_type, random_state, tmp_path):
    model = model_type(n_topics=4, encoder=ToyEncoder(), random_state=random_state).fit(TEXTS)
    assert model.get_params()["random_state"] is random_state
    again = model_type(n_topics=4, encoder=ToyEncoder(), random_state=model.seed_).fit(TEXTS)
    np.testing.assert_array_equal(again.components_, model.components_)
    model.save(tmp_path / "model")
    assert TopicModel.load(tmp_path / "model").random_state == model.seed_


def test_columns_have_names():
    with pytest.raises(NotFittedError):
        NMFModel().get_feature_names_out()
    pipeline = make_pipeline(NMFModel(n_topics=2)).set_output(transform="pandas")
    assert pipeline.fit_transform(TEXTS).columns.tolist() == ["nmfmodel0", "nmfmodel1"]
    assert pipeline.get_feature_names_out().tolist() == ["nmfmodel0", "nmfmodel1"]


def test_a_model_with_a_loaded_encoder_can_be_copied_and_follows_it_when_it_moves(tmp_path):
    save_encoder(tmp_path / "encoder")
    model = GraphModel(n_topics=4, encoder=tmp_path / "encoder").fit(TEXTS)
    shares = model.transform(TEXTS)
    for twin in copy.deepcopy(model), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(twin.transform(TEXTS), shares)
    model.save(tmp_path / "model")
    moved = (tmp_path / "encoder").rename(tmp_path / "moved")
    np.testing.assert_array_equal(TopicModel.load(tmp_path / "model", encoder=moved).transform(TEXTS), shares)


@pytest.mark.slow
def test_the_model_of_a_project_predicts_after_it_is_saved_and_loaded(tmp_path):
    save_encoder(tmp_path / "encoder")
    project = topicflow.run(records(TEXTS), encoder=tmp_path / "encoder", settings={"embed.prefix": "oven: "})
    project.model.save(tmp_path / "model")
    np.testing.assert_array_equal(TopicModel.load(tmp_path / "model").transform(TEXTS), project.model.transform(TEXTS))


def test_queries_get_the_lemmas_of_the_projects_spacy_pipeline(tmp_path):
    import spacy

    pipeline = spacy.blank("en")
    ruler = pipeline.add_pipe("attribute_ruler")
    ruler.add([[{"LOWER": "ovens"}]], {"LEMMA": "oven"})
    pipeline.to_disk(tmp_path / "lemmas")
    settings = {"text.spacy_model": str(tmp_path / "lemmas")}
    project = topicflow.run(records(TEXTS), model="nmf", topics=4, segment=False, settings=settings)
    assert project.search("ovens").equals(project.search("oven"))


def test_a_package_that_is_no_spacy_pipeline_is_refused():
    with pytest.raises(topicflow.ConfigError, match="no spaCy pipeline"):
        NMFModel(spacy_model="pytest").fit(TEXTS)
