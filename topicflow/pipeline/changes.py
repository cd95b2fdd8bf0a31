"""The change logs of a version: what happened to its topics, and which documents moved between them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa

from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest, Shard

CHANGE_SCHEMA = pa.schema(
    {
        "version": pa.int32(),
        "created": pa.string(),
        "change": pa.string(),
        "topic": pa.int32(),
        "name": pa.string(),
        "related": pa.list_(pa.int32()),
        "size": pa.int32(),
        "detail": pa.string(),
    }
)

MOVE_SCHEMA = pa.schema(
    {"version": pa.int32(), "id": pa.string(), "from": pa.int32(), "to": pa.int32(), "cause": pa.string()}
)

# The cause of a move when the document's own text has changed.
NEW_TEXT = "new text"

# Why an unchanged text can move, for the actions whose own name does not say it.
_CAUSE_OF_ACTION = {"refresh": "birth", "run": "refit"}


class Change(NamedTuple):
    """An entry in the topics' log.

    Attributes:
        change: What happened, such as "born", "split", "merged", "retired" or "renamed".
        topic: The id of the topic that it happened to.
        related: The topic that this one was split from, or merged into.
        detail: A few words for the reader.
    """

    change: str
    topic: int
    related: Sequence[int] = ()
    detail: str = ""


class _AssignedRow(NamedTuple):
    """A document's id, its topic, and the hash of its text."""

    id: str
    topic: int | None
    content: str


def empty_log(folder: ProjectFolder) -> str:
    """Store a log of changes that has no entries, and return its name."""
    return folder.ensure_table("changes", [], CHANGE_SCHEMA.empty_table)


def change_rows(manifest: Manifest, changes: Sequence[Change], topic_sizes: dict[int, int]) -> Iterator[dict]:
    """Yield a row of `CHANGE_SCHEMA` for each of a version's changes."""
    for change in changes:
        yield change._asdict() | {
            "version": manifest.version,
            "created": manifest.created,
            "name": manifest.topics[change.topic].name,
            "size": topic_sizes[change.topic],
            "detail": change.detail or _related_topics(manifest, change),
        }


def moved_rows(folder: ProjectFolder, previous: Manifest, manifest: Manifest) -> list[dict]:
    """Return a row of `MOVE_SCHEMA` for each document whose topic changed. Only shards that differ are read."""
    old_shards = [shard for shard in previous.shards if shard not in manifest.shards]
    if not old_shards:
        return []
    before = {row.id: row for row in _assigned_rows(folder, old_shards)}
    new_shards = [shard for shard in manifest.shards if shard not in previous.shards]
    action_cause = _CAUSE_OF_ACTION.get(manifest.action, manifest.action)
    rows = []
    for now in _assigned_rows(folder, new_shards):
        then = before.get(now.id)
        if then and then.topic != now.topic:
            cause = action_cause if then.content == now.content else NEW_TEXT
            rows.append(
                {"version": manifest.version, "id": now.id, "from": then.topic, "to": now.topic, "cause": cause}
            )
    return rows


def _related_topics(manifest: Manifest, change: Change) -> str:
    """Say which topics this one was merged into or split from, if any."""
    if not change.related:
        return ""
    direction = "into" if change.change == "merged" else "from"
    names = [f"{topic_id} ({manifest.topics[topic_id].name})" for topic_id in change.related]
    return f"{direction} {' and '.join(names)}"


def _assigned_rows(folder: ProjectFolder, shards: list[Shard]) -> Iterator[_AssignedRow]:
    for shard in shards:
        inputs = folder.read_table(shard.rows, ["id", "content"]).to_pydict()
        topics = folder.read_table(shard.stages["assign"], ["topic"])["topic"].to_pylist()
        for row in shard.live_rows():
            yield _AssignedRow(inputs["id"][row], topics[row], inputs["content"][row])
