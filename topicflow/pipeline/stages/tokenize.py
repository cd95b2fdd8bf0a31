"""The tokenize stage: each text's sentences and words."""

from functools import partial

import pyarrow as pa

from topicflow.embed.protocol import Advance
from topicflow.pipeline.corpus import INTEGER_LISTS, clean_texts, with_stored_offsets
from topicflow.pipeline.row_stage import RowStage
from topicflow.text.analyzer import Analyzer
from topicflow.text.cleaning.masking import mask_spans
from topicflow.text.cleaning.personal import personal_spans

# Part of the stage's fingerprint. Raise it when the same rows and settings would give another result.
_VERSION = 1


def tokenize(analyzer: Analyzer) -> RowStage:
    """Build the stage that adds `sentence_starts`, `words` and `word_starts` to each row."""
    settings = [_VERSION, *analyzer.identity]
    run = partial(_tokenize_rows, analyzer)
    return RowStage("text", "Splitting", settings, run, suits_processes=not analyzer.spacy_model)


def _tokenize_rows(analyzer: Analyzer, table: pa.Table, advance: Advance) -> pa.Table:
    analyses = []
    kept = table["kept"].to_pylist() if "kept" in table.column_names else [False] * len(table)
    for text, was_kept in zip(clean_texts(table), kept, strict=True):
        # A text that is nothing but an account number is kept for the encoder, and still gives no keyword.
        analysis = analyzer.analyze(mask_spans(text.text, personal_spans(text.text)) if was_kept else text.text)
        analyses.append(with_stored_offsets(analysis, text))
        advance(len(text.stored))
    return pa.table(
        {
            "sentence_starts": pa.array([analysis.sentence_starts for analysis in analyses], INTEGER_LISTS),
            "words": pa.array([analysis.words for analysis in analyses], pa.list_(pa.string())),
            "word_starts": pa.array([analysis.offsets for analysis in analyses], INTEGER_LISTS),
        }
    )
