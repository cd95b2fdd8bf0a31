"""What one version changed: the topics' log, and the documents that moved."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from topicflow.describe.trends import HISTORY, shifts
from topicflow.outputs.tables import Tables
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
_FEWEST_TO_COMPARE_WITH = 400


class Change(NamedTuple):
    """`related` is the topic that this one was split from, or merged into."""

    change: str
    topic: int
    related: Sequence[int] = ()
    detail: str = ""


def change_rows(manifest: Manifest, changes: Sequence[Change], sizes: dict[int, int]) -> Iterator[dict]:
    for change in changes:
        others = " and ".join(f"{id_} ({manifest.topics[id_].name})" for id_ in change.related)
        yield change._asdict() | {
            "version": manifest.version,
            "created": manifest.created,
            "name": manifest.topics[change.topic].name,
            "size": sizes.get(change.topic, 0),
            "detail": change.detail or (others and f"{'into' if change.change == 'merged' else 'from'} {others}"),
        }


def moved_rows(folder: ProjectFolder, previous: Manifest, manifest: Manifest) -> list[dict]:
    """Only shards that differ between the two versions are read."""
    before = dict(_verdicts(folder, [shard for shard in previous.shards if shard not in manifest.shards]))
    cause = {"refresh": "birth", "run": "refit"}.get(manifest.action, manifest.action)
    rows = []
    for id_, (topic, content) in _verdicts(folder, [s for s in manifest.shards if before and s not in previous.shards]):
        old_topic, old_content = before.get(id_, (topic, content))
        if old_topic != topic:
            reason = cause if old_content == content else "new text"
            rows.append({"version": manifest.version, "id": id_, "from": old_topic, "to": topic, "cause": reason})
    return rows


def _verdicts(folder: ProjectFolder, shards: list[Shard]) -> Iterator[tuple[str, tuple[int | None, str]]]:
    for shard in shards:
        rows = folder.read_table(shard.rows, ["id", "content"]).to_pydict()
        topics = folder.read_table(shard.stages["assign"], ["topic"])["topic"].to_pylist()
        yield from ((rows["id"][row], (topics[row], rows["content"][row])) for row in shard.live_rows())


def surges(tables: Tables, fresh: set[str], ignored: set[int]) -> list[Change]:
    """Topics whose share of the rows just added differs from their share of the rows before those."""
    ids = [topic.id for topic in tables.manifest.live_topics if topic.id not in ignored]
    now: Counter[int] = Counter()
    earlier: list[tuple[str, int]] = []
    for table in tables.shard_tables(["id", "date"], ["topic"]):
        for id_, date, topic in zip(*table.to_pydict().values(), strict=True):
            if topic is not None and topic not in ignored:
                now.update([topic]) if id_ in fresh else earlier.append((date or "", topic))
    if not now or not earlier:
        return []
    history = np.array([np.bincount(part, minlength=max(ids) + 1)[ids] for part in _batches(earlier, now.total())])
    counts, usual = np.array([now[id_] for id_ in ids]), history.sum(axis=0) / history.sum()
    return [
        Change(
            shift, id_, detail=f"{count} of {counts.sum()} new rows, {count / counts.sum():.0%}; before, {share:.0%}"
        )
        for id_, count, share, shift in zip(ids, counts, usual, shifts(counts, history), strict=True)
        if shift
    ]


def _batches(earlier: list[tuple[str, int]], n_new: int) -> list[np.ndarray]:
    """The latest rows by date, in batches like the new one. Undated rows have no order, and make one batch."""
    if 2 * sum(bool(date) for date, _ in earlier) < len(earlier):
        return [np.array([topic for _, topic in earlier])]
    latest = sorted(earlier, key=lambda row: row[0])[-max(_FEWEST_TO_COMPARE_WITH, HISTORY * n_new) :]
    return np.array_split(np.array([topic for _, topic in latest]), HISTORY)
