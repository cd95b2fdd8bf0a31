"""The served documents of one version: filter, search and sort them as Arrow columns.

A metadata cell is a list of texts, since it may hold tags. A shard's rows and indexes outlast an edit or a refresh, as
the shard's file does.
"""

import json
import threading
from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from topicflow.errors import ConfigError, suggest
from topicflow.exports.hidden import is_masked, shown_table
from topicflow.exports.statistics.mentions import ANY, counts_mentions, shows_mentions
from topicflow.exports.statistics.trends import groups_of
from topicflow.pipeline.topic_tables import read_moves
from topicflow.report.server.query import Query, Spans
from topicflow.report.server.words import WordIndex
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest, Shard
from topicflow.support.files import fingerprint
from topicflow.text.search import Term

_RESULT_COLUMNS = ["topic", "subtopic", "score", "confident", "skipped", "segments"]

# The column and the direction of each order that every project has.
_ORDERS = {
    "typical": ("score", "descending"),
    "doubtful": ("score", "ascending"),
    "newest": ("date", "descending"),
    "oldest": ("date", "ascending"),
}

_DIRECTIONS = {"up": "ascending", "down": "descending"}

_CELLS = pa.list_(pa.large_string())


@dataclass(frozen=True)
class Column:
    """One metadata column of a whole version."""

    cells: pa.Array

    def has(self, value: str) -> np.ndarray:
        """Return whether each row holds a value."""
        rows = self.cells.value_parent_indices().filter(pc.equal(self.cells.flatten(), value))
        matches = np.zeros(len(self.cells), bool)
        matches[rows.to_numpy()] = True
        return matches

    def sort_keys(self) -> pa.Array:
        """Return each row's first value: as a number if all are numbers, so that 2 comes before 10."""
        firsts = pc.list_element(self.cells, 0)
        try:
            return firsts.cast(pa.float64())
        except pa.ArrowInvalid:
            return pc.utf8_lower(firsts)


class ShardRows:
    """One shard's ids, texts, dates, metadata and hidden spans, masked if the project is. Dropped rows stay."""

    def __init__(self, folder: ProjectFolder, manifest: Manifest, shard: Shard) -> None:
        stored = folder.read_table(shard.rows, ["id", "text", "date", "meta"])
        shown = shown_table(stored, manifest)
        self.table = shown.drop_columns("meta").combine_chunks()
        self.cells = _read_cells(shown["meta"].to_pylist())
        self.hidden = None
        if "clean" in shard.stages:
            self.hidden = folder.read_table(shard.stages["clean"], ["hidden"])["hidden"]
        self._whole_index: WordIndex | None = None
        self._part_index: tuple[np.ndarray, WordIndex] | None = None
        self._lock = threading.Lock()

    def whole_index(self) -> WordIndex:
        """Return the index of the texts' words, building it on first use."""
        with self._lock:
            if self._whole_index is None:
                self._whole_index = WordIndex(self.table["text"].to_pylist())
            return self._whole_index

    def part_index(self, spans: np.ndarray) -> WordIndex:
        """Return the index of some parts, each a position, a start and an end. It lasts until an edit moves one."""
        with self._lock:
            if self._part_index is None or not np.array_equal(self._part_index[0], spans):
                texts = self.table["text"].to_pylist()
                self._part_index = spans, WordIndex(texts[at][start:end] for at, start, end in spans.tolist())
            return self._part_index[1]


