"""Rule-based sentence splitting. Everything here is a character offset, so no text is rebuilt or searched for."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

import regex

from topicflow.text.word_lists import listed_abbreviations, listed_stop_words

_POSSIBLE_END = regex.compile(
    r"(?<![\p{STerm}…])(?P<stop>[\p{STerm}…]++)[\p{Pe}\p{Pf}\p{Pi}\"'*_]*+\s++"
    r"|(?P<stop>\.)(?<=\s\p{Ll}{2,30}\.)(?=\p{Lu}\p{Ll}{0,30}\s)"  # The space was left out: "it broke.Then I".
)
# Searched backwards from a full stop.
_WORD_BEFORE = regex.compile(r"[\w.]{0,30}", regex.REVERSE)
_WORD_AFTER = regex.compile(r"[\p{Ps}\p{Pi}\"'¿¡]{0,3}(?P<word>\w{0,30})(?P<stop>\.?)")
_ENDS_WITH_WORD_AND_STOP = regex.compile(r"[\p{L}.]\p{L}\.", regex.REVERSE)
# An initial, or short groups of letters such as "U.S" and "Ph.D".
_INITIALS = regex.compile(r"\p{LC}|\p{L}{1,2}(?:\.\p{L}{1,2})+")
# Searched backwards too: the number of a list item or a section, such as "2" or "2.1", at the start of its line.
_ITEM_NUMBER = regex.compile(r"^[ \t#]{0,12}\d{1,2}(?:\.\d{1,2}){0,4}", regex.REVERSE | regex.MULTILINE)

# The three lists below hold in any language, and in any letter case.
# These never end a sentence.
_LEADING = """
    mr mrs ms messrs dr prof rev hon sen rep gov capt lt sgt mt mme mlle sra srta
    e.g i.e cf vs viz approx incl excl esp
"""
# These may end one.
_ABBREVIATIONS = "al etc inc ltd co corp bros jr sr st ave blvd rd dept univ assn est misc ibid resp spp ca"
# These are abbreviations when a number follows.
_BEFORE_NUMBERS = """
    no nos nr num fig figs tab tbl eq eqs eqn ref refs vol vols ch chap sec sect art para pp pg ed ver ext tel apt
    suppl app min max avg jan feb mar apr jun jul aug sep sept oct nov dec
