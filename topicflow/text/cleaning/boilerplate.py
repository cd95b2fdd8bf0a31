"""Boilerplate matching: reduce a text's sentences to keys, and find those whose keys `learning` has learned."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby, pairwise

from topicflow.text.cleaning.junk import template_words
from topicflow.text.cleaning.mail import is_signature_line
from topicflow.text.cleaning.spans import Line, Span, span_of, split_lines

# The end of a sentence, or of a label such as "Browser version:".
_SENTENCE_BREAK = re.compile(r"[.!?؟।](?=\s++[^\sa-z])|(?::|=>)(?=\s)|[。！？：]")
_HEADING_MARKS = ("#", "**", "- [", "* [", "<h1", "<h2", "<h3", "<h4", "<b>", "<strong>")
_INNER_NAME = re.compile(r" [A-ZÀ-ÞА-Я][^\W\d_A-Z]++")
# A line such as "Cześć Anna!" near the top, which is the same whatever the name is.
_FORM_OF_ADDRESS = re.compile(r"(?P<opening>[^\W\d]++(?: [a-zß-ž]++)?)(?P<names>(?: [^\W\d]++){1,2})[!.]?")
_GREETING_LINES = 3
# What stands for the name in the key of such a line.
_ANY_NAME = "@"

# In a sentence with this many other words, a name may differ between copies. In a shorter one it is the subject.
_FEWEST_WORDS_AROUND_A_NAME = 8
_MOST_NAME_WORDS = 3
# Without a line of its own or a colon, something shorter is a fragment or an everyday phrase.
_FEWEST_WORDS_WITHIN_A_LINE = 4


# Not frozen, which would make it three times as slow to build.
@dataclass(slots=True)
class Sentence:
    """A line, a sentence of one, or the label at its start.

    Attributes:
        start: Its first character.
        end: The character after its last.
        line_start: The start of its line.
        key: Its words without numbers and names, which is the same for its near copies.
        is_line: Whether it has a line to itself.
        is_label: Whether it is a heading, a check box or a field's name.
    """

    start: int
    end: int
    line_start: int
    key: str
    is_line: bool
    is_label: bool

    @property
    def n_words(self) -> int:
        """The number of words in its key."""
        return self.key.count(" ") + 1

    @property
    def stands_apart(self) -> bool:
        """Whether it can be hidden by itself."""
        return self.is_line or self.is_label or self.n_words >= _FEWEST_WORDS_WITHIN_A_LINE


def split_sentences(text: str, stored: str) -> list[Sentence]:
    """Split a cleaned text into sentences that have words. `stored` is the original, with its heading marks."""
    sentences = []
    previous_end = 0
    lines = split_lines(text)
    for position, line in enumerate(lines):
        line_start = max(previous_end, stored.rfind("\n", previous_end, line.start) + 1)
        marks = stored[line_start : line.start + 8].lstrip()
        is_heading = marks.startswith(_HEADING_MARKS)
        may_greet = not is_heading and position < min(_GREETING_LINES, len(lines) - 1)
        if may_greet and (key := _greeting_key(line)):
            sentences.append(Sentence(line.start, line.end, line.start, key, is_line=True, is_label=False))
        else:
            sentences += _sentences_of_line(text, line, is_heading=is_heading)
        previous_end = line.end
    return sentences


def boilerplate_spans(text: str, stored: str, keys: frozenset[str]) -> list[Span]:
    """Find the sentences with these keys, and a name or address that ends the text after one of them."""
    if not _may_have_one(text, keys):
        return []
    sentences = split_sentences(text, stored)
    found = hidden_sentences(sentences, keys)
    spans = [Span(sentence.start, sentence.end, "boilerplate") for sentence in found]
    first_own = next((sentence for sentence in sentences if sentence.key not in keys), None)
    if first_own:
        farewells = [line for line in found if line.is_line and not line.is_label and line.start > first_own.start]
        spans += _lines_signed_below(text, {farewell.start for farewell in farewells})
    return spans


def _may_have_one(text: str, keys: frozenset[str]) -> bool:
    """Whether a text has all the words of some key. Most have not, and need not be split into sentences."""
    has = text.casefold().__contains__
    return any(has(longest) and all(map(has, others)) for longest, *others in _words_of_keys(keys))


@lru_cache(maxsize=1)
def _words_of_keys(keys: frozenset[str]) -> list[list[str]]:
    """Return each key's words, longest first, since those are the least likely to be in a text."""
    return [sorted(key.removesuffix(_ANY_NAME).split(" "), key=len, reverse=True) for key in keys]


def hidden_sentences(sentences: list[Sentence], keys: Collection[str]) -> list[Sentence]:
    """Return the sentences with these keys. A fragment counts only in a run with one that stands apart."""
    found = []
    for is_known, group in groupby(sentences, key=lambda sentence: sentence.key in keys):
        run = list(group)
        if is_known and any(sentence.stands_apart for sentence in run):
            found += run
    return found


def _sentences_of_line(text: str, line: Line, *, is_heading: bool) -> Iterator[Sentence]:
    breaks = [match.end() for match in _SENTENCE_BREAK.finditer(text, line.start, line.end)]
    edges = sorted({line.start, *breaks, line.end})
    for start, end in pairwise(edges):
        written = text[start:end].lstrip()
        if key := _key(written):
            is_label = start == line.start and (is_heading or written.endswith((":", "：", "=>")))
            # A line that starts in lower case and follows another is the rest of a wrapped sentence.
            is_line = len(edges) == 2 and (line.starts_paragraph or not written[0].islower())
            yield Sentence(end - len(written), end, line.start, key, is_line, is_label)


def _greeting_key(line: Line) -> str | None:
    """Return the key of a line that is a word or two and a name, or None for any other line."""
    address = _FORM_OF_ADDRESS.fullmatch(line.text)
    if not address or not address["names"].istitle():
        return None
    return " ".join([*template_words(address["opening"]), _ANY_NAME])


def _key(sentence: str) -> str:
    """Return a sentence's words without numbers, and without the few names that a long one may have."""
    rest, n_names = _INNER_NAME.subn(" ", sentence)
    if 0 < n_names <= _MOST_NAME_WORDS:
        without_names = template_words(rest)
        if len(without_names) >= _FEWEST_WORDS_AROUND_A_NAME:
            return " ".join(without_names)
    # A label such as "webgl2:" has no word without a digit.
    return " ".join(template_words(sentence) or template_words(re.sub(r"\d+:$", "", sentence)))


def _lines_signed_below(text: str, farewell_starts: set[int]) -> list[Span]:
    """Find the names and addresses directly below these lines. They differ between writers, so are never learned."""
    if not farewell_starts:
        return []
    spans = []
    is_below = False
    for line in split_lines(text):
        is_below = is_below and not line.starts_paragraph and is_signature_line(line)
        if line.start in farewell_starts:
            is_below = True
        elif is_below:
            spans.append(span_of(line, line, "boilerplate"))
    return spans
