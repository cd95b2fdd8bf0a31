"""What is particular to each segmenter, their outputs, and the boundary metrics."""

import random

import numpy as np
import pytest
import segeval
from hypothesis import given
from hypothesis import strategies as st
from planted import SUBJECTS, long_document, sentence, write_jsonl

import topicflow
from topicflow import InputError
from topicflow.embed.hub import MULTILINGUAL_ENCODER
from topicflow.metrics.boundaries import boundary_similarity, pk, window_diff
from topicflow.segmenters.attention import AttentionSegmenter, network
from topicflow.segmenters.attention.features import gap_features
from topicflow.segmenters.c99 import local_ranks
from topicflow.segmenters.protocol import Units
from topicflow.segmenters.tadam import greedy_cuts
from topicflow.segmenters.texttiling import depths

RNG = random.Random(0)
UNITS = [sentence(subject, RNG) for subject in ["banking"] * 10 + ["medicine"] * 10]
TALK = {"id": "call", "units": UNITS, "speakers": ["<A>", "B"] * 10, "start_seconds": list(range(0, 4000, 200))}


def random_units(count):
    vectors = np.random.default_rng(0).normal(size=(count, 384)).astype(np.float32) / 20
    return Units([f"w{i % 50} w{i % 7}" for i in range(count)], vectors, np.full(count, 9))


def test_attention_in_chunks_leaves_no_seams(monkeypatch):
    found, trained = gap_features(random_units(500)), AttentionSegmenter().network
    chunked = trained.probabilities(found, None)
    monkeypatch.setattr(network, "_CHUNK", 500)
    np.testing.assert_allclose(trained.probabilities(found, None), chunked, atol=1e-4)


def test_attention_works_with_another_encoder():
    text, changes = long_document(["cooking", "astronomy"])
    assert [s["start"] for s in topicflow.segment(text, encoder=MULTILINGUAL_ENCODER)] == [0, *changes]


def test_a_heading_or_a_paragraph_break_draws_the_cut():
    parts = [long_document(["music"], 5, seed)[0] for seed in range(5)]
    headed = "".join(parts[:2]) + "\n\n## More\n\n" + "".join(parts[2:])
    assert topicflow.segment(headed, segments=2)[1]["text"].startswith("## More")
    assert all(s["text"].endswith("\n\n") for s in topicflow.segment("\n\n".join(parts), segments=3)[:-1])


@pytest.mark.parametrize("at", [9, 19])
def test_a_new_speaker_or_a_long_pause_draws_the_cut(at):
    rng = random.Random(1)
    units = [sentence("music", rng) for _ in range(30)]
    cues = {"speakers": ["A"] * at + ["B"] * (30 - at)}, {"start_seconds": [3 * i + 40 * (i >= at) for i in range(30)]}
    assert [
        found["boundaries"] for found in topicflow.segment([{"units": units} | cue for cue in cues], segments=2)
    ] == [[at]] * 2


def test_depth_is_the_climb_on_both_sides():
    np.testing.assert_allclose(depths(np.array([0.9, 0.5, 0.1, 0.6, 0.8])), [0, 0.4, 1.5, 0.2, 0])


def test_ranks_ignore_any_increasing_transform():
    similarity = np.random.default_rng(0).random((20, 20))
    np.testing.assert_array_equal(local_ranks(similarity), local_ranks(np.exp(3 * similarity)))


def test_tadam_cuts_after_pairs_of_turns():
    assert greedy_cuts(np.repeat(np.eye(3), [5, 6, 2], axis=0), 6) == [5, 11]


def test_each_segment_has_its_own_keywords():
    for segment, subject in zip(topicflow.segment(TALK), ["banking", "medicine"], strict=True):
        assert segment["keywords"]
        assert set(" ".join(segment["keywords"]).split()) <= set(SUBJECTS[subject].split())


def test_chapters(cli, tmp_path):
    titles = [segment["title"].replace("&", "&amp;") for segment in topicflow.segment(TALK)]
    vtt = cli("segment", write_jsonl(tmp_path / "in.jsonl", [TALK]), "--format", "vtt").out
    assert vtt.startswith(f"WEBVTT\n\n1\n00:00:00.000 --> 00:33:20.000\n{titles[0]}\n\n2\n00:33:20.000 --> 01:03:")
    markdown = topicflow.chapters(TALK)
    assert "\n## 00:33:20 " in markdown
    assert r"Speakers: \<A\>, B" in markdown
    with pytest.raises(InputError, match="no times"):
        topicflow.chapters(" ".join(UNITS), format="vtt")


@given(st.integers(6, 30).flatmap(lambda n: st.tuples(st.just(n), *[st.sets(st.integers(1, n - 1), max_size=8)] * 2)))
def test_boundary_metrics_are_segevals(case):
    n, true, found = case[0], sorted(case[1]), sorted(case[2])
    lengths = [np.diff([0, *cuts, n]).tolist() for cuts in (found, true)]
    assert pk(n, true, found) == pytest.approx(float(segeval.pk(*lengths)))
    assert window_diff(n, true, found) == pytest.approx(float(segeval.window_diff(*lengths)))
    if true or found:
        assert boundary_similarity(true, found) == pytest.approx(float(segeval.boundary_similarity(*lengths)))


def test_any_labelled_file_can_be_scored_and_so_can_another_tool(cli, tmp_path):
    source = write_jsonl(tmp_path / "in.jsonl", [TALK | {"boundaries": [10]}])
    assert [(row["method"], row["f1"]) for row in cli("evaluate", source).rows] == [("attention", 1), ("never cut", 0)]
    found = write_jsonl(tmp_path / "found.jsonl", [{"id": "call", "boundaries": [11]}])
    assert cli("evaluate", source, "--found", found).rows[0]["boundary_similarity"] == 0.5
    assert "no list `boundaries`" in cli("evaluate", write_jsonl(tmp_path / "bare.jsonl", [TALK])).err
