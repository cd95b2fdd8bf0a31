"""The clean stage: the spans of each text that are hidden from the encoder and the vocabulary."""

from functools import partial

import pyarrow as pa

from topicflow.embed.protocol import Advance
from topicflow.pipeline.corpus import SPAN_LISTS
from topicflow.pipeline.row_stage import RowStage
from topicflow.support.files import text_key
from topicflow.text.cleaning.cleaner import Cleaner
from topicflow.text.cleaning.junk import as_non_answer, template
from topicflow.text.cleaning.settings import CleanSettings
from topicflow.text.cleaning.spans import CleanText

# Part of the stage's fingerprint. Raise it when the same rows and settings would give another result.
_VERSION = 4

_SCHEMA = pa.schema(
    {
        "hidden": SPAN_LISTS,
        # Whether the text would have been hidden whole.
        "kept": pa.bool_(),
        # A hash of the clean text without its numbers, which the copies of a flood share.
        "template": pa.binary(),
        "non_answer": pa.string(),
    }
)


def clean(cleaner: Cleaner, options: CleanSettings) -> RowStage:
    """Build the stage that adds the columns of `_SCHEMA` to each row."""
    settings = [_VERSION, options.model_dump(exclude={"mask", "keep"}), sorted(cleaner.boilerplate)]
    return RowStage("clean", "Cleaning", settings, partial(_clean_rows, cleaner, options), suits_processes=True)


def _clean_rows(cleaner: Cleaner, options: CleanSettings, table: pa.Table, advance: Advance) -> pa.Table:
    rows = []
    for text, has_units in zip(table["text"].to_pylist(), table["unit_starts"].is_valid().to_pylist(), strict=True):
        cleaned = cleaner.clean(text, has_turns=has_units)
        clean_text = CleanText(text, cleaned.spans).text
        words = template(clean_text) if options.floods else ""
        rows.append(
            {
                "hidden": [(span.start, span.end, span.kind, span.stand_in) for span in cleaned.spans],
                "kept": cleaned.was_kept,
                "template": text_key(words) if words else None,
                "non_answer": as_non_answer(clean_text) if options.non_answers else None,
            }
        )
        advance(len(text))
    return pa.Table.from_pylist(rows, _SCHEMA)
