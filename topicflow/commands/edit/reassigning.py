"""The flow of the edits that can move documents."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from topicflow.commands.edit.creating import create_topic
from topicflow.commands.edit.moving import follow_ended_topics, move_documents, unmove_documents
from topicflow.commands.edit.request import Edits
from topicflow.commands.edit.splitting import split_topic
from topicflow.commands.naming import named_by_user
from topicflow.config import Config, ModelSettings, build_config
from topicflow.corrections.moves import move_key
from topicflow.errors import ConfigError
from topicflow.pipeline.changes import Change
from topicflow.pipeline.components import project_chat
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.correcting import with_lessons
from topicflow.pipeline.correction_tables import LESSONS
from topicflow.pipeline.executors.progress import Progress
from topicflow.pipeline.flow import assign_rows, build_version
from topicflow.pipeline.row_stage import before_stage, with_result
from topicflow.pipeline.sample import draw_passages
from topicflow.pipeline.sampling import sample_passages
from topicflow.pipeline.stages.assign import assign
from topicflow.pipeline.stages.publish import build_manifest, publish_manifest
from topicflow.pipeline.topic_set import TopicSet
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest, Topic

# A few moves leave keywords and scores as they were, and working those out again is most of an edit's cost.
_MOVES_BEFORE_DESCRIBING_AGAIN = 20


@dataclass(frozen=True)
class Reassignment:
    """The current version, its edited topics, and its corpus as those assign it."""

    current: Manifest
    corpus: Corpus
    topics: TopicSet
    config: Config
    progress: Progress

    @classmethod
    def of(
        cls,
        folder: ProjectFolder,
        current: Manifest,
        edited_topics: list[Topic],
        changes: list[Change],
        edits: Edits,
        progress: Progress,
    ) -> "Reassignment":
        """Carry out the edits that need the model. `edited_topics` and `changes` come from those that do not."""
        config = build_config(current.config)
        corpus = Corpus.of_version(folder, current)
        before = TopicSet.of_version(folder, current, config)
        topics = follow_ended_topics(replace(before, topics=edited_topics, changes=changes))
        for topic_id, n_parts in edits.split.items():
            topics = split_topic(
                corpus, topics, topic_id, n_parts, {*named_by_user(folder, current), *edits.rename}, config
            )
        for wanted in edits.new_topics:
            topics = create_topic(corpus, topics, wanted, config.model)
        if edits.unmove:
            topics = unmove_documents(corpus, topics, edits.unmove)
        if edits.move:
            topics = move_documents(corpus, topics, edits.move)
        if edits.learn:
            topics = _learn(corpus, topics, config.model)

        if not replace(edits, move={}, unmove=()).moves_documents:
            _assign_moved_rows(corpus, before, topics, current.settled.unit, config.model)
        if edits.learn or _moves_outdate_descriptions(before, topics):
            topics = topics.without_table("descriptions")
        return cls(current, assign_rows(corpus, topics, config, current.settled, progress), topics, config, progress)

    def manifest(self) -> Manifest:
        """Return the version as it would be, but for its descriptions and counts."""
        return build_manifest("edit", self.corpus, self.topics, self.config, self.current.settled)

    def publish(self, notices: list[str]) -> Manifest:
        """Describe the topics again if that is due, and publish the version."""
        folder, current, config = self.corpus.folder, self.current, self.config
        chat = project_chat(folder, config, self.progress)
        manifest = build_version(
            "edit", self.corpus, self.topics, config, current.settled, chat, self.progress, current
        )
        return publish_manifest(folder, manifest, current, self.topics.changes, notices)


def _learn(corpus: Corpus, topics: TopicSet, settings: ModelSettings) -> TopicSet:
    """Learn from all the moves, so that like texts follow them."""
    if not topics.moves and LESSONS not in topics.tables:
        raise ConfigError("There are no moves to learn from. Make some with --move or --from; see `topicflow review`.")
    documents = sample_passages(corpus, 0, by_segment=False, always={move.id for move in topics.moves})
    return with_lessons(topics, documents, draw_passages(corpus, topics, settings))


def _moves_outdate_descriptions(before: TopicSet, after: TopicSet) -> bool:
    """Return whether many moves have changed, or one of a document that is shown as an example of another topic."""
    changed = set(before.moves).symmetric_difference(after.moves)
    if len(changed) >= _MOVES_BEFORE_DESCRIBING_AGAIN:
        return True
    ids = {move.id for move in changed}
    if not ids:
        return False
    for row in before.folder.read_table(before.tables["descriptions"]).to_pylist():
        if any(example["id"] in ids for example in [*row["examples"], *(row.get("sentences") or [])]):
            return True
    return False


def _assign_moved_rows(corpus: Corpus, before: TopicSet, after: TopicSet, unit: str, settings: ModelSettings) -> None:
    """Write the assign stage's results for topics that differ only in their moves, working out just those rows.

    The executor then finds the stage finished, so a move takes little longer in a large project than in a small one.
    """
    folder = corpus.folder
    keys = {move.key for move in set(before.moves).symmetric_difference(after.moves)}
    old_stage, stage = assign(before, unit, settings), assign(after, unit, settings)
    for shard in corpus.shards:
        old_name = shard.stages[stage.name]
        name = with_result(shard, stage).stages[stage.name]
        if folder.has(name) or old_name != with_result(shard, old_stage).stages[stage.name]:
            continue
        results = folder.read_table(old_name)
        texts = folder.read_table(shard.rows, ["text"])["text"].to_pylist()
        rows = np.flatnonzero([move_key(text) in keys for text in texts])
        if len(rows):
            changed = stage.run(corpus.read(before_stage(shard, stage)).take(rows), lambda characters: None)
            order = np.arange(len(results))
            order[rows] = len(results) + np.arange(len(rows))
            results = pa.concat_tables([results, changed.cast(results.schema)]).take(order)
        folder.write_table(name, results)
