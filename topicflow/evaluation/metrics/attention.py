"""Same-topic attention: whether an encoder's words attend most to words of their own topic (Li et al. 2023).

Near words both share topics and attend to each other, so each pair is compared with others at its distance.
`topic_attention` is the measure, and `WordAttention` reads the attention from an encoder.
"""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product
from typing import Any

import numpy as np

from topicflow.embed.devices import on_device, place
from topicflow.embed.encoder import SentenceEncoder
from topicflow.embed.hub import load_model, quiet_libraries
from topicflow.errors import ConfigError

Window = tuple[str, ...]

# Yields, for each window, the (words, words) attention between its words, scaled so that even attention is 1.
# It is NaN for a word that the model could not read.
AttentionModel = Callable[[Sequence[Window]], Iterable[np.ndarray]]

# A few sentences: long enough to hold words of two topics, and short enough for any encoder to read quickly.
_WINDOW_WORDS = 48

# The windows that are read for each topic: this many with two of its words, and as many with another topic's word.
_WINDOWS_PER_TOPIC = 30

# The distances at which a band starts. Attention falls steeply over the first few words, and slowly after.
_BAND_STARTS = (1, 2, 3, 4, 6, 9, 14, 22)

# A mean over fewer pairs of words than this is mostly chance, and is not used.
_MIN_PAIRS = 5


@dataclass(frozen=True)
class TopicAttention:
    """Attention ratios between topics: observed attention over that expected at the same distances.

    Attributes:
        ratios: Symmetric, of shape (topics, topics). It is NaN where the words met too rarely.
        pairs: How many pairs of words each ratio rests on, of the same shape.
    """

    ratios: np.ndarray
    pairs: np.ndarray

    @property
    def scores(self) -> list[float | None]:
        """Each topic's ratio with itself, or None if it has none."""
        return [None if np.isnan(ratio) else float(ratio) for ratio in self.ratios.diagonal()]


def topic_attention(
    topics: Sequence[Sequence[str]], texts: Sequence[Sequence[str]], model: AttentionModel, *, seed: int = 0
) -> TopicAttention:
    """Measure the attention between topics' words, in a sample of windows of the texts, which are lists of words."""
    topics_of_word: dict[str, set[int]] = defaultdict(set)
    for topic, words in enumerate(topics):
        for word in words:
            topics_of_word[word].add(topic)
    windows = _sample_windows(texts, topics_of_word, seed)

    shape = (len(topics), len(topics), len(_BAND_STARTS))
    totals = np.zeros(shape)
    counts = np.zeros(shape, np.int64)
    for window, attention in zip(windows, model(windows), strict=True):
        for first, second, topic_pairs in _word_pairs(window, topics_of_word):
            mutual = (attention[first, second] + attention[second, first]) / 2
            if np.isnan(mutual):
                continue
            band = np.searchsorted(_BAND_STARTS, second - first, side="right") - 1
            for topic, other in topic_pairs:
                totals[topic, other, band] += mutual
                counts[topic, other, band] += 1
    return _ratios(totals, counts)


def _ratios(totals: np.ndarray, counts: np.ndarray) -> TopicAttention:
    """Divide observed by expected attention. Both arguments are (topics, topics, bands), filled where row <= column."""
    is_across_topics = ~np.eye(len(totals), dtype=bool)
    across_counts = counts[is_across_topics].sum(axis=0)
    has_baseline = across_counts >= _MIN_PAIRS
    baseline = totals[is_across_topics].sum(axis=0)[has_baseline] / across_counts[has_baseline]

    pairs = counts[..., has_baseline].sum(axis=-1)
    observed = totals[..., has_baseline].sum(axis=-1)
    expected = counts[..., has_baseline] @ baseline
    is_measured = (pairs >= _MIN_PAIRS) & (expected > 0)
    ratios = np.divide(observed, expected, out=np.full(pairs.shape, np.nan), where=is_measured)
    return TopicAttention(np.fmax(ratios, ratios.T), np.maximum(pairs, pairs.T))


