"""A chunk's context, which goes before it when it is embedded: its heading path, table header and overlap."""

import re
from bisect import bisect_left
from collections.abc import Sequence

from topicflow.segmentation.chunking.outline import Outline
from topicflow.segmentation.chunking.sizes import Sizes, TokenCounter

_PATH_SEPARATOR = " > "

# Headings and a header may take this share of the ceiling. The rest is for the chunk's own text.
_MAX_SHARE_OF_CEILING = 0.5

# Where an overlap may begin if no whole sentence fits: at a word, or at any Chinese or Japanese character.
_WORD_START = re.compile(r"(?<!\S)\S|[\u3040-\u9fff]")


def with_context(context: str, text: str) -> str:
    """Return a chunk as it should be embedded."""
    return f"{context}\n{text}" if context else text


class Contexts:
    """Builds the context of any chunk of one text."""

    def __init__(self, text: str, outline: Outline, sizes: Sizes, counter: TokenCounter) -> None:
        self._text = text
        self._outline = outline
        self._sizes = sizes
        self._counter = counter
        self._token_counts = {"": 0}

    def tokens_wanted(self, start: int) -> int:
        """Return the tokens to set aside for the context of a chunk that begins at this offset."""
        wanted = self._tokens(self._choices(start, len(self._text))[0])
        if self._has_overlap(start):
            wanted += self._sizes.overlap
        return wanted

    def of_chunk(self, start: int, end: int, previous_units: Sequence[int]) -> str:
        """Return the fullest context with which a chunk fits. `previous_units` are the offsets of the last chunk's."""
        choices = self._choices(start, end)
        text = self._text[start:end]
        context = next((choice for choice in choices if choice and self._fits(choice, text)), "")
        if not self._has_overlap(start):
            return context

        def extended(offset: int) -> str:
            return with_context(context, self._text[offset:start].strip())

        def is_short_enough(offset: int) -> bool:
            n_tokens = self._counter.count_one(self._text[offset:start].strip())
            return n_tokens <= self._sizes.overlap and self._fits(extended(offset), text)

        offsets = list(previous_units)
        if self._outline.header_over(start):
            # The header is in the context already, and part of a row would lie under the wrong columns.
            offsets = [offset for offset in offsets if self._outline.header_over(offset)]
        elif not is_short_enough(offsets[-1]):
            offsets = [match.start() for match in _WORD_START.finditer(self._text, offsets[-1], start)]
        longest = bisect_left(offsets, True, key=is_short_enough)
        return extended(offsets[longest]) if longest < len(offsets) else context

    def _has_overlap(self, start: int) -> bool:
        """Tell whether a chunk repeats the end of the one before. A new section does not."""
        heading = self._outline.heading_over(start)
        starts_section = start == 0 or (heading is not None and start < heading.end)
        return self._sizes.overlap > 0 and not starts_section

    def _choices(self, start: int, end: int) -> list[str]:
        """List the contexts that a chunk could have, fullest first. Outer headings are the first to be left out."""
        path = self._outline.path_of(start, end)
        paths = [_PATH_SEPARATOR.join(path[first:]) for first in range(len(path) + 1)]
        header = self._outline.header_over(start)
        choices = [with_context(each, header) for each in paths] + paths if header else paths
        if self._sizes.max_tokens is None:
            return choices
        allowed = _MAX_SHARE_OF_CEILING * max(0, self._sizes.max_tokens - self._sizes.overlap)
        return [choice for choice in choices if self._tokens(choice) <= allowed]

    def _tokens(self, context: str) -> int:
        if context not in self._token_counts:
            self._token_counts[context] = self._counter.count_one(context + "\n")
        return self._token_counts[context]

    def _fits(self, context: str, text: str) -> bool:
        max_tokens = self._sizes.max_tokens
        return max_tokens is None or self._counter.count_one(with_context(context, text)) <= max_tokens
