"""Search by words: what a query means, a full-text index of one shard, and where in a text the words are."""

import sqlite3
import threading
import unicodedata
from dataclasses import dataclass

import numpy as np
import regex

# Scripts that put no spaces between words. Each of their characters is indexed as a word, and a query as a phrase.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]"
_WORD = regex.compile(rf"[{_UNSPACED}]|{_LETTER}+", regex.VERSION1)
_TERM = regex.compile(r'(?P<minus>-?)(?:["“„](?P<quoted>[^"“”]*)["“”]?|(?P<bare>\S+))')

# The accents of Latin, Greek and Cyrillic letters, which people often leave out when they type.
_ACCENTS = regex.compile(r"[\u0300-\u036f]")

# As in the report's own search, so that "refunds" finds "refund".
_PLURAL_ENDING = regex.compile(r"(?<=\p{L}{3})(ies|(?<=ss|x|ch|sh)es|(?<![su])s)$")

# A shorter start of a word would find nearly everything.
_SHORTEST_PREFIX = 3

# The index keeps no copy of the texts. Its `ascii` tokenizer takes any other character for a letter.
_CREATE_INDEX = "CREATE VIRTUAL TABLE texts USING fts5(text, content='', columnsize=0, tokenize=ascii)"


@dataclass(frozen=True)
class Term:
    """Words that a text must have in a row, or must not have.

    Attributes:
        words: The words, folded.
        is_prefix: Whether the last word may go on, so that "refund" finds "refunds".
        is_excluded: Whether a text with these words is left out.
    """

    words: tuple[str, ...]
    is_prefix: bool
    is_excluded: bool

    def as_match(self) -> str:
        """Return the term in FTS5's syntax. Words hold only letters and digits, so none can be an operator."""
        phrase = '"' + " ".join(self.words) + '"'
        return f"{phrase} *" if self.is_prefix else phrase

    def as_pattern(self) -> str:
        """Return a regular expression that finds the term in a folded text."""
        # `_fold` spells ß as ss, which would shift the offsets in a text.
        words = [regex.escape(word).replace("ss", "(?:ss|ß)") for word in self.words]
        pattern = r"[\W_]*".join(words)
        if regex.match(_LETTER, self.words[0], regex.VERSION1):
            pattern = f"(?<!{_LETTER}){pattern}"
        if regex.match(_LETTER, self.words[-1], regex.VERSION1):
            pattern += f"{_LETTER}*" if self.is_prefix else f"(?!{_LETTER})"
        return pattern


def parse_terms(query: str) -> list[Term]:
    """Read a query: words that must all occur, "a phrase" in quotes, and -words that must not occur."""
    terms = []
    for match in _TERM.finditer(query):
        words = tuple(_WORD.findall(_fold(match["bare"] or match["quoted"])))
        if not words:
            continue
        is_prefix = bool(match["bare"]) and len(words[-1]) >= _SHORTEST_PREFIX
        if is_prefix:
            words = (*words[:-1], _PLURAL_ENDING.sub("", words[-1]))
        terms.append(Term(words, is_prefix, is_excluded=bool(match["minus"])))
    return terms


class WordIndex:
    """A full-text index of some texts, in memory."""

    def __init__(self, texts: list[str]) -> None:
        self._size = len(texts)
        self._lock = threading.Lock()
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        self._database.execute("PRAGMA temp_store = MEMORY")
        self._database.execute(_CREATE_INDEX)
        rows = enumerate(map(_as_indexed, texts))
        with self._database:
            self._database.executemany("INSERT INTO texts (rowid, text) VALUES (?, ?)", rows)

    def __del__(self) -> None:
        self._database.close()

    def matches(self, terms: list[Term]) -> np.ndarray:
        """Return whether each text meets all the terms. With no terms, none does."""
        matches = np.full(self._size, bool(terms))
        for term in terms:
            has_term = np.zeros(self._size, bool)
            has_term[self._rows_with(term)] = True
            matches &= ~has_term if term.is_excluded else has_term
        return matches

    def _rows_with(self, term: Term) -> np.ndarray:
        # One string comes back much sooner than a Python tuple for each row.
        query = "SELECT coalesce(group_concat(rowid), '') FROM texts WHERE texts MATCH ?"
        with self._lock:
            (rows,) = self._database.execute(query, [term.as_match()]).fetchone()
        return np.fromstring(rows, np.int64, sep=",")


def first_match(text: str, terms: list[Term]) -> int | None:
    """Return the offset of the first of the wanted terms in a text, if it has any."""
    patterns = [term.as_pattern() for term in terms if not term.is_excluded]
    if not patterns:
        return None
    match = regex.search("|".join(patterns), _fold_in_place(text), regex.VERSION1)
    return match.start() if match else None


def _fold(text: str) -> str:
    """Return a text in lower case, without accents, ligatures or full-width letters."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).casefold()


def _fold_in_place(text: str) -> str:
    """Fold a text so that every character keeps its offset."""
    if text.isascii():
        return text.lower()
    folded = {ord(character): _fold(character) for character in set(text)}
    return text.translate({code: letter for code, letter in folded.items() if len(letter) == 1})


def _as_indexed(text: str) -> str:
    """Return a text as the index reads it. SQLite parts the words of an ASCII text as `_WORD` does, and sooner."""
    return text if text.isascii() else " ".join(_WORD.findall(_fold(text)))
