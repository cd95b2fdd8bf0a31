"""What becomes of a document's segments: keywords, chapters and scores."""

import random

import pytest
from planted import SUBJECTS, sentence, write_jsonl

import topicflow
from topicflow import InputError

pytestmark = pytest.mark.download

RNG = random.Random(0)
UNITS = [sentence(subject, RNG) for subject in ["banking"] * 10 + ["medicine"] * 10]
TALK = {"id": "call", "units": UNITS, "speakers": ["<A>", "B"] * 10, "start_seconds": list(range(0, 4000, 200))}


def test_each_segment_has_its_own_keywords():
    for segment, subject in zip(topicflow.segment(TALK), ["banking", "medicine"], strict=True):
        words = " ".join(segment["keywords"]).split()
        assert segment["keywords"]
        assert set(words) <= set(SUBJECTS[subject].split())


def test_chapters_as_webvtt(cli, tmp_path):
    title = topicflow.segment(TALK)[0]["title"].replace("&", "&amp;")
    vtt = cli("segment", write_jsonl(tmp_path / "in.jsonl", [TALK]), "--format", "vtt").out
    assert vtt.startswith(f"WEBVTT\n\n1\n00:00:00.000 --> 00:33:20.000\n{title}\n\n2\n00:33:20.000 --> 01:03:")
    with pytest.raises(InputError, match="no times"):
        topicflow.chapters(" ".join(UNITS), format="vtt")


def test_chapters_as_markdown():
    markdown = topicflow.chapters(TALK)
    assert "\n## 00:33:20 " in markdown
    assert r"Speakers: \<A\>, B" in markdown


def test_any_labelled_file_can_be_scored_and_so_can_another_tool(cli, tmp_path):
    labelled = write_jsonl(tmp_path / "in.jsonl", [TALK | {"boundaries": [10]}])
    rows = cli("evaluate", labelled).rows
    assert [(row["method"], row["f1"]) for row in rows] == [("attention", 1), ("never cut", 0)]

    near_miss = write_jsonl(tmp_path / "found.jsonl", [{"id": "call", "boundaries": [11]}])
    assert cli("evaluate", labelled, "--found", near_miss).rows[0]["boundary_similarity"] == 0.5

    unlabelled = write_jsonl(tmp_path / "bare.jsonl", [TALK])
    assert "no list `boundaries`" in cli("evaluate", unlabelled).err


@pytest.mark.parametrize("end_seconds", [[None] * 20, [*range(100, 2000, 200), *[None] * 10]])
def test_webvtt_chapters_need_no_end_times(end_seconds):
    vtt = topicflow.chapters(TALK | {"end_seconds": end_seconds}, format="vtt")
    assert "00:33:20.000 --> 01:03:20.000" in vtt


def test_stop_words_are_in_no_title_or_keyword():
    ignored = topicflow.segment(TALK)[0]["keywords"]
    segment = topicflow.segment(TALK, settings={"text.stop_words": ignored})[0]
    assert not set(ignored) & {*segment["keywords"], *segment["title"].lower().split()}


def test_keyword_titles_are_one_setting_away():
    assert " & " not in topicflow.segment(TALK)[0]["title"]
    assert " & " in topicflow.segment(TALK, settings={"describe.names": "keywords"})[0]["title"]
