"""Detecting which languages a corpus is in."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

from topicflow.hashing import text_key

# This many texts give each language's share to within a few points.
SAMPLE_SIZE = 400
# The start of a text is enough to tell its language.
_SAMPLE_CHARACTERS = 1000
# A language with a smaller share is taken for quotations or wrong guesses.
_MIN_SHARE = 0.15
# Only a confident guess counts as a vote: short texts are often guessed wrongly.
_MIN_PROBABILITY = 0.9
# With fewer confident guesses than this share of the texts, those few are not typical.
_MIN_CONFIDENT_SHARE = 0.25
# A guess from fewer distinct ASCII words would be noise, and a wrong one costs the download of another encoder.
_MIN_DISTINCT_WORDS = 8
# The identifier tells apart some varieties that share a tokeniser and stop words. `zxx` is "no language".
_SPACY_CODES = {"no": "nb", "wuu": "zh", "yue": "zh", "pcm": "en", "zxx": "en", "arz": "ar", "ary": "ar"}


def detect_languages(texts: Sequence[str]) -> list[str]:
    """The ISO 639-1 codes of the languages that have a real share of the texts, commonest first.

    It is English where there is too little text to tell. The order of the texts does not matter.
    """
    in_hash_order = sorted(set(texts), key=text_key)
    sample = [text[:_SAMPLE_CHARACTERS] for text in in_hash_order[:SAMPLE_SIZE] if any(map(str.isalpha, text))]
    words = {word for text in sample for word in text.lower().split()}
    if len(words) < _MIN_DISTINCT_WORDS and all(map(str.isascii, words)):
        return ["en"]

    votes = Counter(_SPACY_CODES.get(language, language) for language in _guess_languages(sample))
    languages = [code for code, count in votes.most_common() if count >= _MIN_SHARE * votes.total()]
    return languages or ["en"]


def _guess_languages(texts: list[str]) -> list[str]:
    """The language of each text that can be told with confidence, or one guess for them all if few can."""
    guesses = [_identifier().classify(text) for text in texts]
    confident = [language for language, probability in guesses if probability >= _MIN_PROBABILITY]
    if len(confident) >= _MIN_CONFIDENT_SHARE * len(texts):
        return confident
    language, _ = _identifier().classify(" ".join(texts))
    return [language]


@cache
def _identifier() -> Any:
    """The language identifier, loaded once."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
