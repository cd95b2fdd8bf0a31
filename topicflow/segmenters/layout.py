"""Paragraph breaks and headings as evidence. The training corpora have neither, so these odds are set, not learned."""

import re

import numpy as np

_MARKDOWN_HEADING = re.compile(r"\s*#{1,6} \S|[^\n]+\n(={3,}|-{3,})\s*$")
# In a text with paragraphs, this share of the topic changes is taken to fall between them.
_AT_BREAKS = 0.95
_MARKED_HEADING, _LIKELY_HEADING, _UNDER_HEADING = 100.0, 5.0, 0.001


def _after_breaks(texts: list[str]) -> np.ndarray:
    return np.array([False, *(text[len(text.rstrip()) :].count("\n") > 1 for text in texts[:-1])])


def paragraph_starts(texts: list[str]) -> np.ndarray | None:
    """Which units start a paragraph, or None for a text that is not in paragraphs."""
    starts = _after_breaks(texts)
    # One or two breaks in a long text mark a title or a signature, and say nothing about the other gaps.
    return starts if starts.sum() >= 3 and 0.03 < starts[1:].mean() < _AT_BREAKS else None


def layout_odds(texts: list[str]) -> np.ndarray:
    """For each unit, the factor by which the layout changes the odds that it starts a segment."""
    after_break, odds = _after_breaks(texts), np.ones(len(texts))
    if paragraph_starts(texts) is not None:
        share = after_break[1:].mean()
        odds = np.where(after_break, _AT_BREAKS / share, (1 - _AT_BREAKS) / (1 - share))
    marked = np.array([bool(_MARKDOWN_HEADING.match(text)) for text in texts])
    short = np.array([len(text.strip()) < 70 and text.rstrip()[-1:].isalnum() for text in texts])
    likely = short & (after_break | (np.arange(len(texts)) == 0)) & np.roll(after_break, -1)
    # Where most lines look like headings, they are a list or a chat.
    likely &= likely.mean() < 0.25
    odds *= np.where(marked, _MARKED_HEADING, np.where(likely, _LIKELY_HEADING, 1))
    odds[1:][(marked | likely)[:-1]] = _UNDER_HEADING
    return odds
