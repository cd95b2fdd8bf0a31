"""Bounded samples of a corpus, chosen by content hash so that neither row order nor repeats affect them.

Repeat counts, of near-identical rows and of non-answers, keep a flood of one notice from filling a sample.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from topicflow.config import ModelSettings, TextSettings
from topicflow.errors import InputError
from topicflow.models.common.features import Features
from topicflow.models.tracking.exemplars import move_key
from topicflow.pipeline.assigner import Assignments
from topicflow.pipeline.corpus import Corpus, list_lengths, take_rows
from topicflow.pipeline.cuts import recut
from topicflow.pipeline.passages import Passages, clauses_of, passages_of
from topicflow.pipeline.topic_set import Fit, TopicSet
from topicflow.pipeline.topic_tables import Move, ids_of_added_topics
from topicflow.pipeline.user_inputs import ids_to_sample
from topicflow.store.manifest import Shard
from topicflow.support.files import text_key
from topicflow.text.stop_words import StopPhrases
from topicflow.text.vocabulary import Vocabulary, build_vocabulary

# This many rows that differ only in numbers are a flood. Fewer are no threat to a fit.
FEWEST_IN_A_FLOOD = 20

# Junk with this share of the rows would distort a real topic's size, so it is always sampled, and may get a topic.
LARGE_SHARE = 0.005

# A corpus with fewer templates than this is made of notices, and has nothing else for them to crowd out.
_FEWEST_TEMPLATES = 30


@dataclass(frozen=True)
class Sample:
    """Some of a corpus's passages, their features under its model, and their topics."""

    passages: Passages
    features: Features
    assignments: Assignments


class _Candidate(NamedTuple):
    """A row that may be sampled. Candidates sort by id, so the choice among equal rows ignores row order."""

    id: str
    shard: int
    row: int
    n_passages: int


def sample_texts(corpus: Corpus, count: int) -> list[str]:
    """Return at most `count` distinct texts. This needs no stage beyond ingest."""
    chosen: list[str] = []
    for table in corpus.live_inputs(["text"]):
        chosen = heapq.nsmallest(count, {*chosen, *table["text"].to_pylist()}, key=text_key)
    return chosen


def sample_passages(corpus: Corpus, count: int, *, unit: str, always: Collection[str] = ()) -> Passages:
    """Return about `count` distinct passages from whole documents, and those of the documents with ids in `always`."""
    rows_by_shard: dict[int, list[int]] = defaultdict(list)
    by_content: dict[str, _Candidate] = {}
    floods = flood_sizes(corpus)
    for number, shard in enumerate(corpus.shards):
        table = corpus.folder.read_table(shard.rows, ["content", "id"])
        contents = _with_floods_as_one(corpus, shard, table["content"].to_pylist(), floods)
        ids = table["id"].to_pylist()
        passage_counts = _passage_counts(corpus, shard, unit)
        for row in shard.live_rows():
            if ids[row] in always:
                rows_by_shard[number].append(row)
            candidate = _Candidate(ids[row], number, row, passage_counts[row])
            by_content[contents[row]] = min(candidate, by_content.get(contents[row], candidate))
        by_content = {content: by_content[content] for content in heapq.nsmallest(count, by_content)}

    room = count
    for candidate in by_content.values():
        if room <= 0:
            break
        rows_by_shard[candidate.shard].append(candidate.row)
        room -= candidate.n_passages

    parts = []
    for number, rows in rows_by_shard.items():
        table = take_rows(corpus.read(corpus.shards[number]), rows)
        parts.append(_with_floods_whole(table, unit, floods))
    return Passages.join(parts).distinct()


def coded_parts(corpus: Corpus, ids: Collection[str]) -> Passages:
    """Return every clause of these documents, or whichever other unit is modelled, with repeats."""
    parts = []
    for table in rows_with_ids(corpus, ids):
        parts.append(clauses_of(table) if corpus.unit == "clause" else passages_of(table, unit=corpus.unit))
    return Passages.join(parts)


def moved_passages(corpus: Corpus, topics: TopicSet, moves: Collection[Move]) -> Passages:
    """Return the distinct texts of some of the topics' moves, where the corpus still has them.

    A long document whose passages were moved with it is left out, since they stand for it.
    """
    places = {(move.kind, move.id, move.key) for move in moves}
    divided = {move.id for move in moves if move.kind == "passage"}
    parts = []
    for table in rows_with_ids(corpus, {move.id for move in moves}):
        documents = passages_of(table, unit="document")
        texts_by_kind = {
            "document": documents.take([row for row, id_ in enumerate(documents.ids) if id_ not in divided]),
            "passage": passages_of(recut(table, topics.fixed_passages), unit="segment"),
        }
        if "clause_starts" in table.column_names:
            texts_by_kind["mention"] = clauses_of(table)
        for kind, texts in texts_by_kind.items():
            keys = zip(texts.ids, map(move_key, texts.stored_texts), strict=True)
            parts.append(texts.take([position for position, key in enumerate(keys) if (kind, *key) in places]))
    return Passages.join(parts).distinct()


def rows_with_ids(corpus: Corpus, ids: Collection[str]) -> Iterator[pa.Table]:
    """Yield the live rows with these ids from each shard that has any, with the columns of every stage."""
    for shard in corpus.shards:
        stored_ids = corpus.folder.read_table(shard.rows, ["id"])["id"].to_pylist()
        if rows := [row for row in shard.live_rows() if stored_ids[row] in ids]:
            yield corpus.read(shard).take(rows)


