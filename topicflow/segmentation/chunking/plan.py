"""One document on its way to chunks: first its units, and then, once they are embedded and cut by topic, its chunks."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from topicflow.readers.document import Document
from topicflow.segmentation.chunking import units as unit_rules
from topicflow.segmentation.chunking.context import Contexts
from topicflow.segmentation.chunking.cutting import Cutter, read_gaps
from topicflow.segmentation.chunking.outline import Outline, read_outline
from topicflow.segmentation.chunking.sizes import Sizes, TokenCounter
from topicflow.segmentation.chunking.units import split_to_count
from topicflow.segmentation.methods.protocol import Cuts, Units
from topicflow.segmentation.methods.sizing import has_times
from topicflow.text.sentences import pieces, without_blank_pieces

# About 150 words a minute. It gives a duration to speech that has no times.
_CHARACTERS_PER_SECOND = 15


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
    """The places where a document may be cut.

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

        whole = unit_rules.whole_blocks(text, self._outline, counter, sizes.max_tokens)
        starts = unit_rules.with_blocks(text, document.unit_starts or sentence_starts, self._outline, whole)
        starts = without_blank_pieces(text, starts)
        if sizes.max_tokens:
            starts = unit_rules.within_ceiling(
                text, starts, self._outline, whole, self._contexts, counter, sizes.max_tokens
            )
        n_sentences = len(starts)
        if count and not document.unit_starts:
            starts = split_to_count(text, starts, count)
        self.starts = starts
        self.cuts_sentences = len(starts) > n_sentences

    def texts(self) -> list[str]:
        """Return the text of each unit."""
        return pieces(self.document.text, self.starts)

    def of_units(self, values: list | None) -> list | None:
        """Given a value for each of the input's own units, return one for each unit here. Parts share their whole's."""
        if not values or not self.document.unit_starts:
            return None
        given_units = np.searchsorted(self.document.unit_starts, self.starts, side="right") - 1
        return [values[unit] for unit in given_units]

    def cutter(self, units: Units) -> Cutter:
        """Return what chooses this document's chunks, given its embedded units."""
        gaps = read_gaps(units.texts, self.starts, self._outline, units.paragraph_starts)
        context_tokens = np.zeros(len(units), int)
        if self._sizes.max_tokens:
            context_tokens = np.array([self._contexts.tokens_wanted(start) for start in self.starts])
        return Cutter(
            units=replace(units, tokens=self._counter.count(units.texts)),
            gaps=gaps,
            context_tokens=context_tokens,
            seconds=self._seconds(),
            sizes=self._sizes,
            counter=self._counter,
        )

    def chunks(self, cuts: Cuts) -> list[Chunk]:
        """Describe the stretches of text between the cuts. An empty document has none."""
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