class Catalogue:
    """The rows of a version's shards, end to end. A document is known by its row, and a filter is a mask of rows.

    Args:
        folder: The project.
        manifest: The version.
        columns: The metadata columns that may be shown, or None for all.
        earlier: The catalogue of another version, whose shards need not be read again.
    """

    def __init__(
        self, folder: ProjectFolder, manifest: Manifest, columns: list[str] | None, earlier: "Catalogue | None" = None
    ) -> None:
        self.folder = folder
        self.manifest = manifest
        self.by_segment = manifest.resolved.unit == "segment"
        self.by_mention = counts_mentions(manifest)
        known = earlier.shards if earlier else {}
        self.shards: dict[str, ShardRows] = {}
        self._in_order: list[ShardRows] = []
        for shard in manifest.shards:
            key = _shard_key(manifest, shard)
            self.shards[key] = known.get(key) or ShardRows(folder, manifest, shard)
            self._in_order.append(self.shards[key])
        self.inputs = pa.concat_tables(shard.table for shard in self._in_order)
        result_columns = [*_RESULT_COLUMNS, "mentions"] if shows_mentions(manifest) else _RESULT_COLUMNS
        results = (folder.read_table(shard.stages["assign"], result_columns) for shard in manifest.shards)
        self.results = pa.concat_tables(results).combine_chunks()

        self.first_rows = np.cumsum([0, *(shard.size for shard in manifest.shards)])
        self.is_live = np.ones(len(self.inputs), bool)
        for shard, first_row in zip(manifest.shards, self.first_rows, strict=False):
            self.is_live[first_row + np.array(shard.dropped, int)] = False

        names = dict.fromkeys(name for shard in self._in_order for name in shard.cells)
        self.column_names = [name for name in names if columns is None or name in columns]
        self._columns: dict[str, Column] = {}
        self._orders: dict[str, np.ndarray] = {}

    def filtered(self, query: Query) -> np.ndarray:
        """Return which rows meet all of a query's filters but its search."""
        mask = self.is_live.copy()
        if query.mention:
            mask &= self._mention_scores(query) > -np.inf
        elif query.topic is not None:
            mask &= self.has(self.memberships[self.memberships.topics == query.topic])
        if query.subtopic is not None:
            mask &= self._has_subtopic(query.subtopic)
        if query.fit:
            is_confident = _as_mask(self.results["confident"])
            mask &= is_confident if query.fit == "clear" else ~is_confident
        if query.first_day:
            # A date may be only a year or a month. With this after it, it sorts after each of its days.
            ends = pc.binary_join_element_wise(self.inputs["date"], "~", "")
            mask &= _as_mask(pc.greater_equal(ends, query.first_day.isoformat()))
        if query.last_day and query.last_day < date.max:
            next_day = query.last_day + timedelta(days=1)
            mask &= _as_mask(pc.less(self.inputs["date"], next_day.isoformat()))
        if query.column is not None and query.value:
            mask &= self.column(query.column).has(query.value)
        if query.sort == "moved":
            mask &= self.is_moved
        return mask

    def has(self, spans: Spans) -> np.ndarray:
        """Return which rows have any of these spans."""
        return np.bincount(spans.rows, minlength=len(self.is_live)) > 0

    def with_terms(self, terms: list[Term]) -> Spans:
        """Return the parts that meet a search by words, and the documents that meet it though no part of them does.

        Where the model was fitted on segments, only a segment can.
        """
        parts = self.parts
        spans = np.column_stack([parts.rows, parts.starts, parts.ends])
        spans_by_shard = np.split(spans, parts.rows.searchsorted(self.first_rows[1:-1]))
        shards = zip(self._in_order, spans_by_shard, self.first_rows, strict=False)
        found = [shard.part_index(spans - [first_row, 0, 0]).matches(terms) for shard, spans, first_row in shards]
        parts = parts[np.concatenate(found)]
        if self.by_segment:
            return parts
        is_found = np.concatenate([shard.whole_index().matches(terms) for shard in self._in_order])
        return parts[is_found[parts.rows]] + self.wholes[is_found & ~self.has(parts)]

    def order(self, query: Query) -> np.ndarray:
        """Return all the rows in a query's order. Blanks come last, and ties keep the input's order."""
        sort = "typical" if query.sort == "moved" else query.sort
        if sort in ("typical", "doubtful"):
            sign = -1 if sort == "typical" else 1
            if query.mention:
                return np.argsort(sign * self._mention_scores(query), kind="stable")
            if self.by_segment and query.topic is not None:
                return np.argsort(sign * self._shares_of(query.topic), kind="stable")
        if sort not in self._orders:
            keys, direction = self._sort_keys(sort)
            self._orders[sort] = pc.array_sort_indices(keys, order=direction).to_numpy().astype(np.int64)
        return self._orders[sort]

    def column(self, name: str) -> Column:
        """Return a metadata column."""
        if name not in self.column_names:
            raise ConfigError(f"There is no metadata column {name!r} to show. {suggest(name, self.column_names)}")
        if name not in self._columns:
            cells = [shard.cells.get(name, pa.nulls(len(shard.table), _CELLS)) for shard in self._in_order]
            self._columns[name] = Column(pa.concat_arrays(cells))
        return self._columns[name]

    def rows_of(self, ids: list[str]) -> dict[str, int]:
        """Return the row of each of these documents that the version has."""
        is_wanted = _as_mask(pc.is_in(self.inputs["id"], pa.array(ids, pa.string())))
        rows = np.flatnonzero(is_wanted & self.is_live)
        return dict(zip(self.inputs["id"].take(rows).to_pylist(), rows.tolist(), strict=True))

    def place_of(self, row: int) -> tuple[int, int]:
        """Return the number of a row's shard, and its position there."""
        number = int(self.first_rows.searchsorted(row, "right")) - 1
        return number, row - int(self.first_rows[number])

    def hidden_spans(self, row: int) -> list[dict]:
        """Return the spans of a row's text that cleaning hid from the model."""
        number, position = self.place_of(row)
        hidden = self._in_order[number].hidden
        return [] if hidden is None else hidden[position].as_py()

    def mentions_of(self, row: int) -> list[dict]:
        """Return a row's mentions, in a project that shows them."""
        return self.results["mentions"][row].as_py() if "mentions" in self.results.column_names else []

    def metadata_of(self, row: int) -> dict[str, list[str]]:
        """Return a row's cells that may be shown and are not blank."""
        number, position = self.place_of(row)
        cells = self._in_order[number].cells
        values = {name: cells[name][position].as_py() for name in self.column_names if name in cells}
        return {name: texts for name, texts in values.items() if texts}

    @cached_property
    def is_moved(self) -> np.ndarray:
        """Which rows the user has placed in a topic."""
        ids = [move.id for move in read_moves(self.folder, self.manifest.tables)]
        mask = np.zeros_like(self.is_live)
        mask[list(self.rows_of(ids).values())] = True
        return mask

    @cached_property
    def wholes(self) -> Spans:
        """Each row with its own topic."""
        topics = _as_integers(self.results["topic"])
        zeros = np.zeros_like(topics)
        return Spans(np.arange(len(topics)), zeros, zeros, topics, zeros.astype(bool))

    @cached_property
    def segments(self) -> Spans:
        """Every segment, in order. One that is all of its document is a part only where segments are modelled."""
        return self._spans_in("segments")

    @cached_property
    def parts(self) -> Spans:
        """What a search can find within documents: their segments, or where mentions are counted, those."""
        spans = self._spans_in("mentions") if self.by_mention else self.segments
        return spans[spans.is_part]

    @cached_property
    def memberships(self) -> Spans:
        """What puts rows under topics: their own topics, and where segments are modelled, those of the segments."""
        return self.wholes + self.segments if self.by_segment else self.wholes

    def _spans_in(self, column: str) -> Spans:
        lists = self.results[column].combine_chunks()
        rows = lists.value_parent_indices().to_numpy()
        starts, ends, topics = (_as_integers(lists.flatten().field(name)) for name in ("start", "end", "topic"))
        return Spans(rows, starts, ends, topics, (np.bincount(rows)[rows] > 1) | self.by_segment)

    def _mention_scores(self, query: Query) -> np.ndarray:
        """Return the score of each row's best mention of those that a query asks for, or -inf if it has none."""
        scores = np.full(len(self.is_live), -np.inf)
        if "mentions" not in self.results.column_names:
            return scores
        lists = self.results["mentions"].combine_chunks()
        mentions = lists.flatten()
        is_sought = np.ones(len(mentions), bool)
        if query.topic is not None:
            is_sought &= _as_integers(mentions.field("topic")) == query.topic
        if query.mention != ANY:
            is_sought &= _as_mask(pc.equal(mentions.field("sentiment"), query.mention))
        rows = lists.value_parent_indices().to_numpy()
        np.maximum.at(scores, rows[is_sought], mentions.field("score").to_numpy()[is_sought])
        return scores

    def _has_subtopic(self, subtopic: int) -> np.ndarray:
        """Return which rows are in a subtopic, or have a passage that is."""
        is_member = _as_integers(self.results["subtopic"]) == subtopic
        lists = self.results["segments"].combine_chunks()
        # Until a project is migrated, only its documents have subtopics.
        if self.by_segment and "subtopic" in lists.type.value_type.names:
            is_in_subtopic = _as_integers(lists.flatten().field("subtopic")) == subtopic
            is_member[lists.value_parent_indices().to_numpy()[is_in_subtopic]] = True
        return is_member

    def _shares_of(self, topic: int) -> np.ndarray:
        """Return the share of each row's characters that is in segments of a topic."""
        segments = self.segments
        lengths = segments.ends - segments.starts
        totals = np.bincount(segments.rows, lengths, len(self.is_live))
        return np.bincount(segments.rows, lengths * (segments.topics == topic), len(totals)) / np.maximum(totals, 1)

    def _sort_keys(self, sort: str) -> tuple[pa.Array, str]:
        if sort in _ORDERS:
            name, direction = _ORDERS[sort]
            table = self.inputs if name == "date" else self.results
            return table[name].combine_chunks(), direction
        way, _, name = sort.partition(":")
        if way not in _DIRECTIONS:
            raise ConfigError(f"There is no order {sort!r}. {suggest(sort, [*_ORDERS, 'up:COLUMN', 'down:COLUMN'])}")
        return self.column(name).sort_keys(), _DIRECTIONS[way]


def _as_mask(flags: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Return Arrow's booleans as NumPy's, with False for a null."""
    return np.asarray(flags.fill_null(False))


def _as_integers(ids: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Return Arrow's ids as NumPy's, with -1 for a null."""
    return ids.fill_null(-1).to_numpy().astype(np.int64)


def _read_cells(metadata: list[str]) -> dict[str, pa.Array]:
    """Turn each row's JSON object into an array of cells for each column."""
    columns: dict[str, list[list[str] | None]] = defaultdict(lambda: [None] * len(metadata))
    for row, meta in enumerate(metadata):
        for name, value in json.loads(meta).items():
            columns[name][row] = list(filter(None, groups_of(value))) or None
    return {name: pa.array(cells, _CELLS) for name, cells in columns.items()}


def _shard_key(manifest: Manifest, shard: Shard) -> str:
    """Return a fingerprint of all that a `ShardRows` is made from."""
    return fingerprint(shard.rows, shard.stages.get("clean"), is_masked(manifest))
