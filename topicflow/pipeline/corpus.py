"""The record of a version's documents, which lie in shards in the project folder."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import pyarrow as pa

from topicflow.hashing import fingerprint
from topicflow.pipeline.columns import with_columns
from topicflow.readers.rejects import Reject
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest, Shard, Source

# The kind of table that logs the files which a project has read, as stored projects name it.
FILE_LOG = "files"


@dataclass(frozen=True)
class RowChanges:
    """How the input that was just read changed the stored rows."""

    added: int = 0
    updated: int = 0
    removed: int = 0
    # The ids that a refresh added. A first run leaves this empty, since it has no earlier rows to compare them with.
    new_ids: frozenset[str] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.added or self.updated or self.removed)


@dataclass(frozen=True)
class Corpus:
    """A version's documents: the shards that hold them, and where they were read from."""

    folder: ProjectFolder
    shards: list[Shard]
    sources: list[Source]
    changes: RowChanges = field(default_factory=RowChanges)
    # The rows that could not be read. None means that no input was read, so the last version's list still holds.
    rejects: list[Reject] | None = None
    # The log of the files that have been read, likewise.
    file_log: pa.Table | None = None
    # Whether a model is shown segments, and not whole documents. It is known once the rows are prepared.
    by_segment: bool = False

    @classmethod
    def of_version(cls, folder: ProjectFolder, manifest: Manifest) -> "Corpus":
        """Return the documents of a stored version, which does not expire while they are in use."""
        corpus = cls(folder, list(manifest.shards), manifest.sources, by_segment=manifest.settled.unit == "segment")
        folder.versions.hold(manifest.version, corpus)
        return corpus

    @property
    def n_rows(self) -> int:
        """The number of live rows."""
        return sum(shard.size - len(shard.dropped) for shard in self.shards)

    def read(self, shard: Shard) -> pa.Table:
        """Return all of a shard's rows, dropped ones included, with the columns of every finished stage."""
        table = self.folder.read_table(shard.rows)
        for name in shard.stages.values():
            table = with_columns(table, self.folder.read_table(name))
        return table

    def read_live(self, shard: Shard) -> pa.Table:
        """Return a shard's live rows, with the columns of every finished stage."""
        return self.read(shard).take(shard.live_rows())

    def live_inputs(self, columns: list[str]) -> Iterator[pa.Table]:
        """Yield these input columns of each shard's live rows."""
        for shard in self.shards:
            yield self.folder.read_table(shard.rows, columns).take(shard.live_rows())

    def fingerprint(self, *, by_segment: bool) -> str:
        """Return a hash of all that a model is shown: the live rows, and their words, vectors and segments."""
        shards = []
        for shard in self.shards:
            results = [name for stage, name in shard.stages.items() if stage != "assign"]
            shards.append((shard.rows, shard.dropped, results))
        return fingerprint(shards, by_segment)
