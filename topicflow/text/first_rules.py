"""The word and sentence rules of `text.rules` 1, which are spaCy's. Stored results depend on their every detail."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import Any

from topicflow.text.markup import blank_out_markup
from topicflow.text.spacy_pipelines import MAX_CACHED_FORMS, blocks, load_pipeline
from topicflow.text.unspaced import HAN_OR_KANA, UnspacedSplitter
from topicflow.text.words import BREAK, MAX_WORD_LENGTH

# Punctuation that a word may have, as in "e-mail", "AT&T" and "C++".
_MARKS_IN_WORD = re.compile(r"(?<=\w)[-.&_](?=\w)|(?<=\w)(?:\+\+|#)$")
_OPENING_MARKS = "\"'“‘«„([¿¡"


class SpacySplitter:
    """Finds sentences and words with spaCy's tokeniser for the first of `languages`, or with a named pipeline."""

    def __init__(self, languages: list[str], spacy_model: str | None, keep: Collection[str]) -> None:
        self.keep = keep
        self.languages = languages
        self.spacy_model = spacy_model
        self._unspaced = UnspacedSplitter(languages)
        self._word_cache: dict[int, str] = {}

    def split(self, text: str) -> tuple[list[int], list[tuple[int, str]]]:
        """Return the offsets at which spaCy starts a sentence, and (offset, word or `BREAK`) for each token."""
        nlp = self._spacy_pipeline()
        is_japanese = self._unspaced.is_japanese(text)
        starts: list[int] = []
        words: list[tuple[int, str]] = []
        for block_start, block in blocks(blank_out_markup(text)):
            # Arrays, because making an object of each token takes longer than finding it.
            tokens = nlp(block).to_array(["ORTH", "LEMMA", "IDX", "SENT_START"])
            forms, lemmas, token_offsets, starts_sentence = tokens.T
            token_offsets += block_start
            starts += token_offsets[starts_sentence == 1].tolist()
            words += self._words_of_tokens(
                forms.tolist(), lemmas.tolist(), token_offsets.tolist(), nlp.vocab.strings, is_japanese
            )
        return [_adjusted_start(text, offset) for offset in starts], words

    def _spacy_pipeline(self) -> Any:
        """The spaCy pipeline, loaded afresh if it has met too many forms."""
        if len(self._word_cache) > MAX_CACHED_FORMS:
            self._word_cache.clear()
            load_pipeline.cache_clear()
        return load_pipeline(self.languages[0], self.spacy_model)

    def _words_of_tokens(
        self, forms: list[int], lemmas: list[int], offsets: list[int], strings: Any, is_japanese: bool
    ) -> Iterator[tuple[int, str]]:
        """Yield (offset, word or `BREAK`) for spaCy's tokens.

        `forms` and `lemmas` are hashes in `strings`. A blank pipeline gives 0 for every lemma.
        """
        word_cache = self._word_cache
        for form, lemma, offset in zip(forms, lemmas, offsets, strict=True):
            key = form + lemma
            word = word_cache.get(key)
            if word is not None:
                yield offset, word
                continue
            token = strings[form]
            if token.isspace():
                if token.count("\n") > 1:
                    yield offset, BREAK
            elif not token.isascii() and HAN_OR_KANA.search(token):
                for part_offset, part in self._unspaced.split(token, offset, is_japanese):
                    yield part_offset, self._word_or_break(part)
            else:
                word = self._word_or_break(strings[lemma or form])
                word_cache[key] = word
                yield offset, word

    def _word_or_break(self, token: str) -> str:
        """The token as a word if it is one or is listed in `keep`, and otherwise a break."""
        if word := _normalised_word(token):
            return word
        return token if token.lower() in self.keep else BREAK


@lru_cache(maxsize=200_000)
def _normalised_word(token: str) -> str:
    """The token in Unicode's NFKC form if it is a word, and otherwise a break."""
    if token.isascii() and token.isalpha():
        return token if len(token) <= MAX_WORD_LENGTH else BREAK
    word = unicodedata.normalize("NFKC", token)
    return word if _is_word(word) and len(word) <= MAX_WORD_LENGTH else BREAK


def _is_word(token: str) -> bool:
    """Whether a token starts with a letter, has only letters and digits, and is at most half digits."""
    categories = [unicodedata.category(character)[0] for character in _MARKS_IN_WORD.sub("", token)]
    if not categories or categories[0] != "L":
        return False
    # Combining marks (M) count as letters: Indic scripts write their vowels with them.
    return set(categories) <= {"L", "M", "N"} and categories.count("N") <= len(categories) / 2


def _adjusted_start(text: str, offset: int) -> int:
    """Move one of spaCy's sentence starts past leading space, and back over an opening quote or bracket."""
    while offset < len(text) and text[offset].isspace():
        offset += 1
    before_marks = offset
    while before_marks > 0 and text[before_marks - 1] in _OPENING_MARKS:
        before_marks -= 1
    # A quote with no space before it closes the previous sentence.
    if before_marks > 0 and text[before_marks - 1].isspace():
        return before_marks
    return offset