def _word_pairs(
    window: Window, topics_of_word: dict[str, set[int]]
) -> Iterator[tuple[int, int, list[tuple[int, int]]]]:
    """Yield the positions of each two different topic words, and the pairs of topics that they count for."""
    words = [word.lower() for word in window]
    positions = [position for position, word in enumerate(words) if word in topics_of_word]
    for first, second in combinations(positions, 2):
        # A word attends to its own copies, whatever its topic.
        if words[first] == words[second]:
            continue
        first_topics = topics_of_word[words[first]]
        second_topics = topics_of_word[words[second]]
        if shared := first_topics & second_topics:
            yield first, second, [(topic, topic) for topic in shared]
        else:
            yield first, second, [(min(pair), max(pair)) for pair in product(first_topics, second_topics)]


def _sample_windows(texts: Sequence[Sequence[str]], topics_of_word: dict[str, set[int]], seed: int) -> list[Window]:
    """Draw, for each topic, windows in which its words meet each other and windows in which they meet others."""
    windows_by_kind: dict[tuple[int, bool], set[Window]] = defaultdict(set)
    for text in texts:
        words = [word for word in text if word]
        for start in range(0, len(words), _WINDOW_WORDS):
            window = tuple(words[start : start + _WINDOW_WORDS])
            for _, _, topic_pairs in _word_pairs(window, topics_of_word):
                for topic, other in topic_pairs:
                    windows_by_kind[topic, topic == other].add(window)
                    windows_by_kind[other, topic == other].add(window)

    rng = random.Random(seed)
    sample: set[Window] = set()
    for kind in sorted(windows_by_kind):
        windows = sorted(windows_by_kind[kind])
        sample.update(rng.sample(windows, min(_WINDOWS_PER_TOPIC, len(windows))))
    return sorted(sample)


class WordAttention:
    """An `AttentionModel` that runs an encoder, which is loaded when the first window comes.

    `track` yields the windows that it is given, and may show progress meanwhile.
    """

    def __init__(
        self,
        encoder: Callable[[], SentenceEncoder],
        device: str = "auto",
        track: Callable[[Sequence[Window]], Iterable[Window]] = iter,
    ) -> None:
        self._make_encoder = encoder
        self._device = device
        self._track = track

    def __call__(self, windows: Sequence[Window]) -> Iterator[np.ndarray]:
        """Yield each window's (words, words) attention, as a mean over layers and heads. Even attention is 1."""
        for window in self._track(windows):
            yield on_device(self._transformer.device, self._between_words, window)

    @cached_property
    def _encoder(self) -> SentenceEncoder:
        return self._make_encoder()

    @cached_property
    def _transformer(self) -> Any:
        """The encoder's torch model, with eager attention, since no other kind gives its weights back."""
        encoder = self._encoder
        transformer = None
        if not encoder.is_static:
            model = load_model(encoder.name, encoder.revision, eager_attention=True)
            transformer = getattr(model[0], "auto_model", None)
        if transformer is None:
            raise ConfigError(
                f"These vectors of {encoder.name} are static, so there is no attention to measure. "
                "Use a transformer as the encoder, or another metric."
            )
        return place(transformer, self._device)

    def _between_words(self, window: Window) -> np.ndarray:
        """Return the mean attention between each two words' tokens. It is NaN for a word that was not read."""
        import torch

        transformer = self._transformer
        prefix = self._encoder.card.prefix
        encoding = self._encoder.tokenizer.encode(prefix + " ".join(window))
        encoding.truncate(self._encoder.card.max_tokens)
        with quiet_libraries(), torch.inference_mode():
            input_ids = torch.tensor([encoding.ids], device=transformer.device)
            output = transformer(input_ids=input_ids, output_attentions=True)
        if not output.attentions:
            raise ConfigError(f"{self._encoder.name} does not give its attention. Use another encoder or metric.")
        attention = torch.cat(output.attentions).mean(dim=(0, 1)).cpu().numpy()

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
