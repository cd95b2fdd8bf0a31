"""What the layout says about each gap between units: how much harm a cut there would do."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from topicflow.chunking.outline import Outline

# These costs are on the scale of `cutting`, where 1 is what a cut at random gains in coherence.
# A paragraph is its author's own unit of thought, so a cut after one is free.
_LINE_END_COST = 0.5
_SENTENCE_END_COST = 1.5
_INSIDE_SENTENCE_COST = 5.0

# Added inside a table or code, and between a colon and what it announces.
_CONTINUATION_COST = 2.0

_SENTENCE_END = re.compile(r"[.!?…。！？][\"'”’)\]」』]*$")

# The end of a unit that holds its closing punctuation.
_ENDING_CHARACTERS = 8


@dataclass(frozen=True)
class Gaps:
    """The gap before each unit of a text. Every array has shape (units,).

    Attributes:
        costs: The harm of a cut there.
        is_joined: Whether a cut would strand a heading, a table's header or white space.
        is_inside_block: Whether the gap lies inside a table or code, where no topic changes.
        heading_depths: The length of the path of the heading that follows, or 0 if none does.

    """

    costs: np.ndarray
    is_joined: np.ndarray
    is_inside_block: np.ndarray
    heading_depths: np.ndarray


def read_gaps(
    texts: Sequence[str], starts: Sequence[int], outline: Outline, paragraph_starts: list[int] | None
) -> Gaps:
    """Describe the gaps between units, given their texts, their offsets and any paragraphs that the input lists."""
    offsets = np.array(starts)
    is_blank = np.array([not text.strip() for text in texts])
    is_joined = is_blank | np.isin(offsets, [heading.end for heading in outline.headings])
    is_joined[is_blank.argmin()] = True
    is_joined |= np.isin(offsets, [table.body_start for table in outline.tables if table.body_start < table.end])

    is_inside_block = np.zeros(len(texts), bool)
    for block in [*outline.tables, *outline.fences]:
        is_inside_block[offsets.searchsorted(block.start, "right") : offsets.searchsorted(block.end)] = True

    heading_depths = np.zeros(len(texts), int)
    for heading in outline.headings:
        heading_depths[offsets.searchsorted(heading.start, "right") - 1] = len(heading.path)

    costs = np.array([0.0, *map(_cost_after, texts[:-1])])
    if paragraph_starts:
        costs = np.maximum(costs, _SENTENCE_END_COST)
        costs[paragraph_starts] = 0
    costs[is_inside_block] += _CONTINUATION_COST
    is_joined[0] = False
    return Gaps(costs, is_joined, is_inside_block, heading_depths)


def _cost_after(text: str) -> float:
    """Return the cost of a cut after a unit, by how it ends."""
    words = text.rstrip()
    line_breaks = text.count("\n", len(words))
    cost = _CONTINUATION_COST if words.endswith((":", "：")) else 0.0
    if line_breaks > 1:
        return cost
    if line_breaks == 1:
        return cost + _LINE_END_COST
    if _SENTENCE_END.search(words[-_ENDING_CHARACTERS:]):
        return _SENTENCE_END_COST
    return _INSIDE_SENTENCE_COST
