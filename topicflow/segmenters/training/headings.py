"""Training labels from Markdown headings, which say where a document's topics change and are then taken out."""

import re

from topicflow.text.analyzer import Analyzer
from topicflow.text.sentences import pieces

# A heading's line. The number of `#` marks is its level.
_HEADING = re.compile(r"^(#{1,6}) .*$", re.MULTILINE)

# A block of code, in which `#` starts a comment and not a heading.
_CODE_FENCE = re.compile(r"^(```|~~~).*?^\1", re.MULTILINE | re.DOTALL)

# Stands in for each main heading until the text is split. Prose has no use for this character.
_SECTION_MARK = "\0"

# A shorter section has too little text to show a topic of its own.
_MIN_SECTION_SENTENCES = 3

# A sentence with fewer letters is likely a caption or a menu entry. They are counted in UTF-8 bytes, since a
# Chinese character says more than a Latin letter.
_MIN_LETTER_BYTES = 25

# A sentence with a smaller share of letters is likely code or a table.
_MIN_SHARE_OF_LETTERS = 0.6

# What a sentence of prose ends with.
_FINAL_PUNCTUATION = tuple(".!?:。！？")

# What may come after that.
_CLOSING_MARKS = "\"')”」"


def sections_by_heading(text: str, analyzer: Analyzer) -> list[list[str]]:
    """Split Markdown at its main headings, and return each section's sentences of prose.

    A section that is too short to have a topic of its own joins the next.
    """
    sections: list[list[str]] = []
    for body in _split_at_main_headings(_CODE_FENCE.sub("", text)):
        sentences = _prose_sentences(body, analyzer)
        if sections and len(sections[-1]) < _MIN_SECTION_SENTENCES:
            sections[-1].extend(sentences)
        else:
            sections.append(sentences)
    return [section for section in sections if len(section) >= _MIN_SECTION_SENTENCES]


def _split_at_main_headings(text: str) -> list[str]:
    """Return the stretches of text between the main headings, with headings of every level removed."""
    levels = sorted(len(marks) for marks in _HEADING.findall(text))
    # The main level is that of the second heading in rank, since the first may be the title.
    main_level = levels[1] if len(levels) > 1 else 0

    def mark_or_remove(heading: re.Match[str]) -> str:
        return _SECTION_MARK if len(heading[1]) <= main_level else ""

    marked = _HEADING.sub(mark_or_remove, text.replace(_SECTION_MARK, ""))
    return marked.split(_SECTION_MARK)


def _prose_sentences(text: str, analyzer: Analyzer) -> list[str]:
    """Return the text's sentences of prose, each on one line."""
    sentences = pieces(text, analyzer.analyze(text).sentence_starts)
    return [" ".join(sentence.split()) for sentence in sentences if _is_prose(sentence)]


def _is_prose(sentence: str) -> bool:
    """Tell a real sentence from a menu entry, a caption or a line of code."""
    if not sentence.rstrip().rstrip(_CLOSING_MARKS).endswith(_FINAL_PUNCTUATION):
        return False
    letter_bytes = sum(len(character.encode()) for character in sentence if character.isalpha())
    return letter_bytes >= max(_MIN_LETTER_BYTES, _MIN_SHARE_OF_LETTERS * len(sentence.strip()))
