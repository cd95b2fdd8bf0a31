"""Keeping the documents that followed an erased move where they are, once what was learned from it is gone."""

from collections.abc import Iterator

from topicflow.config import build_config
from topicflow.corrections.moves import move_key
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.executors.local import run_stages
from topicflow.pipeline.executors.progress import Progress
from topicflow.pipeline.stages.assign import assign
from topicflow.pipeline.topic_set import TopicSet
from topicflow.pipeline.topic_tables import Move
from topicflow.pipeline.topic_updates import with_moves
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest


def hold_followers(folder: ProjectFolder, manifest: Manifest) -> None:
    """Give a move of its own to each document that would leave its topic, and assign the version again, in place."""
    config = build_config(manifest.config)
    topics = TopicSet.of_version(folder, manifest, config)
    before = Corpus(folder, manifest.shards, manifest.sources)
    after = run_stages(before, [assign(topics, manifest.settled.unit, config.model)], Progress())
    if moves := list(_moves_back(before, after)):
        topics = with_moves(topics, [*topics.moves, *moves])
        after = run_stages(before, [assign(topics, manifest.settled.unit, config.model)], Progress())
    manifest.shards = after.shards
    manifest.tables = topics.tables


def _moves_back(before: Corpus, after: Corpus) -> Iterator[Move]:
    for old, new in zip(before.shards, after.shards, strict=True):
        rows = before.read_live(old).select(["id", "text", "topic"]).to_pylist()
        for row, topic in zip(rows, after.read_live(new)["topic"].to_pylist(), strict=True):
            if topic != row["topic"]:
                yield Move(row["id"], move_key(row["text"]), row["topic"])
