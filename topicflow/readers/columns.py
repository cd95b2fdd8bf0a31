"""Which columns hold the text, the id and the date."""

from collections.abc import Sequence
from dataclasses import dataclass

from topicflow.errors import InputError, suggest
from topicflow.notices import notify
from topicflow.readers.document import InputSettings, Record
from topicflow.readers.grid import plain_name

UNIT_FIELDS = ("units", "speakers", "start_seconds", "end_seconds")
# A column is taken for the text only if it has this many times the words of any other.
_CLEAR_LEAD = 2.0


@dataclass(frozen=True)
class Columns:
    """Names in the form of `plain_name`."""

    text: list[str]
    id: str
    date: str


def choose_columns(source: str, sample: Sequence[Record], settings: InputSettings) -> Columns:
    names = {plain_name(name): name for record in sample for name in record.fields}
    wanted = [("--text", name) for name in settings.text] + [("--id", settings.id), ("--date", settings.date)]
    for flag, name in wanted:
        if name and plain_name(name) not in names:
            raise InputError(f"{source}: no column {name!r} (named by {flag}). {suggest(name, names.values())}")
    id_column, date_column = plain_name(settings.id or "id"), plain_name(settings.date or "date")
    if settings.text:
        text = [plain_name(name) for name in settings.text]
    elif "text" in names or any(isinstance(record.fields.get("units"), list) for record in sample):
        text = ["text"]
    else:
        others = [name for key, name in names.items() if key not in (id_column, date_column)]
        text = [plain_name(_detect_text(source, sample, others))]
    return Columns(text, id_column, date_column)


def _detect_text(source: str, sample: Sequence[Record], names: list[str]) -> str:
    # Distinct values only: a category repeated on every row is not the text, however long its name.
    words = {
        name: sum(map(_word_count, {v for record in sample if isinstance(v := record.fields.get(name), str)}))
        for name in names
    }
    ranked = sorted((name for name in names if words[name]), key=lambda name: -words[name])
    if not ranked:
        raise InputError(f"{source}: no column holds text (found: {', '.join(names)}). Name one with --text.")
    rivals = [name for name in ranked if words[name] * _CLEAR_LEAD > words[ranked[0]]]
    if len(rivals) > 1:
        raise InputError(
            f"{source}: the text could be in {' or '.join(map(repr, rivals))}. "
            "Name the column with --text; give the flag twice to join two."
        )
    if len(ranked[0].split()) > 6 and ranked[0].rstrip().endswith((".", "!")):
        raise InputError(
            f"{source}: the first row, {ranked[0]!r:.60}, looks like data. "
            "Add a header row, or name that column with --text."
        )
    notify(f"{source}: using column {ranked[0]!r} as the text. Use --text to choose another.")
    return ranked[0]


def _word_count(value: str) -> float:
    """Roughly, so that scripts without spaces count too."""
    unspaced = sum("\u2e80" <= character <= "\u9fff" for character in value)
    return sum(word.strip(".,;:!?\"'()").isalpha() for word in value.split()) + unspaced / 2
