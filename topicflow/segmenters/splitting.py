"""Breaking units that are too long for a token ceiling, or too few for a number of segments."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

# In order of preference: after a sentence, a clause, a word.
_GAPS = [re.compile(pattern) for pattern in (r"[.!?]\s+|[。！？]\s*|\n\s*", r"[,;:]\s+|[，、；：]\s*", r"\s+")]


def split_to_fit(
    text: str, starts: list[int], count_tokens: Callable[[Sequence[str]], np.ndarray], max_tokens: int
) -> list[int]:
    """Halve units until each fits. A single character stays as it is."""
    found = set(starts)
    spans = list(pairwise([*starts, len(text)]))
    while spans:
        tokens = count_tokens([text[start:end] for start, end in spans])
        too_long = [(s, e) for (s, e), n in zip(spans, tokens, strict=True) if n > max_tokens and e - s > 1]
        cuts = [_middle_gap(text, start, end) for start, end in too_long]
        found.update(cuts)
        spans = [half for (s, e), cut in zip(too_long, cuts, strict=True) for half in ((s, cut), (cut, e))]
    return sorted(found)


def split_to_count(text: str, starts: list[int], count: int) -> list[int]:
    """Halve the longest unit until there are `count` of them, or only single words are left."""
    starts = list(starts)
    while len(starts) < count:
        spans = [
            (s, e) for s, e in pairwise([*starts, len(text)]) if re.search(r"\S\s+\S|[\u3040-\u9fff]{2}", text[s:e])
        ]
        if not spans:
            break
        starts = sorted([*starts, _middle_gap(text, *max(spans, key=lambda span: span[1] - span[0]))])
    return starts


def _middle_gap(text: str, start: int, end: int) -> int:
    """The best gap in the middle half of a span; failing that, any space; failing that, the middle itself."""
    middle, quarter = (start + end) // 2, (end - start) // 4
    searches = [(gap, start + quarter, end - quarter) for gap in _GAPS] + [(_GAPS[-1], start + 1, end)]
    for gap, low, high in searches:
        ends = [match.end() for match in gap.finditer(text, low, high) if start < match.end() < end]
        if ends:
            return min(ends, key=lambda at: abs(at - middle))
    return middle
