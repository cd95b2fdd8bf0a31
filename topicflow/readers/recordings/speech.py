"""Transcribe a recording with Whisper, in windows. Each is cached, so a killed run goes on where it stopped."""

import hashlib
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from topicflow.embed.devices import on_device, seeded
from topicflow.embed.hub import quiet_libraries
from topicflow.errors import ConfigError
from topicflow.readers.recordings import transcript_cache
from topicflow.readers.recordings.decoding import SAMPLE_RATE, Caption, Sound
from topicflow.readers.recordings.models import load_network, load_part, revision_of
from topicflow.readers.recordings.transcript_cache import WindowTranscript
from topicflow.support.files import fingerprint

_SETTING = "input.speech_model"

# Whisper reads 30 seconds at once.
_WINDOW_SAMPLES = 30 * SAMPLE_RATE

# A window ends at the quietest quarter of a second among its last six seconds, which is seldom inside a word.
_QUIET_SAMPLES = SAMPLE_RATE // 4
_SEARCHED_SAMPLES = 6 * SAMPLE_RATE

# A jump in time of over this many seconds is a gap in the stream, which starts a new window.
_GAP_SECONDS = 0.5

# Whisper makes up words for silence, so a window whose peak is under this, about -54 dB, is not shown to it.
_SILENT_PEAK = 0.002

# Whisper's own rules: try again less greedily if the text repeats or is unlikely, and drop what is not speech.
_DECODING = {
    "temperature": (0.0, 0.4, 0.8),
    "compression_ratio_threshold": 2.4,
    "logprob_threshold": -1.0,
    "no_speech_threshold": 0.6,
}


def transcribe(sounds: Iterable[Sound], model: str, language: str | None, device: str = "auto") -> Iterator[Caption]:
    """Yield the phrases of some sound. With no `language`, it is that of the first speech."""
    for window in windows(sounds):
        if np.abs(window.samples).max(initial=0) < _SILENT_PEAK:
            continue
        # The model is looked up only now, since a recording with no sound needs none.
        transcript = _whisper(model, device).transcribe(window.samples, language)
        if transcript.phrases:
            language = transcript.language
        for start, end, text in transcript.phrases:
            yield Caption(round(window.start + start, 2), round(min(window.start + end, window.end), 2), text)


def windows(sounds: Iterable[Sound]) -> Iterator[Sound]:
    """Join short stretches of sound into windows that Whisper can read, cut where it is quiet."""
    start = 0.0
    pending: list[np.ndarray] = []
    n_pending = 0
    for sound in sounds:
        if sound.start - (start + n_pending / SAMPLE_RATE) > _GAP_SECONDS:
            if pending:
                yield Sound(start, np.concatenate(pending))
            start = sound.start
            pending = []
            n_pending = 0
        pending.append(sound.samples)
        n_pending += len(sound.samples)
        while n_pending > _WINDOW_SAMPLES:
            samples = np.concatenate(pending)
            window = Sound(start, samples[: _quietest_end(samples)])
            yield window
            start = window.end
            pending = [samples[len(window.samples) :]]
            n_pending = len(pending[0])
    if pending:
        yield Sound(start, np.concatenate(pending))


def _quietest_end(samples: np.ndarray) -> int:
    """Return the sample at which a full window should end."""
    first = _WINDOW_SAMPLES - _SEARCHED_SAMPLES
    energies = np.square(samples[first:_WINDOW_SAMPLES]).reshape(-1, _QUIET_SAMPLES).sum(axis=1)
    return first + int(energies.argmin()) * _QUIET_SAMPLES + _QUIET_SAMPLES // 2


class _Whisper:
    """A Whisper model, which is loaded only for a window that the cache lacks."""

    def __init__(self, name: str, device: str) -> None:
        self._name = name
        self._device = device
        self._revision = revision_of(name, _SETTING)

    def transcribe(self, samples: np.ndarray, language: str | None) -> WindowTranscript:
        """Transcribe one window."""
        key = fingerprint(self._revision, language, hashlib.sha256(samples.tobytes()).hexdigest())
        path = transcript_cache.cached_file(key)
        transcript = transcript_cache.read(path)
        if transcript is None:
            transcript = self._run(samples, language)
            transcript_cache.write(path, transcript)
        return transcript

    @cached_property
    def _processor(self) -> Any:
        from transformers import WhisperProcessor

        return load_part(WhisperProcessor, self._name, _SETTING)

    @cached_property
    def _network(self) -> Any:
        from transformers import WhisperForConditionalGeneration

        return load_network(WhisperForConditionalGeneration, self._name, _SETTING, self._device)

    def _run(self, samples: np.ndarray, language: str | None) -> WindowTranscript:
        return on_device(self._network.device, self._decode, samples, language)

    def _decode(self, samples: np.ndarray, language: str | None) -> WindowTranscript:
        import torch

        with quiet_libraries(), torch.inference_mode(), seeded(0, self._network.device):
            inputs = self._processor(
                samples, sampling_rate=SAMPLE_RATE, return_tensors="pt", return_attention_mask=True
            ).to(self._network.device)
            language = self._language(inputs, language)
            options = {"language": language, "task": "transcribe"} if language else {}
            output = self._network.generate(
                **inputs, return_timestamps=True, return_segments=True, **options, **_DECODING
            )
        phrases = []
        for segment in output["segments"][0]:
            text = self._processor.decode(
                segment["tokens"], skip_special_tokens=True, clean_up_tokenization_spaces=False
            )
            text = text.strip()
            is_in_window = segment["start"] < len(samples) / SAMPLE_RATE
            if is_in_window and any(character.isalnum() for character in text):
                phrases.append((float(segment["start"]), float(segment["end"]), text))
        return WindowTranscript(phrases, language)

    def _language(self, inputs: Any, requested: str | None) -> str | None:
        """Return the code of the language to transcribe, or None for a model that knows only English."""
        settings = self._network.generation_config
        if not getattr(settings, "is_multilingual", False):
            return None
        codes = {token: mark.strip("<|>") for mark, token in settings.lang_to_id.items()}
        if requested is None:
            return codes[int(self._network.detect_language(inputs["input_features"])[0])]
        if requested not in codes.values():
            raise ConfigError(
                f"input.speech_language: Whisper does not know {requested!r}. Give a code such as en or de."
            )
        return requested


@lru_cache(maxsize=1)
def _whisper(name: str, device: str) -> _Whisper:
    """Return one object for a model, so that a folder of recordings loads it once."""
    return _Whisper(name, device)
