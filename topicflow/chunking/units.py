"""The units of a chunk: sentences, and whole blocks such as a table's rows. A cut falls only between two units.

Units are given, and returned, as the sorted character offsets at which they start in the text.
"""

import re
from bisect import bisect_left, bisect_right
from itertools import pairwise

from topicflow.chunking.context import Contexts
from topicflow.chunking.outline import Outline, Span
from topicflow.chunking.tokens import TokenCounter
from topicflow.segmenters.splitting import split_to_fit
from topicflow.text.sentences import pieces

# With no ceiling, a block up to about a page long stays whole. A longer one is prose that is indented or numbered.
_MAX_BLOCK_CHARACTERS = 4000

# The start of a line that has any text.
_LINE_START = re.compile(r"(?<=\n)(?=[^\S\n]*\S)")

# However long its headings are, a sentence may take this share of the ceiling.
_MIN_SHARE_FOR_A_SENTENCE = 0.25


def whole_blocks(text: str, outline: Outline, counter: TokenCounter, max_tokens: int | None) -> list[Span]:
    """Return the blocks that fit and so stay whole, without those that lie inside another."""
    if max_tokens is None:
        fences = set(outline.fences)
        fits = [block in fences or block.end - block.start <= _MAX_BLOCK_CHARACTERS for block in outline.blocks]
    else:
        fits = (counter.count([text[block.start : block.end] for block in outline.blocks]) <= max_tokens).tolist()
    whole: list[Span] = []
    for block, block_fits in zip(outline.blocks, fits, strict=True):
        if block_fits and (not whole or block.start >= whole[-1].end):
            whole.append(block)
    return whole


def with_blocks(text: str, sentence_starts: list[int], outline: Outline, whole: list[Span]) -> list[int]:
    """Make one unit of each whole block, and one of each line of any other code."""
    starts = _without_starts_inside(text, sentence_starts, outline.fences)
    for fence in outline.fences:
        # The marks that open and close a fence stay with the lines beside them.
        line_starts = [match.start() for match in _LINE_START.finditer(text, fence.start + 1, fence.end)]
        starts += line_starts[1:-1]
    for block in outline.blocks:
        starts += [block.start, block.end]
    starts = _without_starts_inside(text, sorted(set(starts)), whole)
    return [start for start in starts if start < len(text)] or [0]


def _without_starts_inside(text: str, starts: list[int], blocks: list[Span]) -> list[int]:
    """Leave out the starts that lie inside a block, or that only indentation parts from its end."""
    inside = set()
    for block in blocks:
        inside.update(starts[bisect_right(starts, block.start) : bisect_left(starts, block.end)])
        following = bisect_right(starts, block.end)
        if following < len(starts) and text[block.end : starts[following]].isspace():
            inside.add(starts[following])
    return [start for start in starts if start not in inside]


def within_ceiling(
    text: str,
    starts: list[int],
    outline: Outline,
    whole: list[Span],
    contexts: Contexts,
    counter: TokenCounter,
    max_tokens: int,
) -> list[int]:
    """Split each unit that would not fit beside its context and the headings just above it. Blocks stay whole."""
    block_starts = {block.start for block in whole}
    heading_starts = {heading.start for heading in outline.headings}
    token_counts = counter.count(pieces(text, starts)).tolist()
    fitting_starts = []
    heading_tokens = 0
    for (start, end), n_tokens in zip(pairwise([*starts, len(text)]), token_counts, strict=True):
        room = max_tokens
        if start not in block_starts:
            room -= contexts.tokens_wanted(start) + heading_tokens
            room = max(room, round(_MIN_SHARE_FOR_A_SENTENCE * max_tokens), 1)
        if n_tokens <= room:
            fitting_starts.append(start)
        else:
            fitting_starts += [start + offset for offset in split_to_fit(text[start:end], [0], counter.count, room)]
        heading_tokens = heading_tokens + n_tokens if start in heading_starts else 0
    return fitting_starts
