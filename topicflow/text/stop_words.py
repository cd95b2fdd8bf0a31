"""Words that say nothing about a text's subject."""

import importlib
import runpy
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from topicflow.notices import notify

# Beyond spaCy's list: what its tokeniser leaves of "dont" and "gonna", titles, greetings, and empty verbs and adverbs.
_MORE_ENGLISH = """
    nt ve ll wo sha gon na ta mr mrs ms hi hello hey dear thanks thank ok okay yes yeah oh uh um hmm etc e.g i.e
    said says saying tell told like know think thought want wanted need needs going getting got gets goes went let
    able try tried trying use uses way thing things lot actually probably maybe including include includes
    shall cannot vs versus instead
"""
# English titles and names turn up in text of every language.
_ENGLISH_IN_TITLES = ["the", "of", "and", "with"]


def stop_words(languages: Sequence[str]) -> set[str]:
    """The stop words of these languages, in lower case, from spaCy's lists."""
    words = set(_MORE_ENGLISH.split() if "en" in languages else _ENGLISH_IN_TITLES)
    for code in languages:
        if listed := listed_stop_words(code):
            words |= listed
        else:
            notify(f"spaCy has no stop words for language {code!r}. List your own in text.stop_words.")
    return words


@cache
def listed_stop_words(code: str) -> frozenset[str]:
    """The stop words that spaCy lists for one language, or an empty set if it has no list."""
    path = language_folder(code) / "stop_words.py"
    if not path.is_file():
        return frozenset()
    try:
        # Running the one file spares the seconds that spaCy takes to import, with torch.
        listed = runpy.run_path(str(path))["STOP_WORDS"]
    except ImportError:
        listed = importlib.import_module(f"spacy.lang.{code}.stop_words").STOP_WORDS
    return frozenset(map(str.lower, listed))


def language_folder(code: str) -> Path:
    """Where spaCy keeps its rules for a language, if it has any."""
    spec = find_spec("spacy")
    assert spec and spec.origin
    return Path(spec.origin).parent / "lang" / code
