"""Base forms of words: stems from Snowball, and lemmas from a spaCy pipeline that the user names."""

import re
import warnings
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from Stemmer import Stemmer

from topicflow.errors import ConfigError

# Snowball's languages since PyStemmer 2.2. Naming them keeps a model's features the same under any later version.
_STEMMED_LANGUAGES = {
    "ar", "ca", "da", "de", "el", "en", "es", "eu", "fi", "fr", "ga", "hi", "hu", "hy",
    "id", "it", "lt", "nb", "ne", "nl", "pt", "ro", "ru", "sr", "sv", "ta", "tr",
}  # fmt: skip

# spaCy keeps every form that it has met, and a large corpus has millions. It is loaded afresh after this many.
_MAX_CACHED_FORMS = 400_000
# spaCy refuses a million characters, and slows well before that.
_MAX_BLOCK_LENGTH = 100_000
# Where to end a block, best first: at a paragraph, a sentence, a line or a word.
_BLOCK_SEPARATORS = ("\n\n", ". ", "。", "\n", " ")
# spaCy strips symbols from a token one at a time, which takes the square of their number.
_LONG_RUN_OF_SYMBOLS = re.compile(r"(?:[^\w\s]|_){500,}")


def stemmer(language: str) -> Callable[[str], str]:
    """Snowball's stemmer for a lower-case word. In a language that has none, each word is its own stem."""
    if language not in _STEMMED_LANGUAGES:
        return str
    return cache(Stemmer("norwegian" if language == "nb" else language).stemWord)


def lemmas(text: str, spacy_model: str) -> dict[tuple[int, str], str]:
    """The lemma that a trained pipeline gives to each token of a text, by the token's offset and form."""
    nlp = _load_pipeline(spacy_model)
    lemma_of_token = {}
    for block_start, block in _blocks(text):
        for token in nlp(block):
            if token.lemma_.strip():
                lemma_of_token[block_start + token.idx, token.text] = token.lemma_
    if len(nlp.vocab) > _MAX_CACHED_FORMS:
        _load_pipeline.cache_clear()
    return lemma_of_token


@cache
def _load_pipeline(spacy_model: str) -> Any:
    """The named spaCy pipeline, without the components that lemmas do not need."""
    with warnings.catch_warnings():  # spaCy's import adds filters of its own.
        import spacy

    try:
        return spacy.load(spacy_model, exclude=["ner", "parser", "senter"])
    except OSError:
        raise ConfigError(
            f"text.spacy_model: spaCy cannot find {spacy_model!r}. Install it, or leave the setting out."
        ) from None


def _blocks(text: str) -> Iterator[tuple[int, str]]:
    """Cut a text into blocks short enough for spaCy, and yield each as (offset, block)."""
    text = _LONG_RUN_OF_SYMBOLS.sub(lambda run: run[0][0].ljust(len(run[0])), text)
    start = 0
    while len(text) - start > _MAX_BLOCK_LENGTH:
        end = _block_end(text, start)
        yield start, text[start:end]
        start = end
    yield start, text[start:]


def _block_end(text: str, start: int) -> int:
    """The offset at which to end a block: at the best separator in its second half, or else at its full length."""
    limit = start + _MAX_BLOCK_LENGTH
    for separator in _BLOCK_SEPARATORS:
        offset = text.rfind(separator, start + _MAX_BLOCK_LENGTH // 2, limit)
        if offset >= 0:
            return offset + 1
    return limit
