"""Cutting sound into windows, and caching what is heard in them."""

import numpy as np
import pytest

from topicflow.readers.recordings import speech
from topicflow.readers.recordings.decoding import SAMPLE_RATE, Sound


def noise(seconds, pauses=()):
    samples = np.random.default_rng(0).normal(0, 0.1, seconds * SAMPLE_RATE).astype(np.float32)
    for second in pauses:
        samples[second * SAMPLE_RATE : second * SAMPLE_RATE + SAMPLE_RATE // 2] = 0
    return samples


def in_seconds(samples, start=0):
    return [Sound(start + number, part) for number, part in enumerate(samples.reshape(-1, SAMPLE_RATE))]


def test_windows_cover_the_sound_and_end_in_its_pauses():
    samples = noise(70, pauses=[26, 53])
    windows = list(speech.windows(in_seconds(samples)))
    assert [int(window.start) for window in windows] == [0, 26, 53]
    np.testing.assert_array_equal(np.concatenate([window.samples for window in windows]), samples)


def test_a_gap_in_the_stream_does_not_shift_later_times():
    windows = speech.windows(in_seconds(noise(3)) + in_seconds(noise(2), start=5000))
    assert [(window.start, window.end) for window in windows] == [(0, 3), (5000, 5002)]


def test_a_killed_transcription_goes_on_where_it_stopped(monkeypatch, tmp_path):
    heard = []

    def run(self, samples, language):
        heard.append(language)
        if len(heard) == 3:
            raise KeyboardInterrupt
        return speech.WindowTranscript([(1.0, 2.0, "Hallo.")], "de")

    monkeypatch.setattr(speech._Whisper, "_run", run)
    sounds = in_seconds(noise(70, pauses=[26, 53]))
    with pytest.raises(KeyboardInterrupt):
        list(speech.transcribe(sounds, str(tmp_path), None))
    phrases = list(speech.transcribe(sounds, str(tmp_path), None))
    assert heard == [None, "de", "de", "de"]
    assert [int(phrase.start) for phrase in phrases] == [1, 27, 54]
