"""Finding word pairs that read as one term."""

import warnings

import numpy as np

from topicflow.text.coding import CodedWords

_LEAST_NPMI = 0.35


def find_phrases(coded: CodedWords, is_content: np.ndarray, min_count: int) -> list[tuple[int, int]]:
    """Codes of adjacent content words that occur together far more than by chance, by gensim's NPMI score."""
    with warnings.catch_warnings():
        from gensim.models.phrases import npmi_scorer

    codes, size = coded.codes, len(coded.words)
    singles, at = np.bincount(codes) * is_content, np.flatnonzero(is_content[codes[:-1]] & is_content[codes[1:]])
    keys, counts = np.unique(codes[at] * size + codes[at + 1], return_counts=True)
    frequent, total = counts >= min_count, int(singles.sum())
    return [
        (first, second)
        for first, second, count in np.column_stack([*np.divmod(keys[frequent], size), counts[frequent]]).tolist()
        if first != second and npmi_scorer(singles[first], singles[second], count, size, min_count, total) > _LEAST_NPMI
    ]
