"""Reading sound and video files. None of these tests needs a model."""

import numpy as np
import pytest
import talks

import topicflow
from topicflow import InputError

CAPTIONS = "1\n00:00:01,000 --> 00:00:03,000\nGood <i>morning</i>.\n\n2\n00:00:04,000 --> 00:00:06,500\nGrüße to all.\n"


@pytest.fixture
def video(tmp_path):
    return talks.write_video(tmp_path / "my [talk].mp4", talks.footage(8, 0))


@pytest.mark.parametrize("name", ["my [talk].srt", "my [talk].en-GB.srt"])
def test_captions_beside_a_recording_are_its_words_and_no_second_document(video, name):
    video.with_name(name).write_text(CAPTIONS)
    video.with_name("my [talk].part2.srt").write_text(CAPTIONS)
    documents = topicflow.ingest(video.parent)
    assert [id_.split("/")[1] for id_ in documents.id] == ["my [talk].mp4", "my [talk].part2.srt"]
    assert documents.text[0] == "Good morning.\nGrüße to all."


def test_captions_inside_a_recording_give_what_they_give_as_a_file(tmp_path):
    (tmp_path / "words.srt").write_text(CAPTIONS)
    video = talks.write_video(tmp_path / "talk.mkv", talks.footage(8, 0), captions=tmp_path / "words.srt")
    assert topicflow.ingest(video).text[0] == topicflow.ingest(tmp_path / "words.srt").text[0]


def test_a_recording_with_no_sound_says_what_to_do(video):
    with pytest.raises(InputError, match="no sound and no captions"):
        topicflow.ingest(video)


def test_silence_is_not_given_words(tmp_path):
    sound = talks.write_video(tmp_path / "quiet.ogg", samples=np.zeros(80_000, np.int16))
    with pytest.raises(InputError, match="no speech"):
        topicflow.ingest(sound, settings={"input.speech_model": str(tmp_path)})


@pytest.mark.parametrize("content", [b"", b"not a video" * 99, b"ffconcat version 1.0\nfile 'my [talk].mp4'\n"])
def test_a_broken_file_or_a_playlist_is_refused_or_skipped(video, content):
    video.with_suffix(".srt").write_text(CAPTIONS)
    video.with_name("broken.mp4").write_bytes(content)
    with pytest.raises(InputError, match=r"broken\.mp4.*not a readable recording"):
        topicflow.ingest(video.parent)
    assert len(topicflow.ingest(video.parent, settings={"input.bad_rows": "skip"})) == 1


def test_a_folder_is_read_as_before_without_the_extra_or_under_the_first_rules(video, monkeypatch):
    video.with_suffix(".srt").write_text(CAPTIONS)
    assert topicflow.ingest(video.parent, settings={"input.rules": 1}).id[0].endswith(".srt")
    monkeypatch.setattr("topicflow.media.can_decode", lambda: False)
    assert topicflow.ingest(video.parent).id[0].endswith(".srt")
    with pytest.raises(InputError, match=r"topicflow\[media\]"):
        topicflow.ingest(video)
