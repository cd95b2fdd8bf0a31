"""A document's chunking plan: its units before they are embedded, and its chunks once the cuts are chosen.

A unit is a sentence or a whole block, such as a table's row, and a cut falls only between two units. Units are split
if they are too long for the token ceiling, or too few for the number of segments. The functions here take and return
them as the sorted character offsets at which they start.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from topicflow.readers.document import Document
from topicflow.segmentation.chunking.context import Contexts
from topicflow.segmentation.chunking.cutting import Cutter, read_gaps
from topicflow.segmentation.chunking.outline import Outline, Span, read_outline
from topicflow.segmentation.chunking.sizes import Sizes, TokenCounter
from topicflow.segmentation.methods.protocol import Cuts, Units
from topicflow.segmentation.methods.sizing import has_times
from topicflow.text.sentences import pieces, without_blank_pieces

# About 150 words a minute. It gives a duration to speech that has no times.
_CHARACTERS_PER_SECOND = 15

# With no ceiling, a block up to about a page long stays whole. A longer one is prose that is indented or numbered.
_MAX_BLOCK_CHARACTERS = 4000

# The start of a line that has any text.
_LINE_START = re.compile(r"(?<=\n)(?=[^\S\n]*\S)")

# However long its headings are, a sentence may take this share of the ceiling.
_MIN_SHARE_FOR_A_SENTENCE = 0.25

# Where a unit may be split, from the most natural place to the least.
_SENTENCE_END = re.compile(r"[.!?]\s+|[。！？]\s*|\n\s*")
_CLAUSE_END = re.compile(r"[,;:]\s+|[，、；：]\s*")
_WORD_END = re.compile(r"\s+")

# Chinese and Japanese have no spaces, so there two characters count as two words.
_TWO_WORDS = re.compile(r"\S\s+\S|[\u3040-\u9fff]{2}")


@dataclass(frozen=True)
class Chunk:
    """A span of a document.

    Attributes:
        start: Its first character.
        end: The character after its last.
        confidence: How sure it is that a topic starts here. The first chunk has none.
        headings: The path of headings to it, outermost first.
        context: The text to put before it when embedding.
        level: In a nested segmentation, that of the cut before it.

    """

    start: int
    end: int
    confidence: float | None
    headings: list[str]
    context: str
    level: int | None


class Plan:
    """One document's units, between which it may be cut.

    Attributes:
        starts: The character offset of each unit.
        cuts_sentences: Whether sentences were split because there were fewer than `count`.

    """

    def __init__(
        self,
        document: Document,
        sentence_starts: list[int],
        sizes: Sizes,
        counter: TokenCounter,
        *,
        count: int | None = None,
        structure: bool = True,
    ) -> None:
        text = document.text
        self.document = document
        self._sizes = sizes
        self._counter = counter
        self._outline = read_outline(text) if structure and not document.unit_starts else Outline()
        self._contexts = Contexts(text, self._outline, sizes, counter)

        whole = _whole_blocks(text, self._outline, counter, sizes.max_tokens)
        starts = _starts_with_blocks(text, document.unit_starts or sentence_starts, self._outline, whole)
        starts = without_blank_pieces(text, starts)
        if sizes.max_tokens:
            starts = _starts_within_ceiling(
                text, starts, self._outline, whole, self._contexts, counter, sizes.max_tokens
            )
        n_sentences = len(starts)
        if count and not document.unit_starts:
            starts = _split_to_count(text, starts, count)
        self.starts = starts
        self.cuts_sentences = len(starts) > n_sentences

    def texts(self) -> list[str]:
        """Return the text of each unit."""
        return pieces(self.document.text, self.starts)

    def of_units(self, values: list | None) -> list | None:
        """Map a value for each unit of the input to one for each unit here. A split unit's parts share its value."""
        if not values or not self.document.unit_starts:
            return None
        given_units = np.searchsorted(self.document.unit_starts, self.starts, side="right") - 1
        return [values[unit] for unit in given_units]

    def cutter(self, units: Units) -> Cutter:
        """Build this document's `Cutter` from its embedded units."""
        gaps = read_gaps(units.texts, self.starts, self._outline, units.paragraph_starts)
        context_tokens = np.zeros(len(units), int)
        if self._sizes.max_tokens:
            context_tokens = np.array([self._contexts.tokens_wanted(start) for start in self.starts])
        sizes = self._sizes
        is_transcript = has_times(self.document.start_seconds) or any(self.document.speakers or [])
        if sizes.min_seconds == "auto" and not is_transcript:
            sizes = replace(sizes, min_seconds=0)
        return Cutter(
            units=replace(units, tokens=self._counter.count(units.texts)),
            gaps=gaps,
            context_tokens=context_tokens,
            seconds=self._seconds(),
            sizes=sizes,
            counter=self._counter,
        )

    def chunks(self, cuts: Cuts) -> list[Chunk]:
        """Build the chunks between the cuts. An empty document has none."""
        if not self.document.text:
            return []
        offsets = [*self.starts, len(self.document.text)]
        unit_spans = pairwise([0, *cuts.boundaries, len(self.starts)])
        chunks = []
        previous_units: list[int] = []
        confidences = [None, *cuts.confidences]
        levels = [None] * len(confidences) if cuts.levels is None else [1, *cuts.levels]
        for (first, stop), confidence, level in zip(unit_spans, confidences, levels, strict=True):
            start = offsets[first]
            end = offsets[stop]
            headings = list(self._outline.path_of(start, end))
            context = self._contexts.of_chunk(start, end, previous_units)
            chunks.append(Chunk(start, end, confidence, headings, context, level))
            previous_units = offsets[first:stop]
        return chunks

    def _seconds(self) -> np.ndarray:
        """Return when each unit starts and when the last ends. A unit with no time has that of the next."""
        text = self.document.text
        if not has_times(self.document.start_seconds):
            return np.array([*self.starts, len(text)]) / _CHARACTERS_PER_SECOND
        times = self.of_units(self.document.start_seconds) or []
        ends = [time for time in self.document.end_seconds or [] if time is not None]
        last_start = max((time for time in times if time is not None), default=0)
        end = max(ends, default=0)
        if end <= last_start:
            end = last_start + (len(text) - self.starts[-1]) / _CHARACTERS_PER_SECOND
        known = np.array([*times, end], float)
        return np.fmin.accumulate(known[::-1])[::-1]


def _whole_blocks(text: str, outline: Outline, counter: TokenCounter, max_tokens: int | None) -> list[Span]:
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


def _starts_with_blocks(text: str, sentence_starts: list[int], outline: Outline, whole: list[Span]) -> list[int]:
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


def _starts_within_ceiling(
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
            fitting_starts += [start + offset for offset in _split_to_fit(text[start:end], [0], counter.count, room)]
        heading_tokens = heading_tokens + n_tokens if start in heading_starts else 0
    return fitting_starts


def _split_to_fit(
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


def _split_to_count(text: str, starts: list[int], count: int) -> list[int]:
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
