"""The models that a `Segmenter` loads once: the method, and each language's encoder, analyzer and tokeniser."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from threading import Lock
from typing import Any

import numpy as np

from topicflow.config import Config
from topicflow.embed.cache import CachedEncoder
from topicflow.embed.encoder import SentenceEncoder
from topicflow.embed.hub import default_encoder
from topicflow.embed.onnx_backend import OnnxBackend
from topicflow.embed.protocol import Advance
from topicflow.errors import ConfigError
from topicflow.pipeline.factories import choose_encoder, make_analyzer
from topicflow.segmentation.chunking.sizes import TokenCounter, make_counter
from topicflow.segmentation.methods import make_segmenter
from topicflow.segmentation.request import Request
from topicflow.segmentation.titles import Titler
from topicflow.support.language_names import language_names
from topicflow.support.notices import notify
from topicflow.text.analyzer import Analyzer


class SharedEncoder:
    """An encoder that threads can share. Its vectors are the same with the disk cache and without."""

    def __init__(self, encoder: SentenceEncoder, *, cache: bool) -> None:
        self.model = encoder
        self._cached = CachedEncoder(encoder) if cache else None
        self._lock = Lock()

    def encode(self, texts: Sequence[str], advance: Advance = lambda characters: None) -> np.ndarray:
        """Return unit vectors of shape (texts, dimension)."""
        with self._lock:
            if self._cached:
                return self._cached.encode(texts, advance)
            # Only ONNX Runtime takes calls from several threads at once.
            if not isinstance(self.model.backend, OnnxBackend):
                return self._encode(texts, advance)
        return self._encode(texts, advance)

    def _encode(self, texts: Sequence[str], advance: Advance) -> np.ndarray:
        vectors = self.model.encode(texts).astype(np.float16).astype(np.float32)
        advance(sum(map(len, texts)))
        return vectors


@dataclass(frozen=True)
class LanguageTools:
    """The text tools for one set of languages. There is no `titler` if titles are off."""

    analyzer: Analyzer
    encoder: SharedEncoder
    counter: TokenCounter
    titler: Titler | None


class Resources:
    """A `Segmenter`'s settings and models. Each model is loaded when it is first needed, and kept.

    Attributes:
        method: The segmentation method.
        lock: Held for all work but embedding, since stemmers, word splitters and tokenisers may keep state.

    """

    def __init__(self, config: Config, request: Request, *, cache: bool) -> None:
        self.config = config
        self.request = request
        self.method = make_segmenter(config.segment.method, config.segment.weights)
        self.lock = Lock()
        self._cache = cache
        self._counter = None if request.tokenizer is None else make_counter(request.tokenizer)
        self._encoders: dict[str, SharedEncoder] = {}
        self._tools: dict[tuple[str, ...], LanguageTools] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """Copy the settings alone, so that a worker process loads its own parts."""
        return partial(Resources, cache=self._cache), (self.config, self.request)

    def tools_for(self, languages: list[str]) -> LanguageTools:
        """Return the tools for text in these languages."""
        key = tuple(languages)
        if key not in self._tools:
            self._tools[key] = self._make_tools(languages)
        return self._tools[key]

    def vector_encoder(self) -> SharedEncoder:
        """Return the encoder of chunks' vectors. The text has no say in it, so that all calls share one space."""
        return self._encoder_for(self.config.text.languages or ["en"])

    def _make_tools(self, languages: list[str]) -> LanguageTools:
        is_left_to_default = self.config.embed.encoder == "auto" and not self.config.text.languages
        if self.request.vectors and is_left_to_default and "en" not in languages:
            raise ConfigError(
                f"The text is in {language_names(languages)}, and vectors come from an English encoder unless you name "
                f"another. Add --encoder {default_encoder(languages)}"
            )
        encoder = self._encoder_for(languages)
        measured_by = self.vector_encoder() if self.request.vectors else encoder
        if measured_by is not encoder:
            notify(
                f"The text is in {language_names(languages)}, but its vectors come from {measured_by.model.name}. "
                f"Try encoder={default_encoder(languages)!r}."
            )
        if self.request.max_tokens and measured_by.model.is_outside and not self._counter:
            notify("This encoder has no tokeniser, so tokens are estimated. To count them, give --tokenizer.")
        return LanguageTools(
            analyzer=make_analyzer(self.config, languages),
            encoder=encoder,
            counter=self._counter or _encoder_counter(measured_by.model),
            titler=Titler(self.config, languages, encoder) if self.request.titles else None,
        )

    def _encoder_for(self, languages: list[str]) -> SharedEncoder:
        encoder = choose_encoder(self.config.embed, languages)
        return self._encoders.setdefault(encoder.name, SharedEncoder(encoder, cache=self._cache))


def _encoder_counter(encoder: SentenceEncoder) -> TokenCounter:
    """Return a counter with an encoder's own tokeniser. Its prefix counts among the special tokens."""
    special = 0 if encoder.is_static else encoder.card.max_tokens - encoder.window
    return TokenCounter(encoder.count_tokens, special)
