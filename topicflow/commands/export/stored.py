"""A version's fitted model and its stored words and vectors, from which tables are worked out with no encoder."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from topicflow.config import build_config
from topicflow.outputs import hidden
from topicflow.outputs.tables import Tables
from topicflow.pipeline.columns import segment_topics
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.passages import Passages, passages_of
from topicflow.pipeline.sampling import draw_sample, extended_vocabulary
from topicflow.pipeline.topic_set import TopicSet
from topicflow.text.vocabulary import Vocabulary


@dataclass(frozen=True)
class Batch:
    """The passages of one shard: its documents, or their segments where those are what is modelled.

    Attributes:
        table: The shard's live rows.
        passages: Their passages.
        topics: Each passage's topic, as its position among the live topics.
    """

    table: pa.Table
    passages: Passages
    topics: np.ndarray


class StoredFit:
    """One version of a project, with its model.

    Attributes:
        tables: Its stored tables.
        corpus: Its documents.
        topic_set: Its topics and its model.
        live: Its live topics, in order of id.
    """

    def __init__(self, tables: Tables) -> None:
        manifest = tables.manifest
        self._config = build_config(manifest.config)
        self.tables = tables
        self.corpus = Corpus.of_version(tables.folder, manifest)
        self.topic_set = TopicSet.of_version(tables.folder, manifest, self._config, with_encoder=False)
        self.live = manifest.live_topics

    @property
    def topic_columns(self) -> list[str]:
        """The headings of a matrix with a column for each live topic."""
        return [f"topic_{topic.id}" for topic in self.live]

    @property
    def is_live(self) -> list[bool]:
        """Whether each topic id is that of a live topic."""
        return [topic.is_live for topic in self.tables.manifest.topics]

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The terms that keywords are drawn from."""
        if not self.topic_set.added:
            return self.topic_set.model.vocabulary_
        sample = draw_sample(self.corpus, self.topic_set, self._config.model)
        return extended_vocabulary(self.topic_set, sample, self._config.text)

    @cached_property
    def term_labels(self) -> list[str]:
        """The terms as the project shows them."""
        return hidden.shown(self.vocabulary.labels, self.tables.manifest)

    def shards(self) -> Iterator[pa.Table]:
        """Yield the live rows of each shard that has any, with the columns of every stage."""
        for shard in self.corpus.shards:
            if shard.size > len(shard.dropped):
                yield self.corpus.read_live(shard)

    def batches(self) -> Iterator[Batch]:
        """Yield the passages of each shard that has any, with their stored topics."""
        by_segment = self.corpus.by_segment
        live_ids = [topic.id for topic in self.live]
        for table in self.shards():
            topic_ids = (segment_topics(table) if by_segment else table["topic"]).drop_null().to_numpy()
            if len(topic_ids):
                yield Batch(table, passages_of(table, by_segment=by_segment), np.searchsorted(live_ids, topic_ids))
