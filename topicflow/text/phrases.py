"""Finding word pairs that read as one term."""

import numpy as np

from topicflow.text.coding import CodedWords

# NPMI is 0 for words that meet by chance and 1 for words never seen apart. A phrase must be well clear of chance.
_MIN_NPMI = 0.35


def find_phrases(coded: CodedWords, is_content: np.ndarray, min_count: int) -> list[tuple[int, int]]:
    """Find the pairs of content words that stand together far more often than by chance, by their NPMI.

    `is_content` is indexed by code, and the result is pairs of codes. A pair must occur `min_count` times.
    """
    codes = coded.codes
    n_words = len(coded.words)
    word_counts = np.where(is_content, np.bincount(codes), 0)
    n_content_tokens = word_counts.sum()

    positions = np.flatnonzero(is_content[codes[:-1]] & is_content[codes[1:]])
    pair_keys, pair_counts = np.unique(codes[positions] * n_words + codes[positions + 1], return_counts=True)
    is_frequent = pair_counts >= min_count
    firsts, seconds = np.divmod(pair_keys[is_frequent], n_words)

    joint = pair_counts[is_frequent] / n_content_tokens
    by_chance = (word_counts[firsts] / n_content_tokens) * (word_counts[seconds] / n_content_tokens)
    npmi = np.log(joint / by_chance) / -np.log(joint)
    is_phrase = (npmi > _MIN_NPMI) & (firsts != seconds)
    return list(zip(firsts[is_phrase].tolist(), seconds[is_phrase].tolist(), strict=True))
