"""Splitting a text into sentences and words, by language and with no download."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from topicflow.errors import ConfigError
from topicflow.support.notices import notify
from topicflow.text.placeholders import holds_only_placeholders
from topicflow.text.sentences import SentenceEnds, sentence_starts
from topicflow.text.stems import lemmas
from topicflow.text.words import WordSplitter, blank_out_markup

# Raise this with any change to the words or sentences of a text, so that stored ones are worked out again.
_VERSION = 3

# A process seldom uses more settings by turns, and each splitter's cache of words may take tens of megabytes.
_KEPT_SPLITTERS = 4


@dataclass(frozen=True)
class Analysis:
    """The sentences and words of one text.

    Attributes:
        sentence_starts: The character offset of each sentence, rising from 0.
        words: The words in their own case, stop words included, with a `BREAK` for anything else between them.
        offsets: The character offset of each entry of `words`.

    """

    sentence_starts: list[int]
    words: list[str]
    offsets: list[int]


class Analyzer:
    """Splits texts into sentences and words.

    `languages` give the abbreviations and clitics. Chinese and Japanese are split wherever they occur.
    `spacy_model` names an installed spaCy pipeline, whose lemmas then stand for the words. `keep` has tokens, in
    lower case, that count as words even if they look like numbers or codes.
    """

    def __init__(
        self,
        languages: Sequence[str] = ("en",),
        *,
        spacy_model: str | None = None,
        keep: Collection[str] = (),
    ) -> None:
        self.keep = frozenset(keep)
        self.languages = list(languages)
        self.spacy_model = spacy_model
        if self.languages[0] == "th" and not spacy_model:
            notify("Thai is split at spaces only, so keywords may be clauses.")

    @property
    def identity(self) -> list[Any]:
        """The settings that the results depend on, for a fingerprint."""
        return [self.languages, self.spacy_model, _VERSION]

    def analyze(self, text: str) -> Analysis:
        """Find the sentences and words of a text."""
        words: list[str] = []
        offsets: list[int] = []
        for offset, word in self._tokens(blank_out_markup(text)):
            # A break is kept only after a word.
            if word or (words and words[-1]):
                words.append(word)
                offsets.append(offset)
        return Analysis(self.sentence_starts(text), words, offsets)

    def sentence_starts(self, text: str) -> list[int]:
        """Find the offset of each sentence of a text."""
        return sentence_starts(text, _sentence_ends(tuple(self.languages)).find(text))

    def _tokens(self, text: str) -> Iterable[tuple[int, str]]:
        """(offset, word or `BREAK`) for each token, with lemmas for the words if a spaCy pipeline is named."""
        tokens = _word_splitter(tuple(self.languages), self.keep).split(text)
        if not self.spacy_model:
            return tokens
        lemma_of_token = lemmas(text, self.spacy_model)
        return [(offset, lemma_of_token.get((offset, word), word)) for offset, word in tokens]


# These are kept apart from an analyser, so that it can be sent to a worker, and finds there the words seen so far.


@lru_cache(maxsize=_KEPT_SPLITTERS)
def _word_splitter(languages: tuple[str, ...], keep: frozenset[str]) -> WordSplitter:
    return WordSplitter(list(languages), keep)


@lru_cache(maxsize=_KEPT_SPLITTERS)
def _sentence_ends(languages: tuple[str, ...]) -> SentenceEnds:
    return SentenceEnds(languages)


def check_languages(codes: Sequence[str]) -> list[str]:
    """Return the codes as a list, or raise `ConfigError` if one does not look like a language code."""
    for code in codes:
        if not re.fullmatch("[a-z]{2,3}", code):
            raise ConfigError(f"text.languages: {code!r} is not a language code. Use ISO 639-1, such as en, de or zh.")
    return list(codes)


def has_words(text: str) -> bool:
    """Whether a text has any letter or digit, other than in placeholders, codes, sound cues and base64."""
    return not holds_only_placeholders(text)


def reason_to_skip(text: str) -> str | None:
    """Why a text can have no topic, or None if it can have one."""
    if has_words(text):
        return None
    if any(map(str.isalnum, text)):
        return "placeholder"
    return "no words" if text.strip() else "empty text"
