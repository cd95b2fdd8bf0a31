"""Reading an encoder's attention between the words of short windows of text."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from topicflow.embed.encoder import SentenceEncoder
from topicflow.embed.hub import load_model, quiet_libraries
from topicflow.errors import ConfigError
from topicflow.metrics.attention import Window


class WordAttention:
    """An `AttentionModel` that runs an encoder, which is loaded when the first window comes.

    `track` yields the windows that it is given, and may show progress meanwhile.
    """

    def __init__(
        self, encoder: Callable[[], SentenceEncoder], track: Callable[[Sequence[Window]], Iterable[Window]] = iter
    ) -> None:
        self._make_encoder = encoder
        self._track = track

    def __call__(self, windows: Sequence[Window]) -> Iterator[np.ndarray]:
        """Yield each window's (words, words) attention, as a mean over layers and heads. Even attention is 1."""
        for window in self._track(windows):
            yield self._between_words(window)

    @cached_property
    def _encoder(self) -> SentenceEncoder:
        return self._make_encoder()

    @cached_property
    def _transformer(self) -> Any:
        """The encoder's torch model, with eager attention, since no other kind gives its weights back."""
        encoder = self._encoder
        transformer = None
        if not encoder.is_static:
            transformer = getattr(load_model(encoder.name, encoder.revision, for_export=True)[0], "auto_model", None)
        if transformer is None:
            raise ConfigError(
                f"These vectors of {encoder.name} are static, so there is no attention to measure. "
                "Use a transformer as the encoder, or another metric."
            )
        return transformer

    def _between_words(self, window: Window) -> np.ndarray:
        """Return the mean attention between each two words' tokens. It is NaN for a word that was not read."""
        import torch

        transformer = self._transformer
        prefix = self._encoder.card.prefix
        encoding = self._encoder.tokenizer.encode(prefix + " ".join(window))
        encoding.truncate(self._encoder.card.max_tokens)
        with quiet_libraries(), torch.inference_mode():
            output = transformer(input_ids=torch.tensor([encoding.ids]), output_attentions=True)
        if not output.attentions:
            raise ConfigError(f"{self._encoder.name} does not give its attention. Use another encoder or metric.")
        attention = torch.cat(output.attentions).mean(dim=(0, 1)).numpy()

        # Special tokens and the prefix end before the first word does. They take much attention, and have no topic.
        token_ends = np.array([end for _, end in encoding.offsets]) - len(prefix)
        in_words = np.flatnonzero(token_ends > 0)
        attention = attention[np.ix_(in_words, in_words)]
        attention = attention / attention.mean(axis=1, keepdims=True)

        word_ends = np.cumsum([len(word) + 1 for word in window]) - 1
        is_in_word = np.searchsorted(word_ends, token_ends[in_words]) == np.arange(len(window))[:, None]
        with np.errstate(invalid="ignore"):
            token_shares = is_in_word / is_in_word.sum(axis=1, keepdims=True)
        return token_shares @ attention @ token_shares.T
