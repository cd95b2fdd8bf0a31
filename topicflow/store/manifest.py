"""What a version consists of."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

FORMAT = 1


class Source(BaseModel):
    """Paths that were read together, and the input settings that they were read with."""

    paths: list[str]
    settings: dict[str, Any]


class Shard(BaseModel):
    """Some input rows, and what each stage made of them.

    `dropped` lists rows since replaced or pruned. A `pooled` shard came after the last fit.
    """

    rows: str
    size: int
    characters: int
    pooled: bool = False
    dropped: list[int] = []
    stages: dict[str, str] = {}

    def live_rows(self) -> list[int]:
        return sorted(set(range(self.size)).difference(self.dropped))


class Settled(BaseModel):
    """What "auto" came to at the first fit. It holds for every later `assign` and refresh."""

    languages: list[str]
    encoder: dict[str, Any] | None = None
    segmenter: str | None = None
    # The project's own copy, so that a release with other weights cuts its documents the same way.
    segmenter_weights: str | None = None
    unit: str = "document"


class Topic(BaseModel):
    """A permanent id. `slots` are the model's rows, and then the gates, that it stands for.

    A retired topic keeps its slots and receives no texts. One that was merged away or lost in a refit has none.
    `edited` topics were renamed or merged by the user, and `guide` is the name that a guided one was listed under.
    """

    id: int
    slots: list[int]
    name: str = ""
    description: str = ""
    retired: bool = False
    edited: bool = False
    guide: str | None = None

    @property
    def is_live(self) -> bool:
        return bool(self.slots) and not self.retired


class Manifest(BaseModel):
    """Paths are relative to the project, so that it can be moved. `sources` are only where the input was."""

    format: int = FORMAT
    version: int = 0
    created: str = ""
    action: Literal["run", "refresh", "refit", "edit", "rollback"]
    config: dict[str, Any]
    settled: Settled
    sources: list[Source]
    shards: list[Shard]
    model: str
    topics: list[Topic]
    tables: dict[str, str]
    # The tables of documents that changed topic, by the version that moved them.
    moves: dict[int, str] = {}
    counts: dict[str, int] = {}
    drift: dict[str, float] = {}
    libraries: dict[str, str] = {}
    notices: list[str] = []

    @property
    def live_topics(self) -> list[Topic]:
        return [topic for topic in self.topics if topic.is_live]

    @property
    def source_paths(self) -> list[Path]:
        return [Path(path) for source in self.sources for path in source.paths]

    def files(self) -> set[str]:
        per_shard = (name for shard in self.shards for name in (shard.rows, *shard.stages.values()))
        return {
            self.model,
            self.settled.segmenter_weights or "",
            *self.tables.values(),
            *self.moves.values(),
            *per_shard,
        }
