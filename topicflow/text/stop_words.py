"""Words that say nothing about a text's subject."""

import importlib
from collections.abc import Sequence
from typing import Any

from topicflow.notices import notify

# Beyond spaCy's list: what its tokeniser leaves of "dont" and "gonna", titles, greetings, and empty verbs and adverbs.
_MORE_ENGLISH = """
    nt ve ll wo sha gon na ta mr mrs ms hi hello hey dear thanks thank ok okay yes yeah oh uh um hmm etc e.g i.e
    said says saying tell told like know think thought want wanted need needs going getting got gets goes went let
    able try tried trying use uses way thing things lot actually probably maybe including include includes
    shall cannot vs versus instead
"""


def stop_words(languages: Sequence[str]) -> set[str]:
    """In lower case, from spaCy's lists."""
    # English titles and names turn up in text of every language.
    words = set(_MORE_ENGLISH.split() if "en" in languages else ["the", "of", "and", "with"])
    for code in languages:
        if module := language_module(f"{code}.stop_words"):
            words |= {word.lower() for word in module.STOP_WORDS}
        else:
            notify(f"spaCy has no stop words for language {code!r}. List your own in text.stop_words.")
    return words


def language_module(name: str) -> Any:
    try:
        return importlib.import_module(f"spacy.lang.{name}")
    except ModuleNotFoundError:
        return None
