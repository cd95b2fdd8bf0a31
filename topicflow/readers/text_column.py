"""Finding the column that holds a table's text, when none is named."""

import re
import unicodedata
from collections.abc import Sequence

from topicflow.errors import TextColumnError
from topicflow.notices import notify
from topicflow.readers.document import Record

# A column is taken for the text only if it has this many times the words of any other. A closer call is the user's.
_MIN_WORD_COUNT_RATIO = 2.0

# A column name that has more words than this and ends like a sentence is probably a row of data.
_MAX_COLUMN_NAME_WORDS = 6

# Scripts that have no spaces to count words by, and about how many characters a word has in each.
_CHARACTERS_PER_WORD = {
    re.compile("[\u2e80-\u9fff]"): 2,  # Chinese and Japanese.
    re.compile("[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff]"): 4,  # Thai, Lao, Tibetan, Burmese and Khmer.
}

# The start of a text shows whether it is prose, so the rest need not be looked at.
_SAMPLE_CHARACTERS = 2000


def detect_text_column(source: str, sample: Sequence[Record], names: list[str]) -> str:
    """Announce and return the column that has clearly the most words. Raise TextColumnError if none has."""
    word_counts = {name: _column_word_count(sample, name) for name in names}
    ranked = [name for name in names if word_counts[name]]
    ranked.sort(key=lambda name: word_counts[name], reverse=True)
    if not ranked:
        raise TextColumnError(f"{source}: no column holds text (found: {', '.join(names)}). Name one with --text.")

    best = ranked[0]
    plausible = [name for name in ranked if word_counts[name] * _MIN_WORD_COUNT_RATIO > word_counts[best]]
    if len(plausible) > 1:
        raise TextColumnError(
            f"{source}: the text could be in {' or '.join(map(repr, plausible))}. "
            "Name the column with --text; give the flag twice to join two."
        )
    if len(best.split()) > _MAX_COLUMN_NAME_WORDS and best.rstrip().endswith((".", "!")):
        raise TextColumnError(
            f"{source}: the first row, {best!r:.60}, looks like data. "
            "Add a header row, or name that column with --text."
        )
    notify(f"{source}: using column {best!r} as the text. Use --text to choose another.")
    return best


def _column_word_count(sample: Sequence[Record], name: str) -> float:
    """Count the words in a column's distinct strings, so that a category repeated on every row counts once."""
    values = [record.fields.get(name) for record in sample]
    distinct_texts = {value for value in values if isinstance(value, str)}
    return sum(_estimate_word_count(text) for text in distinct_texts)


def _estimate_word_count(text: str) -> float:
    """Estimate the number of words in a text, leaving out numbers and codes, and allowing for unspaced scripts."""
    start = text[:_SAMPLE_CHARACTERS]
    if not start:
        return 0
    count: float = sum(1 for token in start.split() if _is_word(token))
    for script, word_length in _CHARACTERS_PER_WORD.items():
        count += len(script.findall(start)) / word_length
    return count * len(text) / len(start)


def _is_word(token: str) -> bool:
    """Tell whether a token is letters, with any vowel marks, apostrophes and joiners, and punctuation at its ends."""
    if token.isalpha():
        return True
    # One letter for each character: Letter, Mark, Punctuation, Control and so on.
    categories = "".join(unicodedata.category(character)[0] for character in token if character not in "'’")
    return re.fullmatch("P*L[LMC]*P*", categories) is not None
