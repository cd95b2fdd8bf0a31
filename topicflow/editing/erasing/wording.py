"""Find the words, phrases and templates that only erased documents had."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

# Consecutive words, in lower case.
Phrase = tuple[str, ...]

# Scripts with no spaces are compared character by character: Thai, Lao, Burmese, Khmer, Japanese and Chinese.
_UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
# Marks count as letters, since Indic scripts write their vowels with them.
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])++")
# Turns letters to lower case, and all but letters and digits to spaces.
_ASCII_WORDS = bytes(ord(chr(code).lower() if code < 128 and chr(code).isalnum() else " ") for code in range(256))

# A longer quote nearly always holds a run of this many words that is the document's own too.
_LONGEST_RUN = 4


def words_of(text: str) -> Phrase:
    """Return a text's words without case or punctuation, which a quote may change."""
    if text.isascii():
        # Several times quicker than the pattern.
        return tuple(text.encode().translate(_ASCII_WORDS).decode().split())
    return tuple(_WORD.findall(text.casefold()))


class ErasedWording:
    """The wording that erased documents had, and that no remaining document has.

    Each question is asked twice. The first time it is only noted, and the answer is no. `search` then reads the
    documents once for all the questions, and from then on the answers are true.

    Attributes:
        found: The terms and texts for which the answer has been yes.
    """

    def __init__(self, stop_words: Collection[str]) -> None:
        self.found: set[str] = set()
        self._stop_words = stop_words
        self._has_searched = False
        self._terms: set[Phrase] = set()
        self._runs: set[Phrase] = set()
        self._templates: set[Phrase] = set()

    def has_term(self, term: str) -> bool:
        """Tell whether a term that was learned from the texts is in none that remains."""
        return self._answer(term, self._terms, [words_of(term)])

    def is_in(self, text: str) -> bool:
        """Tell whether a name or a sentence holds a word, or a run of words, that only erased documents had."""
        words = words_of(text)
        return self._answer(text, self._runs, [words, *self._runs_in(words)])

    def has_template(self, template: str) -> bool:
        """Tell whether only erased documents had these words in this order, with any numbers and names between."""
        return self._answer(template, self._templates, [words_of(template)])

    def search(self, erased: Iterable[str], remaining: Iterable[str]) -> None:
        """Answer the questions that have been noted, from the texts of the erased and of the remaining documents."""
        runs, templates = _not_in(erased, self._runs, self._templates)
        # A term need not be in an erased text that is still stored: it may be from a wording that has expired.
        phrases = self._terms | (self._runs - runs)
        phrases, self._templates = _not_in(remaining, phrases, self._templates - templates)
        self._terms = self._runs = phrases
        self._has_searched = True

    def identity(self) -> list[list[Phrase]]:
        """Return all that the answers depend on, for a fingerprint."""
        return [sorted(self._terms), sorted(self._templates)]

    def _answer(self, text: str, known: set[Phrase], phrases: list[Phrase]) -> bool:
        if not self._has_searched:
            known.update(filter(None, phrases))
            return False
        if known.isdisjoint(phrases):
            return False
        self.found.add(text)
        return True

    def _runs_in(self, words: Phrase) -> Iterator[Phrase]:
        """Yield the short runs that start and end with a content word. "Fees and" is nobody's own phrase."""
        for start, first in enumerate(words):
            if first not in self._stop_words:
                for end in range(start, min(start + _LONGEST_RUN, len(words))):
                    is_one_character = end == start and len(first) == 1
                    if words[end] not in self._stop_words and not is_one_character:
                        yield words[start : end + 1]


def _not_in(texts: Iterable[str], phrases: set[Phrase], templates: set[Phrase]) -> tuple[set[Phrase], set[Phrase]]:
    """Return the phrases and the templates that none of the texts has. Reading stops once all have been found."""
    # Each is filed under its longest word, which is likely its rarest, and tried only on texts that have that word.
    missing: dict[str, set[tuple[Phrase, bool]]] = defaultdict(set)
    for phrase in phrases:
        missing[max(phrase, key=len)].add((phrase, False))
    for template in templates:
        missing[max(template, key=len)].add((template, True))

    for text in texts:
        if not missing:
            break
        words = words_of(text)
        distinct = set(words)
        for word in missing.keys() & distinct:
            possible = [wanted for wanted in missing[word] if distinct.issuperset(wanted[0])]
            missing[word].difference_update(wanted for wanted in possible if _has(words, *wanted))
            if not missing[word]:
                del missing[word]

    left = [wanted for group in missing.values() for wanted in group]
    return {phrase for phrase, has_gaps in left if not has_gaps}, {phrase for phrase, has_gaps in left if has_gaps}


def _has(words: Phrase, wanted: Phrase, may_have_gaps: bool) -> bool:
    if may_have_gaps:
        rest = iter(words)
        return all(word in rest for word in wanted)
    return len(wanted) == 1 or f" {' '.join(wanted)} " in f" {' '.join(words)} "
