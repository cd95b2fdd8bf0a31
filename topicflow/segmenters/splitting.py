"""Breaking up units that are too long for a token ceiling, or too few for a number of segments.

Units are given, and returned, as the sorted character offsets at which they start in the text.
"""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

# Where a unit may be split, from the most natural place to the least.
_SENTENCE_END = re.compile(r"[.!?]\s+|[。！？]\s*|\n\s*")
_CLAUSE_END = re.compile(r"[,;:]\s+|[，、；：]\s*")
_WORD_END = re.compile(r"\s+")

# Chinese and Japanese have no spaces, so there two characters count as two words.
_TWO_WORDS = re.compile(r"\S\s+\S|[\u3040-\u9fff]{2}")


def split_to_fit(
    text: str, starts: list[int], count_tokens: Callable[[Sequence[str]], np.ndarray], max_tokens: int
) -> list[int]:
    """Halve units until none has more than `max_tokens`. A single character stays as it is."""
    all_starts = set(starts)
    unchecked = list(pairwise([*starts, len(text)]))
    while unchecked:
        token_counts = count_tokens([text[start:end] for start, end in unchecked])
        halves = []
        for (start, end), n_tokens in zip(unchecked, token_counts, strict=True):
            if n_tokens > max_tokens and end - start > 1:
                cut = _split_point(text, start, end)
                all_starts.add(cut)
                halves.append((start, cut))
                halves.append((cut, end))
        unchecked = halves
    return sorted(all_starts)


def split_to_count(text: str, starts: list[int], count: int) -> list[int]:
    """Halve the longest unit until there are `count` units, or only single words are left."""
    starts = list(starts)
    while len(starts) < count:
        spans = pairwise([*starts, len(text)])
        divisible = [(start, end) for start, end in spans if _TWO_WORDS.search(text[start:end])]
        if not divisible:
            break
        start, end = max(divisible, key=lambda span: span[1] - span[0])
        # White space at either end must not become a unit.
        unit = text[start:end]
        starts.append(_split_point(text, end - len(unit.lstrip()), start + len(unit.rstrip())))
        starts.sort()
    return starts


def _split_point(text: str, start: int, end: int) -> int:
    """Choose the offset at which to halve a span.

    That is the most natural break in its middle half; failing that, any space; failing that, the middle itself.
    """
    middle = (start + end) // 2
    quarter = (end - start) // 4
    searches = [
        _SENTENCE_END.finditer(text, start + quarter, end - quarter),
        _CLAUSE_END.finditer(text, start + quarter, end - quarter),
        _WORD_END.finditer(text, start + quarter, end - quarter),
        _WORD_END.finditer(text, start + 1, end),
    ]
    for matches in searches:
        offsets = [match.end() for match in matches if start < match.end() < end]
        if offsets:
            return min(offsets, key=lambda offset: abs(offset - middle))
    return middle
