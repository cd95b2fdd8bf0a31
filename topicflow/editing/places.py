"""Places: how an edit names a document, a passage or a mention.

| Place | Is |
|---|---|
| `ID` | A document |
| `ID@START-END` | Those characters of it: sentences of a long document, and otherwise clauses |
| `ID@START-END#TOPIC` | The mention of that topic in those words, apart from any other that they have |
| `ID@OFFSET` | The passage or clause that has that character |
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from topicflow.errors import ConfigError
from topicflow.models.tracking.exemplars import move_key
from topicflow.pipeline.corpus import Corpus, list_lengths
from topicflow.pipeline.cuts import recut
from topicflow.pipeline.sampling import rows_with_ids
from topicflow.pipeline.topic_set import TopicSet
from topicflow.pipeline.topic_tables import MoveKind
from topicflow.store.manifest import Shard
from topicflow.text.analyzer import has_words

Span = tuple[int, int]

_PLACE = re.compile(
    r"(?P<id>.+)@(?P<start>[0-9]{1,10})(?:-(?P<end>[0-9]{1,10}))?(?:#(?P<topic>[0-9]{1,9}))?", re.DOTALL
)


@dataclass(frozen=True, eq=False)
class Layout:
    """A document, and how it is divided.

    Attributes:
        id: Its id.
        text: Its text as it is stored.
        sentences: Where its sentences start, if it is long, and otherwise just 0.
        starts: Where its passages start, with the boundaries of the edits so far.
        clauses: Its clauses' spans.
        assigned: Its `topic`, `segments` and `mentions` before this edit.
    """

    id: str
    text: str
    sentences: list[int]
    starts: list[int]
    clauses: list[Span]
    assigned: dict

    @cached_property
    def key(self) -> bytes:
        """The `move_key` of the whole."""
        return move_key(self.text)

    @cached_property
    def possible_starts(self) -> list[int]:
        """Where a passage could start: where one does, or at a sentence that has words."""
        spans = pairwise([*self.sentences, len(self.text)])
        return sorted({*self.starts, *(start for start, end in spans if has_words(self.text[start:end]))})

    @property
    def passages(self) -> list[Span]:
        """Its passages' spans."""
        return list(pairwise([*self.starts, len(self.text)]))

    def key_of(self, span: Span) -> bytes:
        """Return the `move_key` of a part."""
        return move_key(self.text[span[0] : span[1]])


@dataclass(frozen=True)
class Target:
    """What a place names.

    Attributes:
        document: Its document.
        kind: Whether it is all of that, passages or clauses.
        spans: The whole text, the passages that it would be once it was cut out, or the clauses.
        topic: The topic of the one mention that is meant, if the place names one.
    """

    document: Layout
    kind: MoveKind
    spans: list[Span]
    topic: int | None = None


def overlap(first: Span, second: Span) -> int:
    """Count the characters that two spans share."""
    return max(0, min(first[1], second[1]) - max(first[0], second[0]))


def read_layouts(corpus: Corpus, topics: TopicSet, ids: Collection[str]) -> dict[str, Layout]:
    """Read those of these documents that the project has."""
    layouts = {}
    wanted = ["id", "text", "piece_starts", "segment_starts", "clause_starts", "clause_ends"]
    for table in rows_with_ids(corpus, set(ids)):
        cut = recut(table, topics.fixed_passages)
        rows = cut.select([name for name in wanted if name in cut.column_names]).to_pylist()
        for row, assigned in zip(rows, table.select(["topic", "segments", "mentions"]).to_pylist(), strict=True):
            clauses = list(zip(row["clause_starts"], row["clause_ends"], strict=True))
            sentences, starts = row.get("piece_starts") or [0], row.get("segment_starts") or [0]
            layouts[row["id"]] = Layout(row["id"], row["text"], sentences, starts, clauses, assigned)
    return layouts


