"""Finding word pairs that read as one term."""

import warnings
from collections.abc import Sequence
from itertools import groupby

_LEAST_NPMI = 0.35


def find_phrases(documents: Sequence[Sequence[str]], stop_words: set[str], min_count: int) -> set[tuple[str, str]]:
    """Adjacent content words that occur together far more than by chance, by gensim's NPMI score."""
    with warnings.catch_warnings():
        from gensim.models.phrases import Phrases

    runs = [
        list(run)
        for words in documents
        for is_content, run in groupby(words, key=lambda word: bool(word) and word not in stop_words)
        if is_content
    ]
    model = Phrases(runs, min_count=min_count, threshold=_LEAST_NPMI, scoring="npmi", delimiter=" ")
    pairs = (phrase.partition(" ") for phrase in model.export_phrases())
    return {(first, second) for first, _, second in pairs if first != second}
