"""What a version consists of."""

from typing import Any

from pydantic import BaseModel

FORMAT = 1


class Shard(BaseModel):
    """Some input rows, and what each stage made of them. `dropped` lists rows since replaced or pruned."""

    rows: str
    size: int
    characters: int
    dropped: list[int] = []
    stages: dict[str, str] = {}

    def live_rows(self) -> list[int]:
        return sorted(set(range(self.size)).difference(self.dropped))


class Settled(BaseModel):
    """What "auto" came to at the first fit. It holds for every later `assign` and refresh."""

    languages: list[str]
    encoder: dict[str, Any] | None = None
    segmenter: str | None = None
    unit: str = "document"


class Topic(BaseModel):
    """A permanent id. `slots` are the model's rows that it stands for; a topic with none is no longer live."""

    id: int
    slots: list[int]
    name: str = ""
    pinned: bool = False


class Manifest(BaseModel):
    """Paths are relative to the project, so that it can be moved. `sources` are only where the input was."""

    format: int = FORMAT
    version: int = 0
    created: str = ""
    action: str
    config: dict[str, Any]
    settled: Settled
    sources: list[str]
    shards: list[Shard]
    model: str
    topics: list[Topic]
    tables: dict[str, str]
    counts: dict[str, int] = {}
    libraries: dict[str, str] = {}
    notices: list[str] = []

    @property
    def live_topics(self) -> list[Topic]:
        return [topic for topic in self.topics if topic.slots]

    def files(self) -> set[str]:
        per_shard = (name for shard in self.shards for name in (shard.rows, *shard.stages.values()))
        return {self.model, *self.tables.values(), *per_shard}
