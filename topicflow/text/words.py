"""Finding the words of a text."""

import unicodedata
from collections.abc import Collection, Iterator
from functools import lru_cache

import regex

from topicflow.text.sentence_ends import listed_abbreviations
from topicflow.text.unspaced import HAN_OR_KANA, UNSPACED_RUN, UnspacedSplitter

# Stands for punctuation, numbers and markup in a list of words: no phrase may cross it.
BREAK = ""

# Anything longer is a code or encoded data.
MAX_WORD_LENGTH = 40
# Names such as "401k", "A320" and "ISO-9001" have up to this many digits. More make an order or account number.
_MAX_DIGITS = 4
# Enough for the common forms of a large corpus, in tens of megabytes.
_MAX_CACHED_TOKENS = 200_000

_LETTER_OR_DIGIT = r"[[\p{L}\p{N}]--[\u3005\u3040-\u30ff\u3400-\u9fff]]"
# Indic scripts write their vowels as combining marks (M).
_STRETCH = rf"{_LETTER_OR_DIGIT}[{_LETTER_OR_DIGIT}\p{{M}}]*+"
_JOINER = (
    r"[\-\u2010\u2011&_'’·׳״]"  # As in "e-mail", "AT&T", "O'Brien" and Catalan "col·legi".
    r"|(?<=\p{Hebrew})\"(?=\p{Hebrew})"  # A Hebrew acronym, as it is typed.
    r"|\.(?!(?<=\p{Ll}\.)\p{Lu}|(?<=\d\.)\p{L})|\.(?=(?i:net|js)\b)"  # As in "node.js" and "v2.1", but not "end.Next".
    r"|(?<![\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}])\p{Cf}++"  # Invisible. In these scripts it parts words.
)
_TOKEN = regex.compile(
    r"[A-Za-z]++(?= )"  # Most tokens, so it comes first.
    rf"|(?:\p{{Sc}}|\d++[.,:])\d(?:[.,:]?{_STRETCH})*"  # An amount or a time: "$5m", "2.5GB", "9:30am".
    r"|(?<![\w.])\.(?i:net)\b"  # The one common name that starts with a full stop.
    r"|[A-Za-z]#(?![A-Za-z\d])"  # As in "C#".
    rf"|{_STRETCH}(?:(?:{_JOINER}){_STRETCH})*+(?:\+\+(?![A-Za-z+]))?"
    rf"|{UNSPACED_RUN}"
    r"|\n[^\S\n]*+\n"  # A blank line.
    r"|[^\s\p{L}\p{N}\p{Sc}.]++|\S",
    regex.VERSION1,
)

# A number with an ordinal's ending, a magnitude or a unit. "5G", "4K" and "401k" are names, and do not match.
_QUANTITY = regex.compile(
    r"\d+-?(?i:st|nd|rd|th|e|er|re|[eè]me|te|ten|de|ste|o|[ыоаи]?[йяех]|го"
    r"|s|am|pm|h|hrs?|mins?|secs?|ms|(?:minute|hour|day|week|month|year|yr|jährig)[\w-]*"
    r"|m|mn|bn|x|[kmgt]b|[kmg]bps|[kmg]?hz|px|pt|em|[kcm]m|ft|in|mph|[km]g|lbs?|oz|ml|usd|eur|gbp)"
    r"|\d{1,2}[kap]|\d+0[kK]|\d{2,}g|\d+x\d+|0x\w+"
)
_INVISIBLE = regex.compile(r"\p{Cf}")
# The half-space and the joiner, which Persian and Indic scripts spell with.
_INVISIBLE_BUT_NOT_SPELLING = regex.compile(r"[\p{Cf}--[\u200c\u200d]]", regex.VERSION1)
_PLAIN_PUNCTUATION = str.maketrans({"’": "'", "ʼ": "'", "\u2010": "-", "\u2011": "-"})

