"""Models saved by release 71ef0cb load, and answer as they did. `make_saved_models.py` wrote the fixture."""

import json
import shutil
from itertools import compress
from pathlib import Path

import numpy as np
import pytest
from planted import ToyEncoder

from topicflow.models.base import TopicModel
from topicflow.text.analyzer import has_words

ARCHIVE = Path(__file__).parents[2] / "fixtures" / "models-format-1.zip"
SAVED = ["graph", "graph-guided", "lda", "nmf", "senmfk", "s3", "top2vec", "bertopic", "sstm", "topicgpt"]


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released-models")
    shutil.unpack_archive(ARCHIVE, folder)
    return folder


def stored_names(folder):
    description = json.loads((folder / "model.json").read_bytes())
    return {*description["params"], *description["learned"]}


@pytest.mark.parametrize("label", SAVED)
def test_a_released_model_gives_the_answers_that_it_gave(released, label):
    expected = json.loads((released / f"{label}.json").read_bytes())
    model = TopicModel.load(released / label, encoder=ToyEncoder())
    # Release 0.1 gave a text with no words one sure topic. It now has even shares.
    worded = [has_words(text) for text in expected["texts"]]
    assert worded.count(False) == 1
    texts = list(compress(expected["texts"], worded))
    assert model.predict(texts).tolist() == list(compress(expected["predict"], worded))
    np.testing.assert_allclose(model.transform(texts), list(compress(expected["transform"], worded)), atol=1e-4)
    assert model.top_terms(5) == expected["top_terms"]


@pytest.mark.parametrize("label", SAVED)
def test_saving_a_released_model_again_loses_nothing(released, label, tmp_path):
    again = tmp_path / "again"
    TopicModel.load(released / label).save(again)
    assert stored_names(again) >= stored_names(released / label)
    assert (again / "arrays.safetensors").read_bytes() == (released / label / "arrays.safetensors").read_bytes()


def test_a_released_model_keeps_its_guides_and_names(released):
    assert TopicModel.load(released / "graph-guided").given_names == ["Football"]
    topicgpt = TopicModel.load(released / "topicgpt")
    names = {topicgpt.proposed_heading(topic)[0] for topic in range(4)}
    assert names == {"Astronomy", "Banking", "Cooking", "Football"}
    assert "Short cooking" in topicgpt.subtopic_names.values()
