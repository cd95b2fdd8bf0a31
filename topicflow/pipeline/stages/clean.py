"""The clean stage: the spans of each text that are hidden from the encoder and the vocabulary."""

from functools import partial

import pyarrow as pa

from topicflow.cleaning.cleaner import Cleaner
from topicflow.cleaning.spans import CleanText
from topicflow.cleaning.templates import template
from topicflow.embed.protocol import Advance
from topicflow.hashing import text_key
from topicflow.pipeline.components import Components
from topicflow.pipeline.hidden import span_column
from topicflow.pipeline.row_stage import RowStage

# Part of the stage's fingerprint. Raise it when the same rows and settings would give another result.
_VERSION = 1


def clean(components: Components) -> RowStage | None:
    """Build the stage that adds `hidden`, `kept` and `template` to each row, unless cleaning is off."""
    options = components.config.clean
    if not options.enabled:
        return None
    cleaner = components.cleaner
    settings = [_VERSION, sorted(cleaner.kinds), options.patterns, sorted(cleaner.boilerplate)]
    return RowStage("clean", "Cleaning", settings, partial(_clean_rows, cleaner))


def _clean_rows(cleaner: Cleaner, table: pa.Table, advance: Advance) -> pa.Table:
    results = []
    templates = []
    for text in table["text"].to_pylist():
        cleaned = cleaner.clean(text)
        results.append(cleaned)
        templates.append(text_key(template(CleanText(text, cleaned.spans).text)))
        advance(len(text))
    return pa.table(
        {
            "hidden": span_column([cleaned.spans for cleaned in results]),
            "kept": pa.array([cleaned.was_kept for cleaned in results], pa.bool_()),
            "template": pa.array(templates, pa.binary()),
        }
    )
