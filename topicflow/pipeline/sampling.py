"""Bounded samples of a corpus, chosen by content hash so that neither row order nor repeats affect them."""

import heapq
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from topicflow.hashing import text_key
from topicflow.pipeline.census import LARGE_SHARE, flood_sizes
from topicflow.pipeline.columns import list_lengths
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.passages import Passages, passages_of
from topicflow.store.manifest import Shard


class _Candidate(NamedTuple):
    """A row that may be sampled. Candidates sort by id, so the choice among equal rows ignores row order."""

    id: str
    shard: int
    row: int
    n_passages: int


def sample_texts(corpus: Corpus, count: int) -> list[str]:
    """Return at most `count` distinct texts. This needs no stage beyond ingest."""
    chosen: list[str] = []
    for table in corpus.live_inputs(["text"]):
        chosen = heapq.nsmallest(count, {*chosen, *table["text"].to_pylist()}, key=text_key)
    return chosen


def sample_passages(corpus: Corpus, count: int, *, by_segment: bool, always: Collection[str] = ()) -> Passages:
    """Return about `count` distinct passages from whole documents, and those of the documents with ids in `always`."""
    rows_by_shard: dict[int, list[int]] = defaultdict(list)
    by_content: dict[str, _Candidate] = {}
    floods = flood_sizes(corpus)
    for number, shard in enumerate(corpus.shards):
        table = corpus.folder.read_table(shard.rows, ["content", "id"])
        contents = _with_floods_as_one(corpus, shard, table["content"].to_pylist(), floods)
        ids = table["id"].to_pylist()
        passage_counts = _passage_counts(corpus, shard, by_segment)
        for row in shard.live_rows():
            if ids[row] in always:
                rows_by_shard[number].append(row)
            candidate = _Candidate(ids[row], number, row, passage_counts[row])
            by_content[contents[row]] = min(candidate, by_content.get(contents[row], candidate))
        by_content = {content: by_content[content] for content in heapq.nsmallest(count, by_content)}

    room = count
    for candidate in by_content.values():
        if room <= 0:
            break
        rows_by_shard[candidate.shard].append(candidate.row)
        room -= candidate.n_passages

    parts = []
    for number, rows in rows_by_shard.items():
        table = corpus.read(corpus.shards[number]).take(rows)
        parts.append(passages_of(table, by_segment=by_segment))
    return Passages.join(parts).distinct()


def passages_since_fit(corpus: Corpus, count: int, *, by_segment: bool) -> Passages:
    """Return at most `count` distinct passages that arrived after the last fit, from the newest shards."""
    parts = []
    room = count
    for shard in reversed(corpus.shards):
        if shard.since_fit and room > 0:
            table = corpus.read(shard)
            for rows in reversed(shard.arrivals()):
                passages = passages_of(table.take(rows), by_segment=by_segment).distinct()
                parts.append(passages.take(range(min(room, len(passages)))))
                room -= len(parts[-1])
                if room == 0:
                    break
    return Passages.join(parts).distinct()


def _with_floods_as_one(corpus: Corpus, shard: Shard, contents: list[str], floods: dict[bytes, int]) -> list[str]:
    """Return a shard's content hashes, with one hash for all the copies of a flood. A large flood's sorts first."""
    if not floods:
        return contents
    large_size = LARGE_SHARE * corpus.n_rows
    templates = corpus.folder.read_table(shard.stages["clean"], ["template"])["template"].to_pylist()
    hashes = list(contents)
    for row, template in enumerate(templates):
        if template in floods:
            hashes[row] = f" {template.hex()}" if floods[template] >= large_size else template.hex()
    return hashes


def _passage_counts(corpus: Corpus, shard: Shard, by_segment: bool) -> list[int]:
    """Return how many passages each of a shard's rows has."""
    if not by_segment:
        return [1] * shard.size
    return list_lengths(corpus.folder.read_table(shard.stages["segment"]), "segment_starts").tolist()
