"""Reading sound and video files. None of these tests needs a model."""

import av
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


def test_a_folder_with_a_recording_needs_the_extra(video, monkeypatch):
    video.with_suffix(".srt").write_text(CAPTIONS)
    monkeypatch.setattr("topicflow.readers.recordings.reader.find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"topicflow\[media\]"):
        topicflow.ingest(video.parent)
    assert topicflow.ingest(video.parent, bad_rows="skip").id[0].endswith(".srt")


def write_sound(path, codec, **options):
    """Write five seconds of silence and five of noise, which differ in bit rate where that can vary."""
    samples = np.random.default_rng(0).integers(-9000, 9000, 160_000, np.int16)
    samples[:80_000] = 0
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, 16_000, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], "s16", "mono")
        frame.sample_rate = 16_000
        frame.pts = 0
        container.mux([*stream.encode(frame), *stream.encode()])
    path.with_suffix(".srt").write_text(CAPTIONS)
    return path


@pytest.mark.parametrize(
    ("suffix", "codec"),
    [("mp3", "libmp3lame"), ("m4a", "aac"), ("mkv", "libopus"), ("flac", "flac"), ("wav", "pcm_s16le")],
)
def test_a_recording_that_breaks_off_is_refused(tmp_path, suffix, codec):
    path = write_sound(tmp_path / f"call.{suffix}", codec, **({"movflags": "faststart"} if suffix == "m4a" else {}))
    assert len(topicflow.ingest(path)) == 1
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="breaks off"):
        topicflow.ingest(path)


def test_a_length_that_is_only_estimated_is_no_sign_of_a_break(tmp_path):
    assert len(topicflow.ingest(write_sound(tmp_path / "call.aac", "aac"))) == 1
