"""The tokenize stage: each text's sentences and words."""

from functools import partial

import pyarrow as pa

from topicflow.embed.protocol import Advance
from topicflow.pipeline.columns import INTEGER_LISTS
from topicflow.pipeline.components import Components
from topicflow.pipeline.row_stage import RowStage
from topicflow.text.analyzer import Analyzer

# Part of the stage's fingerprint. Raise it when the same rows and settings would give another result.
_VERSION = 1


def tokenize(components: Components) -> RowStage:
    """Build the stage that adds `sentence_starts`, `words` and `word_starts` to each row."""
    analyzer = Analyzer(components.settled.languages, spacy_model=components.config.text.spacy_model)
    settings = [_VERSION, analyzer.languages, analyzer.spacy_model]
    return RowStage("text", "Splitting", settings, partial(_tokenize_rows, analyzer))


def _tokenize_rows(analyzer: Analyzer, table: pa.Table, advance: Advance) -> pa.Table:
    analyses = []
    for text in table["text"].to_pylist():
        analyses.append(analyzer.analyze(text))
        advance(len(text))
    return pa.table(
        {
            "sentence_starts": pa.array([analysis.sentence_starts for analysis in analyses], INTEGER_LISTS),
            "words": pa.array([analysis.words for analysis in analyses], pa.list_(pa.string())),
            "word_starts": pa.array([analysis.offsets for analysis in analyses], INTEGER_LISTS),
        }
    )
