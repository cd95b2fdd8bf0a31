"""The coding that an audit judges: each document's codes, as the model gives them without the user's help."""

from collections.abc import Iterator, Set
from dataclasses import dataclass

import numpy as np

from topicflow.config import build_config
from topicflow.exports.tables import Tables
from topicflow.models.tracking.exemplars import move_key
from topicflow.pipeline.topic_tables import EXEMPLARS, FIXED_PASSAGES, MOVED_TEXTS, ids_of_added_topics, read_moves
from topicflow.store.manifest import Topic


@dataclass(frozen=True)
class Coding:
    """A version's codes, and its documents that have words.

    Attributes:
        tables: The version.
        topics: The codes to ask about, by id.
        codes: The codes that each document mentions, by its id. Those that taught the model are not here.
        keys: The hash of each document's text, whether it taught the model or not.
        moved: The documents that the user has moved. Their `codes` are those from before any move.
    """

    tables: Tables
    topics: dict[int, Topic]
    codes: dict[str, Set[int]]
    keys: dict[str, str]
    moved: set[str]


def read_coding(tables: Tables) -> Coding:
    """Read the coding of a version."""
    moves = read_moves(tables.folder, tables.manifest.tables)
    moved_keys = {move.key.hex() for move in moves}
    # A topic that was made from some documents has a classifier that was trained on them.
    members = ids_of_added_topics(tables.folder, tables.manifest.tables)
    taught = [move for move in moves if move.id in members and tables.manifest.topics[move.topic].corrected]
    taught_keys = {move.key.hex() for move in taught}
    taught_ids = {move.id for move in taught if move.kind != "document"}
    taught_keys.update(move_key(example).hex() for example in _examples(tables))

    keys, mentions = {}, {}
    for row in _rows(tables):
        keys[row["id"]] = move_key(row["text"]).hex()
        if not row.get("group") and keys[row["id"]] not in taught_keys and row["id"] not in taught_ids:
            mentions[row["id"]] = row["mentions"]
    topics = _codes_to_ask_about(tables, {mention["topic"] for listed in mentions.values() for mention in listed})

    with_moved_parts = {move.id for move in moves if move.kind != "document"}
    moved = {id_ for id_ in mentions if keys[id_] in moved_keys or id_ in with_moved_parts}
    if moved:
        mentions.update(_uncorrected_mentions(tables, moved))
    codes: dict[str, Set[int]] = {
        id_: topics.keys() & {mention["topic"] for mention in listed} for id_, listed in mentions.items()
    }
    return Coding(tables, topics, codes, keys, moved)


def _rows(tables: Tables) -> Iterator[dict]:
    """Yield each document that has words: its id, its stored text, its mentions, and any group that it was given."""
    columns = ["id", "text", "group"] if tables.manifest.config["model"].get("from_column") else ["id", "text"]
    for shard in tables.manifest.shards:
        inputs = tables.folder.read_table(shard.rows, columns).to_pylist()
        results = tables.results(shard, ["topic", "mentions"]).to_pylist()
        yield from (inputs[row] | results[row] for row in shard.live_rows() if results[row]["topic"] is not None)


def _examples(tables: Tables) -> list[str]:
    """Return the texts that the codebook, or the guides, give as examples."""
    guides = tables.manifest.config["model"].get("guides", [])
    return [example for guide in guides for example in guide.get("examples") or []]


def _codes_to_ask_about(tables: Tables, mentioned: set[int]) -> dict[int, Topic]:
    """Return the counted topics, but for codes that are only suggested, and those of no subject, like non-answers."""
    topics = [topic for topic in tables.manifest.counted_topics if not (topic.suggested or topic.uncoded)]
    return {topic.id: topic for topic in topics if topic.guide or topic.corrected or topic.id in mentioned}


def _uncorrected_mentions(tables: Tables, ids: set[str]) -> Iterator[tuple[str, list[dict]]]:
    """Assign these documents again, without the moves and what was learned from them.

    Leaving them out would flatter the model as much as counting them right would, since users move its mistakes.
    """
    from topicflow.pipeline.corpus import Corpus
    from topicflow.pipeline.row_stage import before_stage
    from topicflow.pipeline.stages.assign import assign
    from topicflow.pipeline.topic_set import TopicSet

    folder, manifest = tables.folder, tables.manifest
    config = build_config(manifest.config)
    topics = TopicSet.of_version(folder, manifest, config)
    topics = topics.without_table(MOVED_TEXTS).without_table(EXEMPLARS).without_table(FIXED_PASSAGES)
    stage = assign(topics, manifest.resolved.unit, config.model)
    corpus = Corpus.of_version(folder, manifest)
    for shard in corpus.shards:
        stored_ids = folder.read_table(shard.rows, ["id"])["id"].to_pylist()
        rows = [row for row in shard.live_rows() if stored_ids[row] in ids]
        if rows:
            results = stage.run(corpus.read(before_stage(shard, stage)).take(np.array(rows)), lambda characters: None)
            yield from zip((stored_ids[row] for row in rows), results["mentions"].to_pylist(), strict=True)
