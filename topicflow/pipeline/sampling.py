"""Bounded samples of a corpus, chosen by content hash so that neither row order nor repeats affect them."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Sequence

from topicflow.hashing import text_key
from topicflow.pipeline.columns import arrays_of
from topicflow.pipeline.executors.local import Runner
from topicflow.pipeline.passages import Passages, passages_of
from topicflow.store.manifest import Shard

# Documents count as long from about three pages, and a corpus as long when a quarter of them are.
_LONG_CHARACTERS = 8_000
_LONG_SHARE = 0.25


def sample_texts(runner: Runner, shards: Sequence[Shard], count: int) -> list[str]:
    chosen: list[str] = []
    for _, texts in runner.live_column(shards, "text"):
        chosen = heapq.nsmallest(count, {*chosen, *texts}, key=text_key)
    return chosen


def is_mostly_long(runner: Runner, shards: Sequence[Shard]) -> bool:
    """Judged on distinct texts. A Chinese or Japanese character counts for three."""
    lengths = [len(text.encode()) for text in sample_texts(runner, shards, 1000) if text.strip()]
    return sum(length >= _LONG_CHARACTERS for length in lengths) >= max(1, _LONG_SHARE * len(lengths))


def sample_passages(
    runner: Runner, shards: Sequence[Shard], count: int, *, by_segment: bool, always: Collection[str] = ()
) -> Passages:
    """About `count` distinct passages from whole documents, and those with ids in `always`, in hash order."""
    rows_by_shard: dict[int, list[int]] = defaultdict(list)
    # Of identical rows the one with the lowest id is taken, so examples do not depend on row order either.
    best: dict[str, tuple[str, int, int, int]] = {}
    for number, shard in enumerate(shards):
        table = runner.folder.read_table(shard.rows, ["content", "id"])
        sizes = [1] * shard.size
        if by_segment:
            sizes = list(map(len, arrays_of(runner.folder.read_table(shard.stages["segment"]), "segment_starts")))
        contents, ids = table["content"].to_pylist(), table["id"].to_pylist()
        for row in shard.live_rows():
            if ids[row] in always:
                rows_by_shard[number].append(row)
            entry = ids[row], number, row, sizes[row]
            best[contents[row]] = min(entry, best.get(contents[row], entry))
        best = {content: best[content] for content in heapq.nsmallest(count, best)}
    room = count
    for _, number, row, size in best.values():
        if room > 0:
            rows_by_shard[number].append(row)
            room -= size
    tables = (runner.read(shards[number]).take(rows) for number, rows in rows_by_shard.items())
    return distinct(Passages.join([passages_of(table, by_segment=by_segment) for table in tables]))


def newest_passages(runner: Runner, shards: Sequence[Shard], count: int, *, by_segment: bool) -> Passages:
    """At most `count` distinct passages, from the last shards."""
    parts: list[Passages] = []
    for shard in reversed(shards):
        if (room := count - sum(map(len, parts))) > 0:
            passages = distinct(passages_of(runner.read(shard).take(shard.live_rows()), by_segment=by_segment))
            parts.append(passages.take(range(min(room, len(passages)))))
    return distinct(Passages.join(parts))


def distinct(passages: Passages) -> Passages:
    by_id = sorted(range(len(passages)), key=lambda i: (passages.ids[i], passages.spans[i]), reverse=True)
    first = {text_key(passages.texts[i]): i for i in by_id}
    return passages.take([first[key] for key in sorted(first)])
