"""Keywords, names, examples and a map for topics; titles and summaries for chapters.

A topic is named in four steps:

name_candidates.py  the texts' own phrases; `subjects/` adds general subjects and their fields
name_evidence.py    whether each text bears a candidate out, by having its words or by its meaning
name_ranking.py     the chance that each is usable, and the likeliest that is true of most texts
loose_names.py      failing that: a field, a name with its parts, "Mixed: ...", or keywords

With no encoder only phrases compete, by their words alone. Nothing that is quoted holds an address or a long number.
"""

import re

# The name of a topic with no one subject, by how many of its parts stand out: none, one or several.
_MIXED_NAMES = {
    "en": ("Miscellaneous", "{} and other subjects", "Mixed: {}"),
    "de": ("Verschiedenes", "{} und andere Themen", "Gemischt: {}"),
    "es": ("Temas varios", "{} y otros temas", "Varios: {}"),
    "fr": ("Sujets divers", "{} et autres sujets", "Divers : {}"),
    "it": ("Argomenti vari", "{} e altri argomenti", "Varie: {}"),
    "pt": ("Temas diversos", "{} e outros temas", "Diversos: {}"),
    "nl": ("Diversen", "{} en andere onderwerpen", "Gemengd: {}"),
    "zh": ("杂项", "{}及其他", "混合: {}"),
    "ja": ("その他", "{}とその他", "混在: {}"),
}
_ANY_MIXED_NAME = "|".join(form.format(".+") for forms in _MIXED_NAMES.values() for form in forms)
# A longer list is no longer a name.
_MOST_PARTS = 3


def mixed_name(parts: list[str], language: str) -> str:
    """Name a group that has no one subject, from the names of its parts, largest first."""
    forms = _MIXED_NAMES.get(language, _MIXED_NAMES["en"])
    text = ", ".join(parts[:_MOST_PARTS])
    # "War and conflict and other subjects" would be hard to read.
    return forms[2 if len(text.split()) > 2 else min(len(parts), 2)].format(text)


def is_mixed_name(name: str) -> bool:
    """Return whether a name says that its topic has no one subject. It may be numbered, as in "Miscellaneous (2)"."""
    return bool(re.fullmatch(rf"(?:{_ANY_MIXED_NAME})(?: \(\d+\))?", name))
