"""Boilerplate that arrived after the fit, such as a new form or footer, and passages as they read without it.

A project's own boilerplate is fixed with its topics, so these readings are not stored. They only keep a template from
passing for a new subject, or naming one.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import pyarrow as pa

from topicflow.config import Config
from topicflow.embed.encoder import SentenceEncoder
from topicflow.pipeline.corpus import Corpus, clean_texts, with_columns
from topicflow.pipeline.factories import make_cleaner
from topicflow.pipeline.passages import Passages, passages_of
from topicflow.pipeline.preparation import preparation_stages
from topicflow.pipeline.row_stage import RowStage
from topicflow.pipeline.sampling import rows_with_ids
from topicflow.pipeline.stages.clean import clean
from topicflow.store.manifest import ResolvedSettings
from topicflow.text.analyzer import has_words
from topicflow.text.cleaning.boilerplate import split_sentences
from topicflow.text.cleaning.cleaner import Cleaner
from topicflow.text.cleaning.junk import template
from topicflow.text.cleaning.learning import SAMPLE_SIZE, learn_boilerplate
from topicflow.text.cleaning.spans import CleanText

# Fewer copies of a sentence are too few to hold a new topic together.
_FEWEST_COPIES = 5
# One or two sentences that many people paste, such as an error message, may be their subject. More are a template.
_FEWEST_IN_A_BLOCK = 3


def without_later_boilerplate(
    corpus: Corpus, config: Config, resolved: ResolvedSettings, encoder: SentenceEncoder | None, passages: Passages
) -> Passages:
    """Learn the boilerplate of the passages that came after the fit, and return all in order, read without it.

    A passage of which nothing is left has no words and a zero vector. With no encoder, the vectors stay as they are.
    """
    if "boilerplate" not in config.clean.kinds:
        return passages
    ids = set(passages.ids)
    texts = [text for table in _later_rows(corpus, ids) for text in table["text"].to_pylist()][-SAMPLE_SIZE:]
    if len(texts) < _FEWEST_COPIES:
        return passages
    cleaner = make_cleaner(corpus.folder, config, resolved)
    keys = {line.key for line in learn_boilerplate(texts, cleaner, config.clean.keep)}
    keys |= _pasted_blocks(texts, cleaner, config.clean.keep)
    if keys <= cleaner.boilerplate:
        return passages

    cleaner = Cleaner(config.clean, cleaner.boilerplate | keys)
    usual_stages = preparation_stages(corpus.folder, config, resolved, encoder)
    # The stored cuts are kept, so that each passage is found again by its span.
    stages = [clean(cleaner, config.clean), *(stage for stage in usual_stages if stage.name in ("text", "embed"))]
    if corpus.unit == "clause":
        return _without_hidden_clauses(corpus, ids, stages[0], passages)
    reread = [passages_of(_redone(table, stages), unit=corpus.unit) for table in _later_rows(corpus, ids)]
    both = Passages.join([passages, *reread])
    last_position = {place: position for position, place in enumerate(zip(both.ids, both.spans, strict=True))}
    return both.take([last_position[place] for place in zip(passages.ids, passages.spans, strict=True)])


def _without_hidden_clauses(corpus: Corpus, ids: Collection[str], cleaning: RowStage, clauses: Passages) -> Passages:
    """Return the clauses in order, with no words and a zero vector for each that this cleaning hides."""
    cleaned: dict[str, CleanText] = {}
    for table in _later_rows(corpus, ids):
        cleaned.update(zip(table["id"].to_pylist(), clean_texts(_redone(table, [cleaning])), strict=True))
    shown = clauses.take(range(len(clauses)))
    for position, (document_id, span) in enumerate(zip(clauses.ids, clauses.spans, strict=True)):
        if document_id in cleaned and not has_words(cleaned[document_id].between(*span)):
            shown.texts[position] = ""
            shown.words[position] = []
            if shown.vectors:
                shown.vectors[position] = 0 * shown.vectors[position]
    return shown


def _pasted_blocks(texts: Sequence[str], cleaner: Cleaner, keep: Sequence[str]) -> set[str]:
    """Return the keys of sentences that recur several to a text, beside words of the writer's own.

    `learn_boilerplate` spares those whose texts are alike in other ways too, as one sender's are.
    """
    documents = {frozenset(it.key for it in split_sentences(cleaner.blanked(text), text)) for text in texts}
    counts = Counter(key for keys in documents for key in keys)
    in_blocks: Counter[str] = Counter()
    for keys in documents:
        recurring = [key for key in keys if counts[key] >= _FEWEST_COPIES]
        if _FEWEST_IN_A_BLOCK <= len(recurring) < len(keys):
            in_blocks.update(recurring)
    pasted = {key for key, count in in_blocks.items() if count >= max(_FEWEST_COPIES, counts[key] / 2)}
    return {key for key in pasted if not any(f" {template(phrase)} " in f" {key} " for phrase in keep)}


def _later_rows(corpus: Corpus, ids: Collection[str]) -> Iterator[pa.Table]:
    """Yield the live rows with these ids from each shard that came after the fit, oldest first."""
    later_shards = [shard for shard in corpus.shards if shard.since_fit]
    return rows_with_ids(replace(corpus, shards=later_shards), ids)


def _redone(table: pa.Table, stages: list[RowStage]) -> pa.Table:
    """Return a table with these stages' columns worked out again."""
    for stage in stages:
        result = stage.run(table, lambda _: None)
        table = with_columns(table.drop_columns(result.column_names), result)
    return table
