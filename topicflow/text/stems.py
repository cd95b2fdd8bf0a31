"""Stemming, which tells that two words are forms of one."""

from collections.abc import Callable
from functools import cache

import snowballstemmer

# Snowball's name for each ISO 639-1 code that it has a stemmer for.
_SNOWBALL_NAMES = {
    "ar": "arabic", "ca": "catalan", "da": "danish", "de": "german", "el": "greek", "en": "english",
    "es": "spanish", "eu": "basque", "fi": "finnish", "fr": "french", "ga": "irish", "hi": "hindi",
    "hu": "hungarian", "hy": "armenian", "id": "indonesian", "it": "italian", "lt": "lithuanian",
    "nb": "norwegian", "ne": "nepali", "nl": "dutch", "pt": "portuguese", "ro": "romanian", "ru": "russian",
    "sr": "serbian", "sv": "swedish", "ta": "tamil", "tr": "turkish",
}  # fmt: skip


def stemmer(language: str) -> Callable[[str], str]:
    """Snowball's stemmer for a lower-case word. In a language that has none, each word is its own stem."""
    if language not in _SNOWBALL_NAMES:
        return str
    return cache(snowballstemmer.stemmer(_SNOWBALL_NAMES[language]).stemWord)
