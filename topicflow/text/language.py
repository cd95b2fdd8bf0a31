"""Which languages a corpus is in."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

from topicflow.hashing import text_key

SAMPLE_SIZE = 400
_LEAST_SHARE = 0.15
_SURE = 0.9
_FEWEST_WORDS = 8


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def detect_languages(texts: Sequence[str]) -> list[str]:
    """ISO 639-1 codes of the languages that hold a real share of the texts, commonest first."""
    sample = [text[:1000] for text in sorted(set(texts), key=text_key)[:SAMPLE_SIZE] if any(map(str.isalpha, text))]
    guesses = [_identifier().classify(text) for text in sample]
    votes = Counter(language for language, probability in guesses if probability >= _SURE)
    if votes.total() < len(sample) / 4:
        # The texts are too short to tell one by one, and the few sure votes are not typical.
        votes = Counter([_identifier().classify(" ".join(sample))[0]])
    words = {word for text in sample for word in text.lower().split()}
    if len(words) < _FEWEST_WORDS and all(map(str.isascii, words)):
        return ["en"]  # Any guess would be noise, and a wrong one costs the download of another encoder.
    merged: Counter[str] = Counter()
    for language, count in votes.items():
        merged[_SPACY_CODES.get(language, language)] += count
    return [code for code, count in merged.most_common() if count >= _LEAST_SHARE * merged.total()] or ["en"]


# The identifier tells apart some varieties that share a tokeniser and stop words. `zxx` is "no language".
_SPACY_CODES = {"no": "nb", "wuu": "zh", "yue": "zh", "pcm": "en", "zxx": "en", "arz": "ar", "ary": "ar"}
