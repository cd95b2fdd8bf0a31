"""Each language's stop words and abbreviations, from the two lists in `lists/`.

They are derived from spaCy's, and shipped because importing spaCy takes seconds and imports torch.
"""

from functools import cache
from pathlib import Path

LISTS = Path(__file__).with_name("lists")


@cache
def listed_stop_words(language: str) -> frozenset[str]:
    """A language's stop words in lower case, or an empty set if it has no list."""
    return _read(LISTS / "stop-words.txt", language)


@cache
def listed_abbreviations(language: str) -> frozenset[str]:
    """A language's abbreviations without their last full stop, or an empty set if it has no list."""
    return _read(LISTS / "abbreviations.txt", language)


def _read(path: Path, language: str) -> frozenset[str]:
    """The words of the lines that start with this language's code."""
    lines = path.read_text("utf-8").splitlines()
    return frozenset(word for line in lines if line.startswith(f"{language} ") for word in line.split()[1:])
