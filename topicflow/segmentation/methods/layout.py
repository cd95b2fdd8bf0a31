"""Finding paragraph breaks and headings, and the fixed factors by which they change the odds of a boundary.

The training corpora have no headings, so those factors are set. The factors for paragraphs serve a transformer alone:
an ensemble has learned its own.
"""

import re

import numpy as np

from topicflow.segmentation.methods.protocol import Units

# A heading that starts with `#`, or is underlined with `===` or `---`.
_MARKDOWN_HEADING = re.compile(r"\s*#{1,6} \S|[^\n]+\n(={3,}|-{3,})\s*$")

# In a text with paragraphs, this share of the topic changes is taken to fall between them.
_SHARE_OF_CHANGES_AT_BREAKS = 0.95

# One or two blank lines mark a title or a signature, and say nothing about the other gaps.
_MIN_PARAGRAPH_BREAKS = 3

# Nor do blank lines at a smaller share of the gaps than this.
_MIN_SHARE_OF_BREAKS = 0.03

# When a limit forces cuts where none is likely, this steers them out of paragraphs.
_INSIDE_PARAGRAPH_ODDS = 0.07

# A Markdown heading is the author's own statement that a section starts.
_MARKDOWN_HEADING_ODDS = 100.0

# A short line that stands alone may be a heading, but may as well be a caption or a greeting.
_LIKELY_HEADING_ODDS = 5.0

# A cut just under a heading would part it from its text.
_UNDER_HEADING_ODDS = 0.001

# A heading fits on one line, so it has fewer characters than this.
_MAX_HEADING_CHARACTERS = 70

# Where this share of the units look like headings, the text is a list or a chat.
_MAX_SHARE_OF_HEADINGS = 0.25

# Where more of the units than this hold a line break, lines are wrapped at a margin and their ends mean nothing.
_MAX_SHARE_WRAPPED = 0.1


def find_paragraphs(units: Units) -> np.ndarray | None:
    """Mark the units that begin a paragraph, in shape (units,). Return None if the text is not in paragraphs.

    Those are the ones that the input lists, or else those after a blank line, or else those that begin a line.
    """
    if units.paragraph_starts is not None:
        is_listed = np.isin(np.arange(len(units)), units.paragraph_starts)
        is_listed[0] = False
        return is_listed if is_listed.any() and not is_listed[1:].all() else None
    after_blank_lines = paragraph_starts(units.texts)
    if after_blank_lines is not None:
        return after_blank_lines
    is_wrapped = ["\n" in text.strip() for text in units.texts]
    if np.mean(is_wrapped) > _MAX_SHARE_WRAPPED:
        return None
    return _if_paragraphs(_follows_line_breaks(units.texts, 1))


def paragraph_starts(texts: list[str]) -> np.ndarray | None:
    """Mark the units that follow a blank line, in shape (units,). Return None if those do not make paragraphs."""
    return _if_paragraphs(_follows_line_breaks(texts, 2))


def _if_paragraphs(starts: np.ndarray) -> np.ndarray | None:
    """Return the marks unless they are too few, or too many, to be the starts of paragraphs."""
    if starts.sum() < _MIN_PARAGRAPH_BREAKS:
        return None
    share_of_gaps = starts[1:].mean()
    if _MIN_SHARE_OF_BREAKS < share_of_gaps < _SHARE_OF_CHANGES_AT_BREAKS:
        return starts
    return None


def layout_odds(texts: list[str]) -> np.ndarray:
    """Return the factor by which the layout multiplies the odds that each unit starts a segment. Shape (units,)."""
    return _with_heading_odds(_paragraph_odds(texts), texts)


def ensemble_layout_odds(units: Units) -> np.ndarray:
    """Return the layout factors for an ensemble, whose odds are already raised at paragraph breaks."""
    starts = find_paragraphs(units)
    odds = np.ones(len(units)) if starts is None else np.where(starts, 1, _INSIDE_PARAGRAPH_ODDS)
    return _with_heading_odds(odds, units.texts)


def _with_heading_odds(odds: np.ndarray, texts: list[str]) -> np.ndarray:
    """Return factors of shape (units,) that are raised at each heading, and all but zero just under one."""
    is_markdown_heading = np.array([bool(_MARKDOWN_HEADING.match(text)) for text in texts])
    is_likely_heading = _likely_headings(texts)
    heading_odds = np.ones(len(texts))
    heading_odds[is_likely_heading] = _LIKELY_HEADING_ODDS
    heading_odds[is_markdown_heading] = _MARKDOWN_HEADING_ODDS

    odds = odds * heading_odds
    is_heading = is_markdown_heading | is_likely_heading
    under_headings = np.flatnonzero(is_heading[:-1]) + 1
    odds[under_headings] = _UNDER_HEADING_ODDS
    return odds


def _paragraph_odds(texts: list[str]) -> np.ndarray:
    """Return each gap's likelihood ratio for a topic change, given whether it is a paragraph break."""
    starts = paragraph_starts(texts)
    if starts is None:
        return np.ones(len(texts))
    share_of_gaps = starts[1:].mean()
    odds_at_break = _SHARE_OF_CHANGES_AT_BREAKS / share_of_gaps
    odds_inside_paragraph = (1 - _SHARE_OF_CHANGES_AT_BREAKS) / (1 - share_of_gaps)
    return np.where(starts, odds_at_break, odds_inside_paragraph)


def _likely_headings(texts: list[str]) -> np.ndarray:
    """Mark the short units that have a paragraph to themselves and no closing punctuation."""
    starts_paragraph = _follows_line_breaks(texts, 2)
    ends_paragraph = np.roll(starts_paragraph, -1)
    starts_paragraph[0] = True
    is_short = np.array([len(text.strip()) < _MAX_HEADING_CHARACTERS for text in texts])
    is_unpunctuated = np.array([text.rstrip()[-1:].isalnum() for text in texts])
    is_likely = is_short & is_unpunctuated & starts_paragraph & ends_paragraph
    if is_likely.mean() >= _MAX_SHARE_OF_HEADINGS:
        return np.zeros(len(texts), bool)
    return is_likely


def _follows_line_breaks(texts: list[str], count: int) -> np.ndarray:
    """Mark the units that have at least `count` line breaks before them. The first has none."""
    follows = [False]
    for previous in texts[:-1]:
        trailing_space = previous[len(previous.rstrip()) :]
        follows.append(trailing_space.count("\n") >= count)
    return np.array(follows)
