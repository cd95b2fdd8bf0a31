"""Search by words: the rules by which a search is read and a text meets it.

The rules are regular expressions that mean the same in Python and in JavaScript. The report gets them as `RULES`, and
its `search.js` applies them in the same steps, so the file and the server find the same texts.
"""

import unicodedata
from dataclasses import dataclass
from functools import lru_cache

import regex

# These scripts put no spaces between words, so each of their characters is a word. So is a sign such as £ or an emoji.
_SINGLE = r"\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Thai}\p{sc=Laoo}\p{sc=Khmr}\p{sc=Mymr}ーｰ\p{Sc}\p{So}%"
_LETTER = rf"[^\p{{P}}\p{{Z}}\p{{S}}\p{{C}}{_SINGLE}]"

# A hyphen, or the apostrophe of "don't". People write such words with it and without.
_JOINER = r"(?:[\-\u00ad\u2010\u2011]|['’](?=[tT]\b))"

# English plurals: what comes before the ending, and the ending in the singular and in the plural.
_PLURALS = [
    (r"(?:[a-z]{2}[a-rt-z]|[a-z][^aeiosu])(?<!^new)", "", "s"),
    (r"[a-z]{2}(?:[sxzo]|[cs]h)", "", "es"),
    (r"[a-z][^aeiou]", "y", "ies"),
    (r"(?:kni|wi|li)", "fe", "ves"),
    (r"(?:l|ea|oa|ar|ie)", "f", "ves"),
    (r"[a-z]{3}s", "is", "es"),
    (r"(?:^|[a-z]{2})", "man", "men"),
    (r"child", "", "ren"),
    (r"pe", "rson", "ople"),
    (r"^f", "oot", "eet"),
    (r"^t", "ooth", "eeth"),
    (r"^m", "ouse", "ice"),
]

# What else a word is found with, and where: the endings of a short English verb, and the articles and prepositions
# that Arabic and Hebrew join to the next word.
_AFFIXES = {
    r"(?<=^[a-z]{3}[^aeiouy])$": ["ed", "ing"],
    r"^(?=\p{sc=Arab})": ["ال", "وال", "بال", "لل", "و", "ب", "ل"],
    r"^(?=\p{sc=Hebr})": ["ה", "וה", "ו", "ב", "ל", "מ", "ש"],
}

_PATTERNS = {
    "word": rf"[{_SINGLE}][\p{{M}}ﾞﾟ]*|{_LETTER}+",
    "compound": rf"(?<!{_LETTER}){_LETTER}+(?:{_JOINER}{_LETTER}+)+",
    # Accents, the vowel signs of Hebrew and Arabic, an emoji's style, and whatever is no part of a word.
    "ignored": r"[\u0300-\u036f\u0591-\u05c7\u064b-\u0652\ufe0f]|[^\p{L}\p{N}\p{M}\p{Sc}\p{So}%]",
    "chunk": r'(-?)(?:["“„«]([^"“”»]*)["“”»]?|([^\s,;、，]+))',
    "character": r"^.\p{M}*$",
    # The words that also find longer ones. "fee" must not find "feel", nor "lives" "livestock", but a shorter word
    # takes endings in most other scripts.
    "open": r"^\p{L}{5,}$(?<![^s]s)|^[^\p{sc=Latn}\p{N}]{3,}$|^\p{sc=Hang}{2}$",
}

_SINGULARS = [(f"(?<={before}){plural}$", singular) for before, singular, plural in _PLURALS]
_INFLECTIONS = [
    *((f"(?<={before}){singular}$", plural) for before, singular, plural in _PLURALS),
    *((place, affix) for place, affixes in _AFFIXES.items() for affix in affixes),
]

