"""`Draft`: the next version of a project, while edits are being applied to it."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pyarrow as pa

from topicflow.config import Config, build_config
from topicflow.editing.places import keys_in_rows
from topicflow.pipeline.corpus import Corpus, list_lengths
from topicflow.pipeline.cuts import FixedPassage, opening_keys
from topicflow.pipeline.factories import project_chat
from topicflow.pipeline.row_stage import before_stage, with_result
from topicflow.pipeline.stages.assign import assign
from topicflow.pipeline.stages.publish import build_manifest, with_same_content
from topicflow.pipeline.topic_set import StoredModel, TopicSet
from topicflow.pipeline.topic_tables import Move
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest, Shard
from topicflow.support.progress import Progress

# A few moves leave keywords and scores as they were, and working those out again is most of an edit's cost.
_MOVES_BEFORE_DESCRIBING_AGAIN = 20


class Reach(IntEnum):
    """The documents whose topic an edit can change. Only those are assigned again."""

    NO_DOCUMENT = 0
    MOVED_DOCUMENTS = 1
    ANY_DOCUMENT = 2


@dataclass(frozen=True)
class Draft:
    """A version's topics with some edits made.

    Attributes:
        current: The version that is being edited.
        config: Its settings.
        before: Its topics.
        topics: Those with the edits so far, and a log of them.
        reach: The widest `Reach` among those edits.
    """

    current: Manifest
    config: Config
    before: TopicSet
    topics: TopicSet
    reach: Reach

    @classmethod
    def of_version(cls, folder: ProjectFolder, current: Manifest, reach: Reach) -> "Draft":
        """Start a draft with no edits. If they will move no document, the model is neither loaded nor approved."""
        config = build_config(current.config)
        if reach is Reach.NO_DOCUMENT:
            topics = TopicSet(StoredModel(folder, current.model, None, None), current.topics, current.tables)
        else:
            topics = TopicSet.of_version(folder, current, config)
        return cls(current, config, topics, topics, reach)

    @property
    def folder(self) -> ProjectFolder:
        """The project."""
        return self.topics.folder

    @property
    def corpus(self) -> Corpus:
        """The documents, as the current version assigns them."""
        return Corpus.of_version(self.folder, self.current)

    def version(self, progress: Progress, *, describe: bool = True) -> Manifest:
        """Assign the documents again, describe the topics if that is due, and return the version to be published."""
        if self.reach is Reach.NO_DOCUMENT:
            return with_same_content(self.current, "edit").model_copy(update={"topics": list(self.topics.topics)})

        from topicflow.pipeline.flow import assign_rows, build_version

        corpus, topics, config, resolved = self.corpus, self.topics, self.config, self.current.resolved
        changed_moves = set(self.before.moves).symmetric_difference(topics.moves)
        changed_passages = set(self.before.fixed_passages).symmetric_difference(topics.fixed_passages)
        if self.reach is Reach.MOVED_DOCUMENTS:
            self._assign_only(changed_moves, changed_passages)
        if self._descriptions_are_stale({*changed_moves, *changed_passages}):
            topics = topics.without_table("descriptions")
        # A preview describes the topics only to name a new one, and asks no language model.
        is_unnamed = not all(topic.name for topic in topics.topics if topic.is_live)
        if not describe and is_unnamed and config.describe.names != "llm":
            describe = True
            config = config.model_copy(update={"score": config.score.model_copy(update={"extra": []})})
        if describe:
            chat = project_chat(self.folder, config, progress)
            return build_version("edit", corpus, topics, config, resolved, chat, progress, self.current)
        return build_manifest("edit", assign_rows(corpus, topics, config, resolved, progress), topics, config, resolved)

    def _descriptions_are_stale(self, moves: set[Move | FixedPassage]) -> bool:
        """Return whether the topics must be described again: many moves changed, or that of an example document."""
        if len(moves) >= _MOVES_BEFORE_DESCRIBING_AGAIN:
            return True
        ids = {move.id for move in moves}
        if not ids:
            return False
        for row in self.folder.read_table(self.before.tables["descriptions"]).to_pylist():
            if any(example["id"] in ids for example in [*row["examples"], *(row.get("sentences") or [])]):
                return True
        return False

    def _assign_only(self, moves: set[Move], fixed: set[FixedPassage]) -> None:
        """Write the assign stage's results, working out just the rows that these corrections bear on.

        The stage is then found finished, so a move takes little longer in a large project than in a small one.
        """
        folder, corpus = self.folder, self.corpus
        old_stage = assign(self.before, self.current.resolved.unit, self.config.model)
        stage = assign(self.topics, self.current.resolved.unit, self.config.model)
        for shard in corpus.shards:
            old_name = shard.stages[stage.name]
            name = with_result(shard, stage).stages[stage.name]
            if folder.has(name) or old_name != with_result(shard, old_stage).stages[stage.name]:
                continue
            results = folder.read_table(old_name)
            rows = self._rows_with(shard, moves, fixed)
            if len(rows):
                changed = stage.run(corpus.read(before_stage(shard, stage)).take(rows), lambda characters: None)
                order = np.arange(len(results))
                order[rows] = len(results) + np.arange(len(rows))
                results = pa.concat_tables([results, changed.cast(results.schema)]).take(order)
            folder.write_table(name, results)

    def _rows_with(self, shard: Shard, moves: set[Move], fixed: set[FixedPassage]) -> np.ndarray:
        """Return a shard's rows that have the text of any of these moves, or the opening of any of these passages."""
        keys_by_row = keys_in_rows(self.corpus, shard, with_clauses=any(move.kind == "mention" for move in moves))
        if fixed:
            texts = self.folder.read_table(shard.rows, ["text"])["text"]
            pieces = self.folder.read_table(shard.stages["embed"], ["piece_starts"])
            for row in np.flatnonzero(list_lengths(pieces, "piece_starts") > 1).tolist():
                keys_by_row[row].update(opening_keys(texts[row].as_py(), pieces["piece_starts"][row].as_py()))
        wanted = {move.key for move in moves} | {passage.opening for passage in fixed}
        return np.flatnonzero([not wanted.isdisjoint(keys) for keys in keys_by_row])