# English contractions that hold no content word: those with "n't", and those often typed with no apostrophe.
_ENGLISH_CONTRACTION = (
    r"\w+n't|(?:do|does|did|is|are|was|were|has|have|had|ca|wo|ai|could|should|would)nt"
    r"|im|ive|you(?:re|ve|ll|d)|they(?:re|ve|ll|d)|weve|(?:that|what|there|he|she)s|gonna|gotta|wanna|y'all"
)
_ENGLISH_CLITIC = r"(?:'(?:s|d|m|ll|re|ve))+"
# Articles, pronouns and endings that a language attaches to a word, as patterns for before it and after it.
_CLITICS_BEFORE = {
    "ca": r"[dlmnst]'",
    "fr": r"(?:[cdjlmnst]|\w*qu)'",
    "it": r"(?:[cdlmnstv]|un|gl|\w*ll|quest|tutt|senz|nessun|com|dov|cos|anch)'",
}
_CLITICS_AFTER = {
    "az": r"'\w+",
    "fr": r"(?<!rendez)(?:-t)?-(?:je|tu|ils?|elles?|on|nous|vous|ce|moi|toi|lui|les?|la|y|en)",
    "tr": r"'\w+",
}


class WordSplitter:
    """Finds words by patterns over Unicode's classes of characters.

    `keep` has tokens, in lower case, that count as words even if they look like numbers or codes.
    """

    def __init__(self, languages: list[str], keep: Collection[str] = ()) -> None:
        self._keep = keep
        # Those in capitals, such as "U.S.", are names.
        self._abbreviations = {word for code in languages for word in listed_abbreviations(code) if not word.isupper()}
        self._unspaced = UnspacedSplitter(languages)
        self._contraction = regex.compile(_ENGLISH_CONTRACTION, regex.IGNORECASE) if "en" in languages else None
        before = "|".join(_CLITICS_BEFORE[code] for code in languages if code in _CLITICS_BEFORE)
        after = "|".join([_ENGLISH_CLITIC, *(_CLITICS_AFTER[code] for code in languages if code in _CLITICS_AFTER)])
        self._clitics = regex.compile(rf"(?P<before>{before})?(?P<word>.+?)(?P<after>{after})?", regex.IGNORECASE)
        self._cached_parts = lru_cache(_MAX_CACHED_TOKENS)(self._parts)

    def split(self, text: str) -> Iterator[tuple[int, str]]:
        """Yield (offset, word or `BREAK`) for everything in a text but its spaces."""
        is_japanese = self._unspaced.is_japanese(text)
        for match in _TOKEN.finditer(text):
            token = match[0]
            offset = match.start()
            if not token.isascii() and HAN_OR_KANA.match(token):
                for part_offset, part in self._unspaced.split(token, offset, is_japanese):
                    yield part_offset, self._word_or_break(part)
            elif token in self._abbreviations and text.startswith(".", match.end()):
                yield offset, BREAK
            else:
                for position, word in self._cached_parts(token):
                    yield offset + position, word

    def _parts(self, token: str) -> list[tuple[int, str]]:
        """A token's word, with a break for any clitic on either side, each after its position in the token."""
        if token.isspace() or len(token) > 2 * MAX_WORD_LENGTH:
            return [(0, BREAK)]
        plain = token.translate(_PLAIN_PUNCTUATION)
        if plain.lower() in self._keep:
            return [(0, plain)]
        if self._contraction and self._contraction.fullmatch(plain):
            return [(0, BREAK)]

        match = self._clitics.fullmatch(plain)
        parts = [(match.start("word"), self._word_or_break(match["word"]))]
        if match["before"]:
            parts.insert(0, (0, BREAK))
        if match["after"]:
            parts.append((match.start("after"), BREAK))
        return parts

    def _word_or_break(self, token: str) -> str:
        """The token in Unicode's NFKC form and without invisible characters if it is a word, and otherwise a break."""
        word = token
        if not token.isascii():
            visible = _INVISIBLE.sub("", token)
            word = visible if visible.isascii() else _INVISIBLE_BUT_NOT_SPELLING.sub("", token)
            word = unicodedata.normalize("NFKC", word)
        is_word = _is_word(word) and (token[0].isalnum() or token[0] == ".")
        return word if is_word or word.lower() in self._keep else BREAK


def _is_word(token: str) -> bool:
    """Whether a token has a letter, and is neither a quantity nor a code."""
    if len(token) > MAX_WORD_LENGTH:
        return False
    if token.isalpha():
        return True
    if sum(map(str.isdigit, token)) > _MAX_DIGITS or not any(map(str.isalpha, token)):
        return False
    return not regex.match(r"\d+[.,:]", token) and not _QUANTITY.fullmatch(token)
