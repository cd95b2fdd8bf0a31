"""`assign`: ask a fitted project about other text, without changing it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from topicflow.config import Config
from topicflow.exports.document_rows import DOCUMENT_COLUMNS, document_rows, metadata_names
from topicflow.exports.tables import Rows, with_topic_names
from topicflow.pipeline.corpus import with_columns
from topicflow.pipeline.preparation import preparation_stages
from topicflow.pipeline.rows import as_tables, count_characters
from topicflow.pipeline.stages.assign import assign, whole_shares
from topicflow.pipeline.topic_set import TopicSet
from topicflow.pipeline.user_inputs import UserInputs
from topicflow.readers.document import Document
from topicflow.readers.sources import read_documents
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest
from topicflow.support.notices import notify
from topicflow.support.progress import Progress

_SHOWN_COLUMNS = [*DOCUMENT_COLUMNS, "meta", "shares"]


class Predictor:
    """One version of a project with its model loaded, ready to give topics to any text."""

    def __init__(self, folder: ProjectFolder, manifest: Manifest, config: Config) -> None:
        self.folder = folder
        self.manifest = manifest
        self.config = config
        self.topics = TopicSet.of_version(folder, manifest, config)
        self.assigner = self.topics.assigner
        self.stages = preparation_stages(folder, config, manifest.resolved, self.topics.encoder)
        self.stages.append(assign(self.topics, manifest.resolved.unit, config.model))

    def assign(self, data: Any, progress: Progress, embeddings: Any = None) -> Rows:
        """Read documents, and return a row with the topic of each."""
        # All the input is read first, so that a bad row stops the command before it has printed anything.
        documents = read_documents(data, self.config.input, roots=self.manifest.source_paths)
        supplied = UserInputs.for_project(self.manifest, embeddings)
        tables = list(as_tables(supplied.attach(documents)))
        supplied.check_count()
        self._announce_unknown_groups(tables)
        names = metadata_names(tables)
        documents_table = document_rows(self._through_stages(tables, progress), names, text=False)
        return with_topic_names(documents_table, self.manifest)

    def assign_texts(self, texts: list[str]) -> list[dict]:
        """Return the topic, score and shares of each text."""
        return [row for table in self.staged_texts(texts) for row in table.select(_SHOWN_COLUMNS).to_pylist()]

    def staged_texts(self, texts: list[str], embeddings: Any = None) -> Iterator[pa.Table]:
        """Yield tables of the texts, with the columns of every stage."""
        documents = [Document(str(number), text) for number, text in enumerate(texts)]
        tables = list(as_tables(UserInputs.for_project(self.manifest, embeddings).attach(documents)))
        return self._through_stages(tables, Progress())

    def shares_of(self, staged: pa.Table) -> np.ndarray:
        """Return every live topic's share of rows from `staged_texts` that all have words."""
        return whole_shares(self.assigner, self.manifest.resolved.unit, staged)

    def _announce_unknown_groups(self, tables: list[pa.Table]) -> None:
        """Say if any row was given a group that the project has no topic for."""
        if not self.config.model.from_column:
            return
        known = {"", *(name.casefold() for name in self.topics.model.supplied_names)}
        unknown = [group for table in tables for group in table["group"].to_pylist() if group.casefold() not in known]
        if unknown:
            notify(
                f"{len(unknown):,} row(s) have a group that the project lacks, such as {unknown[0]!r}, so their topics "
                "are predicted. A refresh with these rows adds the group."
            )

    def _through_stages(self, tables: list[pa.Table], progress: Progress) -> Iterator[pa.Table]:
        """Run every per-row stage on each table in memory, and yield it with their columns."""
        for table in tables:
            characters = count_characters(table)
            for stage in self.stages:
                with progress.stage(stage.title, characters) as advance:
                    table = with_columns(table, stage.run(table, advance))
            yield table