# Letters that neither lower case nor the loss of accents brings to their plain spelling.
_SPELLINGS = {"ß": "ss", "ς": "σ", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ı": "i"}

# It stands before each joined compound, so that no phrase runs on into one.
_BREAK = "§"

# Most of any text is made of fewer distinct words than this.
_CACHED_TOKENS = 2**16

RULES = _PATTERNS | {"singulars": _SINGULARS, "inflections": _INFLECTIONS, "spellings": _SPELLINGS, "break": _BREAK}

_COMPILED = {name: regex.compile(pattern) for name, pattern in _PATTERNS.items()}
_RESPELLING = str.maketrans(_SPELLINGS)


@dataclass(frozen=True)
class Term:
    """One thing that a text must have, or must not have.

    Attributes:
        forms: The strings, any one of which its `searchable` text must hold. Each starts with a space, and ends with
            one unless its last word may go on.
        is_excluded: Whether a text that has it is left out.
    """

    forms: tuple[str, ...]
    is_excluded: bool


def parse_terms(search: str) -> list[Term]:
    """Read a search: words that must all occur, "a phrase" in quotes, and -words that must not occur."""
    # Each is a word, or the finished forms of a phrase.
    parts: list[str | Term] = []
    for minus, quoted, bare in _COMPILED["chunk"].findall(search):
        words = _words(quoted or bare)
        if not words:
            continue
        phrase = f" {' '.join(words)} "
        is_short = [bool(_COMPILED["character"].match(word)) for word in words]
        if quoted or all(is_short):
            parts.append(Term((phrase,), bool(minus)))
        elif minus or any(is_short):
            # As in "e-mail", "don't" and "£50", whose parts mean nothing by themselves.
            parts.append(Term((phrase, *_forms("".join(words))), bool(minus)))
        else:
            parts.extend(words)

    terms = []
    for before, part, after in zip([None, *parts], parts, [*parts[1:], None], strict=False):
        if isinstance(part, str):
            # Two words may also be written as one, as "top up" is.
            pairs = [a + b for a, b in ((before, part), (part, after)) if isinstance(a, str) and isinstance(b, str)]
            joined = [f" {form.strip()} " for pair in pairs for form in _forms(pair)]
            part = Term((*_forms(part), *joined), is_excluded=False)
        terms.append(part)
    return terms


def meets(text: str, terms: list[Term]) -> bool:
    """Return whether a text meets all the terms. With no terms, none does."""
    line = searchable(text)
    return bool(terms) and all(any(form in line for form in term.forms) != term.is_excluded for term in terms)


def searchable(text: str) -> str:
    """Return a text's folded words between spaces, and after them each hyphenated compound as one word."""
    tokens = list(map(_searchable_token, text.split()))
    return " " + "".join([words for words, _ in tokens]) + "".join([joined for _, joined in tokens if joined])


@lru_cache(_CACHED_TOKENS)
def _searchable_token(token: str) -> tuple[str, str]:
    """Return the words of a run of characters with no space in it, and its compounds, by which "wifi" finds "Wi-Fi"."""
    if token.isascii() and token.isalnum():
        return f"{token.lower()} ", ""
    compounds = _COMPILED["compound"].findall(token)
    return "".join(f"{word} " for word in _words(token)), "".join(f"{_BREAK} {_fold(word)} " for word in compounds)


def _words(text: str) -> list[str]:
    return list(filter(None, map(_fold, _COMPILED["word"].findall(text))))


@lru_cache(_CACHED_TOKENS)
def _fold(word: str) -> str:
    """Return a word in lower case, without accents, ligatures or full-width letters."""
    bare = _COMPILED["ignored"].sub("", unicodedata.normalize("NFKD", word).lower())
    return unicodedata.normalize("NFC", bare).translate(_RESPELLING)


def _forms(word: str) -> list[str]:
    """Return the `Term.forms` of a word, which are the same for its singular and its plural."""
    words = _rewritten(_rewritten([word], _SINGULARS), _INFLECTIONS)
    return [f" {form}" if _COMPILED["open"].search(form) else f" {form} " for form in words]


def _rewritten(words: list[str], rules: list[tuple[str, str]]) -> list[str]:
    """Return some words, and what each rule makes of each."""
    made = (regex.sub(pattern, ending, word, count=1) for word in words for pattern, ending in rules)
    return list(dict.fromkeys([*words, *made]))
