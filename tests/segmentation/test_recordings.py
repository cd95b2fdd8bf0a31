"""Recordings from file to chapters and topics, with the real small models."""

import re
from pathlib import Path

import pytest
import talks
from PIL import Image
from planted import corpus, long_document, records, write_jsonl

import topicflow
from topicflow.support.files import cache_folder

pytestmark = [pytest.mark.download, pytest.mark.slow]

# Synthetic speech and slides about bread, the planets and football, written by tests/readers/recordings/make_talk.py.
TALK = Path(__file__).parents[1] / "fixtures/talk.mkv"
TINY_WHISPER = "input.speech_model=openai/whisper-tiny"


def captioned_talk(path, subjects):
    units = re.findall(r"[^.]+\.", long_document(subjects)[0])
    times = talks.start_times(units)
    cues = []
    for unit, start, end in zip(units, times, times[1:], strict=False):
        cues.append(f"{start // 60:02.0f}:{start % 60:06.3f} --> {end // 60:02.0f}:{end % 60:06.3f}\n{unit}")
    path.with_suffix(".vtt").write_text("\n\n".join(["WEBVTT", *cues]))
    return talks.write_video(path, talks.slides(units, [14], times, 0))


def test_a_spoken_recording_gets_chapters_and_key_frames(cli, tmp_path):
    outcome = cli("segment", TALK, "--format", "youtube", "--set", TINY_WHISPER)
    assert all(line.startswith("note: ") for line in outcome.err.splitlines())
    lines = outcome.out.splitlines()
    assert [int(line[2:4]) for line in lines] == pytest.approx([0, 13, 28], abs=2)
    assert re.search("planet|moon", lines[1].lower())

    flags = ["--format", "markdown", "--segments", 3, "--key-frames", tmp_path, "--set", TINY_WHISPER]
    images = re.findall(r"!\[]\((.*)\)", cli("segment", TALK, *flags).out)
    assert [Image.open(image).size for image in images] == [(talks.WIDTH, talks.HEIGHT)] * 3


def test_a_folder_of_recordings_is_fitted_refreshed_and_trained_on(tmp_path):
    folder = tmp_path / "talks"
    folder.mkdir()
    pairs = [["cooking", "music"], ["music", "banking"], ["banking", "cooking"]]
    videos = [captioned_talk(folder / f"{number}.mp4", pair) for number, pair in enumerate(pairs)]
    project = topicflow.run(folder, tmp_path / "project", topics=3, settings={"model.unit": "segment"})
    assert project.segments.groupby("id").topic.nunique().tolist() == [2, 2, 2]
    assert project.assign(folder).topic.tolist() == project.documents.topic.tolist()

    captions = videos[0].with_suffix(".vtt")
    captions.write_text(captions.read_text().replace("The ", "This "))
    assert project.refresh(force=True)["updated"] == 1

    weights = tmp_path / "adapted.safetensors"
    losses = topicflow.train(folder, weights, settings={"train.picture": True, "train.steps": 20})
    assert losses.method.tolist() == ["trained", "untrained"]
    (result,) = topicflow.segment(videos[1], titles=False, settings={"segment.weights": str(weights)})
    assert result["boundaries"] == [14]


def test_erasing_a_recording_takes_its_transcript_from_the_cache(tmp_path):
    texts = write_jsonl(tmp_path / "texts.jsonl", records(corpus(5)[0]))
    settings = {"input.speech_model": "openai/whisper-tiny"}
    project = topicflow.run([TALK, texts], tmp_path / "project", topics=3, settings=settings)

    def is_cached():
        return any("planet" in path.read_text("utf-8") for path in cache_folder("transcripts").iterdir())

    assert is_cached()
    project.edit(forget=[TALK.name])
    assert not is_cached()