"""
# These languages write an ordinal number with a full stop, as in German "am 3. März".
_LANGUAGES_WITH_DOTTED_ORDINALS = {
    "cs", "da", "de", "et", "fi", "hr", "hu", "is", "lv", "nb", "nn", "pl", "sk", "sl", "sr", "tr",
}  # fmt: skip

# Ends of sentences that need no punctuation, or no space after it.
_HARD_BREAK = re.compile(
    r"\n[^\S\n]*\n\s*"  # A blank line.
    r"|\n(?=[ \t]*(?:#{1,6}|[-*•]|\d{1,2}[.)]) )"  # The line break before a Markdown heading or list item.
    r"|(?<=[。！？])(?![。！？」』”’）])\s*"  # A Chinese or Japanese stop.
    r"|(?<=[。！？][」』”’）])\s*"  # The same, inside a closing quote or bracket.
)
_HEADING_LINE = re.compile(r"^#{1,6} .*\n\s*", re.MULTILINE)
_LINE_BREAK = re.compile(r"\n\s*")
_SPACE = re.compile(r"\s+")
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")

# A run of more characters than this is taken for text without punctuation, such as a transcript.
_MAX_SENTENCE_LENGTH = 800
# Such a run is cut into pieces of about this many characters, the length of a long sentence.
_PIECE_LENGTH = 200


class SentenceEnds:
    """Finds where punctuation ends a sentence, with the abbreviations and stop words of `languages`."""

    def __init__(self, languages: Sequence[str]) -> None:
        self._leading = set(_LEADING.split())
        self._common_abbreviations = set(_ABBREVIATIONS.split())
        self._before_numbers = set(_BEFORE_NUMBERS.split())
        self._listed_abbreviations = {word for code in languages for word in listed_abbreviations(code)}
        self._stop_words = {word for code in languages for word in listed_stop_words(code)}
        self._has_dotted_ordinals = languages[0] in _LANGUAGES_WITH_DOTTED_ORDINALS

    def find(self, text: str) -> list[int]:
        """The offsets, in order, at which a sentence starts after the closing punctuation of another."""
        starts = []
        lower_case_starts = []
        for end in _POSSIBLE_END.finditer(text):
            following = _WORD_AFTER.match(text, end.end())
            if end.end() == len(text) or not self._ends_sentence(text, end.start(), end["stop"], following):
                continue
            if following["word"].islower():
                lower_case_starts.append(end.end())
            else:
                starts.append(end.end())
        # Where sentences start with capitals, a lower-case word follows an unlisted abbreviation or a quotation.
        if len(starts) >= len(lower_case_starts):
            return starts
        return sorted(starts + lower_case_starts)

    def runs_on(self, text: str, next_text: str) -> bool:
        """Whether a text ends with an abbreviation's full stop, so that its sentence goes on in `next_text`."""
        # Speech has "plan B." and "It is 5." more often than initials and numbered lists.
        if not _ENDS_WITH_WORD_AND_STOP.match(text):
            return False
        return not self._ends_sentence(text, len(text) - 1, ".", _WORD_AFTER.match(next_text))

    def _ends_sentence(self, text: str, offset: int, stop: str, following: regex.Match) -> bool:
        """Whether the punctuation `stop`, at `offset`, ends a sentence."""
        if stop.endswith(("..", "…")):
            return self._opens_sentence(following)
        if stop != ".":
            return True
        word = _WORD_BEFORE.match(text, 0, offset)[0]
        if word.lower() in self._leading or _ITEM_NUMBER.match(text, 0, offset):
            return False
        if word.lower() in self._before_numbers and any(map(str.isdigit, following["word"])):
            return False
        return self._opens_sentence(following) if self._is_abbreviation(word) else True

    def _is_abbreviation(self, word: str) -> bool:
        if word.isdigit():
            return self._has_dotted_ordinals and len(word) <= 2
        is_listed = word in self._listed_abbreviations or word.lower() in self._common_abbreviations
        return is_listed or bool(_INITIALS.fullmatch(word))

    def _opens_sentence(self, following: regex.Match) -> bool:
        """Whether the next word is a capitalised stop word, such as "The", and so starts a sentence."""
        word = following["word"]
        return word.istitle() and word.lower() in self._stop_words and not following["stop"]


def pieces(text: str, starts: Iterable[int]) -> list[str]:
    """Cut a text at these offsets. Each piece runs to the next offset, and the last to the end of the text."""
    return [text[start:end] for start, end in pairwise([*starts, len(text)])]


def sentence_starts(text: str, after_punctuation: Iterable[int]) -> list[int]:
    """The offsets at which sentences start, rising from 0, given those that follow closing punctuation.

    Space belongs to the sentence before it.
    """
    proposed = set(after_punctuation)
    for pattern in (_HARD_BREAK, _HEADING_LINE):
        proposed.update(match.end() for match in pattern.finditer(text))
    proposed.discard(len(text))

    starts = [0]
    for start, end in pairwise([*sorted(proposed), len(text)]):
        # A fragment with no letter or digit, such as a rule of dashes, is not worth a vector of its own.
        if _has_letter_or_digit(text, start, end) and _has_letter_or_digit(text, starts[-1], start):
            starts.append(start)

    piece_starts = []
    for start, end in pairwise([*starts, len(text)]):
        piece_starts += _split_long_run(text, start, end)
    return without_blank_pieces(text, piece_starts)


def without_blank_pieces(text: str, starts: list[int]) -> list[int]:
    """Join each piece that is only white space to the one before it, or at the text's start to the one after."""
    with_text = [start for start, piece in zip(starts, pieces(text, starts), strict=True) if piece.strip()]
    return [0, *with_text[1:]]


def _has_letter_or_digit(text: str, start: int, end: int) -> bool:
    return bool(_LETTER_OR_DIGIT.search(text, start, end))


def _split_long_run(text: str, start: int, end: int) -> list[int]:
    """The starts of sentence-sized pieces of `text[start:end]`, at line ends or spaces where there are any."""
    starts = [start]
    if end - start <= _MAX_SENTENCE_LENGTH:
        return starts
    while end - starts[-1] > 2 * _PIECE_LENGTH:
        ideal = starts[-1] + _PIECE_LENGTH
        earliest = ideal - _PIECE_LENGTH // 2
        latest = ideal + _PIECE_LENGTH // 2
        gap = _LINE_BREAK.search(text, earliest, latest) or _SPACE.search(text, ideal, latest)
        starts.append(gap.end() if gap else ideal)
    return starts
