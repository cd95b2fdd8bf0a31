"""Explaining topics and boundaries."""

import numpy as np
import pytest
from planted import SUBJECTS, long_document

import topicflow
from topicflow import ConfigError
from topicflow.evaluation.explain.rollout import flow, rollout

TEXT = "Yesterday afternoon my neighbour told me that the goalkeeper had saved a penalty, and then we went home."


@pytest.mark.parametrize("method", ["rollout", "flow"])
def test_the_top_words_are_the_topics_and_matter_more_than_random_ones(fitted, method):
    explained = fitted.explain(TEXT, method=method)
    top = max(explained["words"], key=lambda word: word["weight"])
    assert TEXT[top["start"] : top["end"]] in SUBJECTS["football"].split()
    assert explained["score_without_top"] < explained["score_without_random"]


def test_all_of_a_long_text_is_traced_but_not_by_flow(fitted):
    text = "It was then that we went on. " * 60 + TEXT
    assert any(word["weight"] > 0.3 for word in fitted.explain(text)["words"][-20:])
    with pytest.raises(ConfigError, match="Use rollout"):
        fitted.explain(text, method="flow")


@pytest.mark.download
def test_each_cut_comes_with_the_attention_around_it():
    explained = topicflow.explain_boundaries(long_document(["cooking", "music", "banking"])[0])
    assert [item["boundary"] for item in explained] == [14, 28]
    attention = np.array(explained[0]["attention"])
    assert attention.shape == (16, 16)
    assert 0 < attention.sum(axis=1).min() <= attention.sum(axis=1).max() < 1


def test_the_terminal_views(cli, fitted, tmp_path):
    assert "█" in cli("explain", "topic", fitted.path, "--id", "r1").out
    assert cli("explain", "topic", fitted.path, "--id", "absent").status == 2
    (tmp_path / "talk.txt").write_text(long_document(["cooking", "music"])[0])
    assert "CUT" in cli("explain", "boundaries", tmp_path / "talk.txt").out


def test_rollout_and_flow_follow_attention_through_the_layers():
    to_first = np.array([[1.0, 0], [1, 0]])
    np.testing.assert_allclose(rollout(np.array([to_first] * 2)), [[1, 0], [0.75, 0.25]])
    np.testing.assert_allclose(flow(np.array([to_first] * 2), np.array([0, 1])), [[1, 0], [1, 0.5]])
