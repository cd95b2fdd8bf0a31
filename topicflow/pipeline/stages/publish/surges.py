"""Finding the topics whose share of a refresh's new rows differs from their usual share."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from topicflow.describe.trends import HISTORY, shifts
from topicflow.outputs.tables import Tables
from topicflow.pipeline.changes import Change

# However small the new batch, the usual shares come from this many rows, which gives each to within a few points.
_FEWEST_EARLIER_ROWS = 400


class _DatedTopic(NamedTuple):
    """An earlier row's date, which is empty if it has none, and its topic."""

    date: str
    topic: int


def find_surges(tables: Tables, new_ids: Collection[str], ignored: Collection[int]) -> list[Change]:
    """Return a change for each topic, other than the `ignored` ones, that rose or fell among the new rows."""
    if not new_ids:
        return []
    new_counts: Counter[int] = Counter()
    earlier: list[_DatedTopic] = []
    for table in tables.shard_tables(["id", "date"], ["topic"]):
        for row_id, date, topic in zip(*table.to_pydict().values(), strict=True):
            if topic is None or topic in ignored:
                continue
            if row_id in new_ids:
                new_counts[topic] += 1
            else:
                earlier.append(_DatedTopic(date or "", topic))
    if not new_counts or not earlier:
        return []

    topic_ids = [topic.id for topic in tables.manifest.live_topics if topic.id not in ignored]
    batches = _earlier_batches(earlier, new_counts.total())
    history = np.array([np.bincount(batch, minlength=max(topic_ids) + 1)[topic_ids] for batch in batches])
    counts = np.array([new_counts[topic_id] for topic_id in topic_ids])
    usual_shares = history.sum(axis=0) / history.sum()
    surges = []
    for topic_id, count, usual, shift in zip(topic_ids, counts, usual_shares, shifts(counts, history), strict=True):
        if shift:
            detail = f"{count} of {counts.sum()} new rows, {count / counts.sum():.0%}; before, {usual:.0%}"
            surges.append(Change(shift, topic_id, detail=detail))
    return surges


def _earlier_batches(earlier: list[_DatedTopic], n_new: int) -> list[np.ndarray]:
    """Return the topics of the latest rows by date, in batches like the new one.

    Rows that mostly lack a date have no order, and make one batch.
    """
    dated = [row for row in earlier if row.date]
    if 2 * len(dated) < len(earlier):
        return [np.array([row.topic for row in earlier])]
    n_latest = max(_FEWEST_EARLIER_ROWS, HISTORY * n_new)
    latest = sorted(earlier, key=lambda row: row.date)[-n_latest:]
    return np.array_split(np.array([row.topic for row in latest]), HISTORY)
