"""Rebuild the stop words and abbreviations in topicflow/text/lists from the installed spaCy.

python -m training.word_lists
"""

import pkgutil
import textwrap
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec

import regex
import spacy
import spacy.lang

from topicflow.text.word_lists import LISTS


def stop_words(language: str) -> set[str]:
    """Return the stop words that spaCy lists for a language, in lower case."""
    listed = spacy.util.get_lang_class(language).Defaults.stop_words
    # An entry with a space in it could match no word.
    return {word.lower() for word in listed if word.split() == [word]}


def abbreviations(language: str) -> set[str]:
    """Return the abbreviations among a language's own tokeniser exceptions, without their last full stop."""
    module = f"spacy.lang.{language}.tokenizer_exceptions"
    if not find_spec(module):
        return set()
    in_every_language = spacy.util.get_lang_class("xx").Defaults.tokenizer_exceptions
    exceptions = import_module(module).TOKENIZER_EXCEPTIONS.keys() - in_every_language.keys()
    # "a.m." may be listed only after an hour, as "9a.m.".
    matches = [regex.fullmatch(r"\d*(\p{L}[\w.]*)\.", exception) for exception in exceptions]
    return {match[1] for match in matches if match}


def write_list(name: str, title: str, words_of: Callable[[str], set[str]]) -> None:
    """Write one list, with the words of every language that spaCy has."""
    lines = [
        f"# {title}. Each line starts with its language's code.",
        f"# Derived from spaCy {spacy.__version__} by training/word_lists.py. Its licence is in LICENSE-spaCy.txt.",
    ]
    for language in sorted(module.name for module in pkgutil.iter_modules(spacy.lang.__path__) if module.ispkg):
        words = " ".join(sorted(words_of(language)))
        wrapped = textwrap.wrap(words, 116, break_long_words=False, break_on_hyphens=False)
        lines += [f"{language} {line}" for line in wrapped]
    (LISTS / name).write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    write_list("stop-words.txt", "Stop words, in lower case", stop_words)
    write_list("abbreviations.txt", "Abbreviations, without their last full stop", abbreviations)
