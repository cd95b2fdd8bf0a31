"""Finding word pairs that read as one term."""

import warnings

import numpy as np

from topicflow.text.coding import CodedWords

# NPMI is 0 for words that meet by chance and 1 for words never seen apart. A phrase must be well clear of chance.
_MIN_NPMI = 0.35


def find_phrases(coded: CodedWords, is_content: np.ndarray, min_count: int) -> list[tuple[int, int]]:
    """Find the pairs of content words that stand together far more often than by chance, by gensim's NPMI score.

    `is_content` is indexed by code, and the result is pairs of codes. A pair must occur `min_count` times.
    """
    with warnings.catch_warnings():
        from gensim.models.phrases import npmi_scorer

    codes = coded.codes
    n_words = len(coded.words)
    word_counts = np.where(is_content, np.bincount(codes), 0)
    n_content_tokens = int(word_counts.sum())

    positions = np.flatnonzero(is_content[codes[:-1]] & is_content[codes[1:]])
    pair_keys, pair_counts = np.unique(codes[positions] * n_words + codes[positions + 1], return_counts=True)
    is_frequent = pair_counts >= min_count

    phrases = []
    for key, pair_count in zip(pair_keys[is_frequent].tolist(), pair_counts[is_frequent].tolist(), strict=True):
        first, second = divmod(key, n_words)
        if first == second:
            continue
        npmi = npmi_scorer(word_counts[first], word_counts[second], pair_count, n_words, min_count, n_content_tokens)
        if npmi > _MIN_NPMI:
            phrases.append((first, second))
    return phrases