def passages_since_fit(corpus: Corpus, count: int, *, unit: str) -> Passages:
    """Return at most `count` distinct passages that arrived after the last fit, from the newest shards."""
    parts = []
    room = count
    floods = flood_sizes(corpus) if unit == "clause" else {}
    for shard in reversed(corpus.shards):
        if shard.since_fit and room > 0:
            table = corpus.read(shard)
            for rows in reversed(shard.arrivals()):
                passages = _with_floods_whole(table.take(rows), unit, floods).distinct()
                parts.append(passages.take(range(min(room, len(passages)))))
                room -= len(parts[-1])
                if room == 0:
                    break
    return Passages.join(parts).distinct()


def draw_sample(corpus: Corpus, topics: TopicSet, settings: ModelSettings, fit: Fit | None = None) -> Sample:
    """Sample the corpus and give the sample its topics. The sample of a `fit` that was just made is used again."""
    if fit and not (topics.added or topics.moves or topics.fixed_passages):
        assignments = topics.assigner.assign_passages(fit.passages, fit.features, fit.shares)
        return Sample(fit.passages, fit.features, assignments)
    passages = draw_passages(corpus, topics, settings)
    if not len(passages):
        raise InputError(f"{corpus.folder.path}: no row with words in it would be left. Check the input.")
    features = passages.features(topics.model)
    return Sample(passages, features, topics.assigner.assign_passages(passages, features))


def draw_passages(corpus: Corpus, topics: TopicSet, settings: ModelSettings) -> Passages:
    """Sample the corpus's passages, with those of added topics, moves and small groups, which a sample would miss."""
    always = ids_of_added_topics(corpus.folder, topics.tables) | {move.id for move in topics.moves}
    always |= ids_to_sample(corpus, settings.from_column)
    return sample_passages(corpus, settings.sample, unit=corpus.unit, always=always)


def extended_vocabulary(topics: TopicSet, sample: Sample, settings: TextSettings) -> Vocabulary:
    """Return the model's vocabulary, with the words of the topics that have been added since it was fitted."""
    model = topics.model
    in_added_topic = sample.assignments.clusters >= model.n_topics_
    members = np.flatnonzero(in_added_topic)
    # With as many other texts, so that a word in all the added ones does not pass for boilerplate.
    others = np.flatnonzero(~in_added_topic)[: len(members) + 10]
    words = [sample.passages.words[position] for position in [*members, *others]]
    options = settings.model_dump(include={"min_documents", "max_terms", "phrases"})
    options["stop_phrases"] = StopPhrases(model.stop_words, model.languages_).forms_in(words)
    return model.vocabulary_.extended(build_vocabulary(words, model.all_stop_words(), **options))


def flood_sizes(corpus: Corpus) -> dict[bytes, int]:
    """Return the number of rows of each template that is a flood."""
    values, counts = _value_counts(corpus, "template", pa.binary())
    if len(values) < _FEWEST_TEMPLATES:
        return {}
    is_flood = pc.greater_equal(counts, FEWEST_IN_A_FLOOD)
    return dict(zip(values.filter(is_flood).to_pylist(), counts.filter(is_flood).to_pylist(), strict=True))


def non_answer_counts(corpus: Corpus) -> Counter[str]:
    """Return the number of rows of each non-answer."""
    values, counts = _value_counts(corpus, "non_answer", pa.string())
    return Counter(dict(zip(values.to_pylist(), counts.to_pylist(), strict=True)))


def _with_floods_whole(table: pa.Table, unit: str, floods: dict[bytes, int]) -> Passages:
    """Return a table's passages. A flood's notice is not cut into clauses, since it is known by all of its words."""
    passages = passages_of(table, unit=unit)
    if unit != "clause" or not floods:
        return passages
    is_notice = np.array([template in floods for template in table["template"].to_pylist()])
    documents = passages_of(table, unit="document")
    notices = documents.take(np.flatnonzero(is_notice[documents.rows]))
    return Passages.join([passages.take(np.flatnonzero(~is_notice[passages.rows])), notices])


def _with_floods_as_one(corpus: Corpus, shard: Shard, contents: list[str], floods: dict[bytes, int]) -> list[str]:
    """Return a shard's content hashes, with one hash for all the copies of a flood. A large flood's sorts first."""
    if not floods:
        return contents
    large_size = LARGE_SHARE * corpus.n_rows
    templates = corpus.folder.read_table(shard.stages["clean"], ["template"])["template"].to_pylist()
    hashes = list(contents)
    for row, template in enumerate(templates):
        if template in floods:
            hashes[row] = f" {template.hex()}" if floods[template] >= large_size else template.hex()
    return hashes


def _passage_counts(corpus: Corpus, shard: Shard, unit: str) -> list[int]:
    """Return how many passages each of a shard's rows has."""
    if unit == "document":
        return [1] * shard.size
    if unit == "clause":
        return list_lengths(corpus.folder.read_table(shard.stages["clauses"]), "clause_starts").clip(1).tolist()
    return list_lengths(corpus.folder.read_table(shard.stages["segment"]), "segment_starts").tolist()


def _value_counts(corpus: Corpus, column: str, value_type: pa.DataType) -> tuple[pa.Array, pa.Array]:
    """Return the distinct values that the clean stage gave the live rows in a column, and the count of each."""
    chunks = []
    for shard in corpus.shards:
        if "clean" in shard.stages:
            table = corpus.folder.read_table(shard.stages["clean"], [column])
            chunks += table.take(shard.live_rows())[column].drop_null().chunks
    counted = pc.value_counts(pa.chunked_array(chunks, value_type))
    return counted.field("values"), counted.field("counts")
