"""Asking a fitted project about other text, without changing it."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from topicflow.config import Config
from topicflow.outputs.tables import DOCUMENT_COLUMNS, Rows, document_rows, metadata_names
from topicflow.pipeline.components import Components
from topicflow.pipeline.executors.progress import Progress
from topicflow.pipeline.rows import batches
from topicflow.pipeline.stages import with_columns
from topicflow.readers.document import Document
from topicflow.readers.sources import read_documents
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest


class Fitted:
    def __init__(self, folder: ProjectFolder, manifest: Manifest, config: Config) -> None:
        self.folder, self.manifest, self.config = folder, manifest, config
        self.components = Components(folder, config, manifest.settled)
        self.assigner, last = self.components.assigning(manifest.model, manifest.tables, manifest.topics)
        self.stages = [*self.components.stages(), last]

    def assign(self, data: Any, progress: Progress) -> Rows:
        # All the input is read first, so that a bad row stops the command before it has printed anything.
        inputs = list(batches(read_documents(data, self.config.input, roots=self.manifest.source_paths)))
        return document_rows(self._through_stages(inputs, progress), metadata_names(inputs), text=False)

    def verdicts(self, texts: list[str]) -> list[dict]:
        """The topic and shares of each text."""
        inputs = list(batches(Document(str(number), text) for number, text in enumerate(texts)))
        return [row for table in self._through_stages(inputs, Progress()) for row in table.to_pylist()]

    def _through_stages(self, inputs: list[pa.Table], progress: Progress) -> Iterator[pa.Table]:
        for table in inputs:
            characters = sum(map(len, table["text"].to_pylist()))
            for stage in self.stages:
                with progress.stage(stage.title, characters) as advance:
                    table = with_columns(table, stage.run(table, advance))
            yield table.select([*DOCUMENT_COLUMNS, "meta", "shares"])
