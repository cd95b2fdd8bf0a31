"""A shard's input rows in memory, with their indexes. They outlast an edit or a refresh, as the shard's file does."""

import threading

from topicflow.outputs.hidden import shown_table
from topicflow.server.documents.metadata import read_cells
from topicflow.server.documents.words import WordIndex
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest, Shard


class ShardRows:
    """The ids, texts, dates and metadata of one shard, masked if the project masks. Dropped rows keep their places."""

    def __init__(self, folder: ProjectFolder, manifest: Manifest, shard: Shard) -> None:
        stored = folder.read_table(shard.rows, ["id", "text", "date", "meta"])
        shown = shown_table(stored, manifest)
        self.table = shown.drop_columns("meta").combine_chunks()
        self.cells = read_cells(shown["meta"].to_pylist())
        self._word_index: WordIndex | None = None
        self._lock = threading.Lock()

    def word_index(self) -> WordIndex:
        """Return the index of the texts' words, building it on first use."""
        with self._lock:
            if self._word_index is None:
                self._word_index = WordIndex(self.table["text"].to_pylist())
            return self._word_index
