"""A shard's input rows in memory, with their indexes. They outlast an edit or a refresh, as the shard's file does."""

import threading

from topicflow.hashing import fingerprint
from topicflow.outputs.hidden import is_masked, shown_table
from topicflow.server.documents.metadata import read_cells
from topicflow.server.documents.words import WordIndex
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest, Shard


def shard_key(manifest: Manifest, shard: Shard) -> str:
    """Return a fingerprint of all that a `ShardRows` is made from."""
    return fingerprint(shard.rows, shard.stages.get("clean"), is_masked(manifest))


class ShardRows:
    """One shard's ids, texts, dates, metadata and hidden spans, masked if the project is. Dropped rows stay."""

    def __init__(self, folder: ProjectFolder, manifest: Manifest, shard: Shard) -> None:
        stored = folder.read_table(shard.rows, ["id", "text", "date", "meta"])
        shown = shown_table(stored, manifest)
        self.table = shown.drop_columns("meta").combine_chunks()
        self.cells = read_cells(shown["meta"].to_pylist())
        self.hidden = None
        if "clean" in shard.stages:
            self.hidden = folder.read_table(shard.stages["clean"], ["hidden"])["hidden"]
        self._word_index: WordIndex | None = None
        self._lock = threading.Lock()

    def word_index(self) -> WordIndex:
        """Return the index of the texts' words, building it on first use."""
        with self._lock:
            if self._word_index is None:
                self._word_index = WordIndex(self.table["text"].to_pylist())
            return self._word_index
