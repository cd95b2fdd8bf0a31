"""Boundaries for free: a document's headings say where its topics change, and are then taken out."""

import re

from topicflow.text.analyzer import Analyzer
from topicflow.text.sentences import pieces

_HEADING = re.compile(r"^(#{1,6}) .*$", re.MULTILINE)
_CODE_FENCE = re.compile(r"^(```|~~~).*?^\1", re.MULTILINE | re.DOTALL)
_FEWEST_SENTENCES, _FEWEST_LETTERS = 3, 25


def sections_by_heading(text: str, analyzer: Analyzer) -> list[list[str]]:
    """The sentences of each main section. One too short to have a topic of its own joins the next."""
    text = _CODE_FENCE.sub("", text)
    depths = sorted(len(marks) for marks in _HEADING.findall(text))
    # The top level is that of the second heading in rank, since the first may be the title.
    main = depths[1] if len(depths) > 1 else 0
    text = _HEADING.sub(lambda heading: "\0" if len(heading[1]) <= main else "", text.replace("\0", ""))
    sections: list[list[str]] = []
    for body in text.split("\0"):
        sentences = [" ".join(s.split()) for s in pieces(body, analyzer.analyze(body).sentence_starts) if _is_prose(s)]
        if sections and len(sections[-1]) < _FEWEST_SENTENCES:
            sections[-1] += sentences
        else:
            sections.append(sentences)
    return [section for section in sections if len(section) >= _FEWEST_SENTENCES]


def _is_prose(sentence: str) -> bool:
    """Not a menu entry, a caption or a line of code."""
    ends_like_one = sentence.rstrip().rstrip("\"')”」").endswith(tuple(".!?:。！？"))
    letters = sum(len(character.encode()) for character in sentence if character.isalpha())
    return ends_like_one and letters >= max(_FEWEST_LETTERS, 0.6 * len(sentence.strip()))