def find_places(corpus: Corpus, topics: TopicSet, places: Collection[str]) -> Iterator[tuple[Layout, re.Match | None]]:
    """Yield each place's document, and its other parts unless it is just an id. An unknown document is refused."""
    matches = [_PLACE.fullmatch(place) for place in places]
    layouts = read_layouts(corpus, topics, {*places, *(match["id"] for match in matches if match)})
    for place, match in zip(places, matches, strict=True):
        parts = None if place in layouts else match
        document_id = parts["id"] if parts else place
        if document_id not in layouts:
            raise ConfigError(
                f"There is no document {document_id!r}. `topicflow export PROJECT documents` lists the ids."
            )
        if not has_words(layouts[document_id].text):
            raise ConfigError(f"The document {document_id!r} has no words, and so can have no topic. Leave it out.")
        yield layouts[document_id], parts


def find_targets(corpus: Corpus, topics: TopicSet, places: Collection[str]) -> dict[str, Target]:
    """Return what each place names."""
    found = zip(places, find_places(corpus, topics, places), strict=True)
    return {place: _target(document, parts, corpus.unit) for place, (document, parts) in found}


def _target(document: Layout, parts: re.Match | None, unit: str) -> Target:
    text = document.text
    whole = Target(document, "document", [(0, len(text))])
    if not parts:
        return whole
    start = int(parts["start"])
    span = (start, int(parts["end"] or start + 1))
    if not start < span[1] <= len(text) or (parts["end"] and not has_words(text[start : span[1]])):
        raise ConfigError(
            f"{parts[0]!r} names no words of {document.id!r}, which has {len(text):,} characters. "
            "Take the start and end from `topicflow export PROJECT segments`, or `mentions`."
        )
    topic = int(parts["topic"]) if parts["topic"] else None
    if span == whole.spans[0] and topic is None:
        return whole

    is_passage = span in document.passages and topic is None
    if is_passage or (len(document.sentences) > 1 and unit != "clause"):
        spans = _passages_in(document, span) if parts["end"] else _overlapping(document.passages, span)
        return whole if spans == whole.spans else Target(document, "passage", spans)
    if clauses := _overlapping(document.clauses, span):
        return Target(document, "mention", clauses, topic)
    if not document.clauses:
        return whole
    raise ConfigError(f"{parts[0]!r} lies between clauses, or in words that cleaning hides. Choose other words.")


def _overlapping(spans: list[Span], span: Span) -> list[Span]:
    return [other for other in spans if overlap(other, span)]


def _passages_in(document: Layout, span: Span) -> list[Span]:
    """Widen a span to whole sentences, and divide it at the boundaries that lie within."""
    words = document.text[span[0] : span[1]]
    first, last = span[0] + len(words) - len(words.lstrip()), span[0] + len(words.rstrip())
    start = max(offset for offset in document.possible_starts if offset <= first)
    end = min(offset for offset in [*document.possible_starts, len(document.text)] if offset >= last)
    return list(pairwise([start, *(offset for offset in document.starts if start < offset < end), end]))


def keys_in_rows(corpus: Corpus, shard: Shard, *, with_clauses: bool) -> list[set[bytes]]:
    """Return, for each of a shard's rows, the `move_key` of its text, of its passages, and perhaps of its clauses."""
    folder = corpus.folder
    texts = folder.read_table(shard.rows, ["text"])["text"].to_pylist()
    keys = [{move_key(text)} for text in texts]
    assigned = folder.read_table(shard.stages["assign"], ["segments"])
    for row in np.flatnonzero(list_lengths(assigned, "segments") > 1).tolist():
        keys[row].update(move_key(texts[row][it["start"] : it["end"]]) for it in assigned["segments"][row].as_py())
    if with_clauses:
        clauses = folder.read_table(shard.stages["clauses"], ["clause_starts", "clause_ends"]).to_pydict()
        for row, (starts, ends) in enumerate(zip(*clauses.values(), strict=True)):
            keys[row].update(move_key(texts[row][start:end]) for start, end in zip(starts, ends, strict=True))
    return keys


def ids_by_key(corpus: Corpus, keys: set[bytes], *, with_clauses: bool = False) -> dict[bytes, set[str]]:
    """Return the documents that are, or hold, the text with each of these keys."""
    found = defaultdict(set)
    for shard in corpus.shards:
        ids = corpus.folder.read_table(shard.rows, ["id"])["id"].to_pylist()
        keys_by_row = keys_in_rows(corpus, shard, with_clauses=with_clauses)
        for row in shard.live_rows():
            for key in keys_by_row[row] & keys:
                found[key].add(ids[row])
    return found
