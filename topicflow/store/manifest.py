"""The manifest: what a version of a project consists of."""

from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict

from topicflow.store.paths import TOP_FILES
from topicflow.support.addresses import as_path
from topicflow.support.files import text_key

# The project format. Raising it has every stored project migrated: see `store/migrate.py`.
FORMAT = 3

# Ends the name of a suggested code, so that no output passes it off as one of the user's.
SUGGESTED_MARK = " (suggested)"

# What made a version.
Action = Literal["run", "refresh", "refit", "edit", "rollback", "repair", "migration"]

# The SHA-256 of each file, by its name in the project. None stands for one that is not on record.
Checksums = dict[str, str | None]


def forgotten_key(document_id: str) -> str:
    """Return what a manifest remembers of an erased document. It is a hash, since an id can itself name a person."""
    return text_key(document_id).hex()


def _top_file(name: str) -> str:
    if name not in TOP_FILES:
        raise ValueError(f"{name!r} is not one of the files at the top of a project")
    return name


class Source(BaseModel):
    """Paths that were read together, and the input settings that they were read with."""

    paths: list[str]
    settings: dict[str, Any]


class Shard(BaseModel):
    """A file of input rows, and the files of each stage's results for them.

    Attributes:
        rows: The file of input rows.
        size: How many rows that file has, dropped ones included.
        characters: The total length of their texts.
        since_fit: Whether they came after the last fit.
        dropped: The rows that have since been replaced or pruned.
        joins: If it was joined from the shards of several refreshes, the rows at which each but the first began.
        stages: Each stage's file of results, in the order that the stages ran.
    """

    rows: str
    size: int
    characters: int
    since_fit: bool = False
    dropped: list[int] = []
    joins: list[int] = []
    stages: dict[str, str] = {}

    def live_rows(self) -> list[int]:
        """Return the rows that have not been dropped, in order."""
        return sorted(set(range(self.size)).difference(self.dropped))

    def arrivals(self) -> list[list[int]]:
        """Return the live rows in the batches in which they came, oldest first."""
        dropped = set(self.dropped)
        spans = pairwise([0, *self.joins, self.size])
        batches = ([row for row in range(start, end) if row not in dropped] for start, end in spans)
        return [batch for batch in batches if batch]


class ResolvedSettings(BaseModel):
    """The values that the "auto" settings resolved to in a `run`. They hold for every later `assign` and refresh."""

    languages: list[str]
    encoder: dict[str, Any] | None = None
    segmenter: str | None = None
    # The project's own copy, so that its documents are cut the same way whatever weights are installed.
    segmenter_weights: str | None = None
    unit: str = "document"
    # The table of the boilerplate that was learned, which every later text is cleaned of too.
    boilerplate: str | None = None
    # The table of the student that was taught on the corpus, which embeds every later text too.
    student: str | None = None
    # The dimension of the user's own vectors, in a project that has those in place of an encoder.
    given_dimension: int | None = None
    # Whether the texts praise and complain. If not, mentions are neutral. If it is unknown, they have no sentiment.
    has_opinions: bool | None = None
    # The user's own sentiment classifier: its name, or the whole path of its folder.
    sentiment_model: str | None = None


class Topic(BaseModel):
    """A topic with a permanent id.

    Attributes:
        id: Its position in the manifest's list, which never changes.
        clusters: The clusters that it stands for: rows of the model, and after those, any added since the fit.
            A topic that was merged away or lost in a refit has none.
        name: Its name.
        description: A few sentences about it, if it has any.
        retired: Whether the user has ended it. It keeps its clusters, whose texts go to their next best topic.
        edited: Whether the user has renamed it or merged others into it.
        guide: The name that a guided topic was listed under.
        ignored: Whether the user has it left out of headlines and trends. It still takes its texts.
        corrected: Whether the user has made it, from a search, from some documents or by a split.
        suggested: Whether it was found among the texts that fit no code of a codebook, and is not yet accepted.
        uncoded: Whether it holds the texts that fit neither a code nor a suggested one.
    """

    model_config = ConfigDict(frozen=True)

    id: int
    clusters: list[int]
    name: str = ""
    description: str = ""
    retired: bool = False
    edited: bool = False
    guide: str | None = None
    ignored: bool = False
    corrected: bool = False
    suggested: bool = False
    uncoded: bool = False

    @property
    def is_live(self) -> bool:
        """Whether texts can be given this topic."""
        return bool(self.clusters) and not self.retired

    @property
    def is_shaped(self) -> bool:
        """Whether the user relies on what it holds, so that a refit may neither join it with others nor divide it."""
        return self.ignored or self.corrected


class Manifest(BaseModel):
    """One version of a project: its settings, topics and counts, and the files that it uses.

    File names are relative to the project, so that it can be moved. Only `sources` say where the input was.
    """

    # The format by whose rules its results were computed.
    format: int = FORMAT
    version: int = 0
    created: str = ""
    action: Action
    # The version whose rows and topics a rollback, a repair or a migration published again.
    restores: int | None = None
    # The versions of the edits that have just been undone and can be redone, the last to be undone last.
    undone: list[int] = []
    # The latest runs, refreshes, refits and rollbacks, oldest first, undoing aside. Their news outlasts edits.
    updates: list[int] = []
    # The `counts` of the last of those.
    update_counts: dict[str, int] = {}
    config: dict[str, Any]
    resolved: ResolvedSettings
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
    # The `forgotten_key` of each erased document, which no input may bring back.
    forgotten: list[str] = []
    # Of every file in `files`, or in a folder that it names. Publishing fills these in.
    checksums: Checksums = {}
    # The checksums of the files that this version put at the top of the project.
    top_files: dict[Annotated[str, AfterValidator(_top_file)], str] = {}

    @property
    def live_topics(self) -> list[Topic]:
        """The topics that texts can be given."""
        return [topic for topic in self.topics if topic.is_live]

    @property
    def counted_topics(self) -> list[Topic]:
        """The live topics that are not ignored, which headlines, trends and their totals are made of."""
        return [topic for topic in self.live_topics if not topic.ignored]

    @property
    def encoder_variant(self) -> str | None:
        """The variant of the project's encoder, if it has one."""
        return self.resolved.encoder["variant"] if self.resolved.encoder else None

    @property
    def source_paths(self) -> list[Path]:
        """Every file, folder, pattern and address that rows were read from."""
        return [as_path(path) for source in self.sources for path in source.paths]

    def files(self) -> set[str]:
        """Return the names of all the shared files and folders that this version uses."""
        names = {self.model, *self.tables.values(), *self.moves.values()}
        if self.resolved.segmenter_weights:
            names.add(self.resolved.segmenter_weights)
        if self.resolved.boilerplate:
            names.add(self.resolved.boilerplate)
        if self.resolved.student:
            names.add(self.resolved.student)
        for shard in self.shards:
            names.add(shard.rows)
            names.update(shard.stages.values())
        return names
