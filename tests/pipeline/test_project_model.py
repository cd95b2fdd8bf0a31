"""`project.model` numbers the topics as the project does."""

import copy
import gc
import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
from planted import corpus, records
from sklearn.base import clone

import topicflow
from topicflow.models import NMFModel

TEXTS = corpus(per_subject=15)[0]
# The quoted part is of another subject, and outweighs the message unless it is cleaned away.
MAIL = f"{TEXTS[0]}\n\nOn Mon, 2 Mar 2026, Ann <ann@example.com> wrote:\n" + f"> {TEXTS[-1]}\n" * 5
ASKED = [*TEXTS, MAIL]


@pytest.fixture(scope="module")
def edited():
    project = topicflow.run(records(TEXTS), model="nmf", topics=4, segment=False)
    project.edit(merge=[[2, 0]], split={1: 2}, move={project.documents.id[0]: 3})
    return project


def assert_agrees(model, project):
    assigned = project.assign(ASKED)
    assert model.predict(ASKED).tolist() == assigned.topic.tolist()
    shares = model.transform(ASKED)
    np.testing.assert_allclose(shares[np.arange(len(ASKED)), assigned.topic.tolist()], assigned.score, atol=1e-3)
    assert np.flatnonzero(model.components_.any(axis=1)).tolist() == project.topics.topic.tolist()
    assert shares.shape[1] == len(model.components_) == len(model.top_terms()) == model.n_topics_


def test_topics_go_by_their_ids_after_edits(edited):
    assert_agrees(edited.model, edited)
    terms = edited.model.top_terms(3)
    assert terms[0] == []
    for topic, texts in edited.table("documents", with_text=True).groupby("topic").text:
        assert all(term in " ".join(texts).lower() for term in terms[topic] if " " not in term)


def test_topics_go_by_their_ids_after_a_retirement_and_a_refit(edited, tmp_path):
    project = topicflow.load(shutil.copytree(edited.path, tmp_path / "project"))
    assert_agrees(project.model, project)
    project.edit(retire=[1])
    assert_agrees(project.model, project)
    project.refresh(records(TEXTS), refit=True, settings={"model.topics": 6})
    assert_agrees(project.model, project)


def test_a_text_with_no_words_has_no_topic(edited):
    assert edited.model.predict(["?!", TEXTS[0]]).tolist() == [-1, 3]
    assert not edited.model.transform(["?!"]).any()


def test_copies_keep_the_numbering_and_outlive_the_project(edited, tmp_path):
    project = topicflow.load(shutil.copytree(edited.path, tmp_path / "project"))
    project.model.save(tmp_path / "model")
    twins = [project.model, copy.deepcopy(project.model), pickle.loads(pickle.dumps(project.model))]
    shutil.rmtree(project.path)
    del project
    gc.collect()
    for twin in [*twins, NMFModel.load(tmp_path / "model")]:
        assert_agrees(twin, edited)


def test_it_works_with_scikit_learn(edited):
    model = copy.deepcopy(edited.model).set_output(transform="pandas")
    assert model.transform(pd.Series(TEXTS[:2], index=[7, 3])).index.tolist() == [7, 3]
    assert len(model.get_feature_names_out()) == model.n_topics_
    assert "nmf" in model._repr_html_()
    assert clone(edited.model).fit(TEXTS).n_topics_ == 4
    with pytest.raises(topicflow.ConfigError, match="clone"):
        model.fit(TEXTS)


def test_long_texts_and_ready_made_embeddings_get_the_projects_ids(project):
    project.edit(merge=[[1, 0]])
    texts = [*TEXTS[::10], " ".join(corpus()[0])]
    expected = project.assign(texts).topic.tolist()
    assert project.model.predict(texts).tolist() == expected
    assert project.model.predict(texts[:-1], embeddings=project.model.encode(texts[:-1])).tolist() == expected[:-1]
