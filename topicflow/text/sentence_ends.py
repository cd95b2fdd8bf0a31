"""Telling the punctuation that ends a sentence from that of an abbreviation."""

import ast
from collections.abc import Sequence
from functools import cache

import regex

from topicflow.text.stop_words import language_folder, listed_stop_words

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
        """Whether the next word is one such as "The", which has a capital only at the start of a sentence."""
        word = following["word"]
        return word.istitle() and word.lower() in self._stop_words and not following["stop"]


@cache
def listed_abbreviations(code: str) -> frozenset[str]:
    """The abbreviations that spaCy lists for a language, without their last full stop.

    They are read from its source file, because importing spaCy takes seconds and imports torch.
    """
    path = language_folder(code) / "tokenizer_exceptions.py"
    if not path.is_file():
        return frozenset()
    constants = [node.value for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.Constant)]
    strings = [constant for constant in constants if isinstance(constant, str)]
    return frozenset(string.removesuffix(".") for string in strings if regex.fullmatch(r"\p{L}[\w.]*\.", string))
