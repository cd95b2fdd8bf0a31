"""Detect clustered observations, such as documents by one author, for cluster-robust intervals.

Forty speakers with a hundred speeches each are nearer to forty observations than to four thousand.
"""

import re
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from topicflow.exports.metadata import Cells, read_columns
from topicflow.exports.statistics.formula import check_column
from topicflow.support.notices import notify

if TYPE_CHECKING:
    from topicflow.exports.tables import Tables

# The name of a column that says who wrote a text or what it is a part of, once its spaces and signs are taken out.
_SOURCE_NAME = re.compile(
    "(speaker|author|writer|user|customer|client|member|person|respondent|participant|interviewee|patient|student"
    "|reviewer|reporter|requester|sender|from|createdby|screen|email"
    "|file|document|doc|article|speech|interview|transcript|conversation|thread|session|meeting)"
    "(id|name|number|no|key|email|address|handle)?"
)

# With fewer values, even such a column may hold roles, as "agent" and "customer" are.
_MIN_NAMED_SOURCES = 5

# With fewer values, a column of any other name is taken for a set of categories.
_MIN_UNNAMED_SOURCES = 10

# A few speakers change party, so only this share of the pairs in a cluster need be in one group.
_MIN_NESTED_SHARE = 0.9

# Two people may well give the same short answer. Longer texts that are the same are copies.
_MIN_COPY_CHARACTERS = 20


@dataclass(frozen=True)
class Clusters:
    """A partition of documents into those that may be alike.

    Attributes:
        column: What a cluster's documents have in common: a column's name, or "text".
        numbers: Each document's cluster, numbered from 0.
    """

    column: str
    numbers: np.ndarray

    @cached_property
    def count(self) -> int:
        """The number of clusters."""
        return int(self.numbers.max()) + 1

    @cached_property
    def n_pairs(self) -> int:
        """The number of pairs of documents that are in one cluster."""
        return _count_pairs(np.bincount(self.numbers))


class Dependence:
    """Finds clusters among a project's documents: those with the same source, or the same text.

    `rows` are their positions among the live rows, in rising order; by default, all. `column`, or else
    `report.cluster`, is the user's own choice of clusters. Stored values are read, since masking would give all
    authors one e-mail address. None of them is shown.
    """

    def __init__(self, tables: "Tables", rows: np.ndarray | None = None, column: str | None = None) -> None:
        self._tables = tables
        n_live = sum(shard.size - len(shard.dropped) for shard in tables.manifest.shards)
        self._rows = np.arange(n_live) if rows is None else rows
        self._column = column or tables.manifest.config["report"].get("cluster")
        # A report asks the same question for each sentiment.
        self._found: dict[Hashable, Clusters] = {}
        if column and column != "id":
            check_column(column, list(self.metadata))

    @cached_property
    def metadata(self) -> dict[str, Cells]:
        """The documents' metadata as it is stored, which is not to be shown."""
        return read_columns(meta for table in self._stored(["meta"]) for meta in table["meta"])

    def clusters(self, rows: np.ndarray, compared: Sequence[Sequence], names: Collection[str] = ()) -> Clusters | None:
        """Return the clusters among `rows` that join most pairs of documents, or None if these look independent.

        `compared` has each document's values in whatever the statistic compares, such as its party or its date.
        `names` are the columns of those, whose differences are estimated and so make no clusters.
        """
        if self._column == "id":
            return None
        positions = self._rows.searchsorted(rows)
        if self._column in self.metadata and self._column not in names:
            return Clusters(self._column, _renumbered(_label_numbers(self.metadata[self._column])[positions]))

        groupings = [_numbered(values) for values in compared]
        question = (positions.tobytes(), *(groups.tobytes() for groups in groupings), *names)
        if question not in self._found:
            self._found[question] = self._widest(positions, groupings, names)
        widest = self._found[question]
        if not widest.n_pairs:
            return None
        notify(
            f"The intervals allow for documents with the same {widest.column} being alike ({widest.count:,} clusters). "
            "--cluster names another column, and --cluster id takes each document by itself."
        )
        return widest

    def _widest(self, positions: np.ndarray, groupings: list[np.ndarray], names: Collection[str]) -> Clusters:
        """Return the clusters, by text or by a column of sources, that join most pairs of these documents."""
        widest = Clusters("text", _renumbered(self._texts[positions]))
        for column, numbers in self._possible_sources.items():
            clusters = Clusters(column, _renumbered(numbers[positions]))
            n_values = clusters.count - int(np.count_nonzero(numbers[positions] < 0))
            if column not in names and clusters.n_pairs > widest.n_pairs and _is_source(clusters, n_values, groupings):
                widest = clusters
        return widest

    @cached_property
    def _possible_sources(self) -> dict[str, np.ndarray]:
        """Integer codes for each document's value, in each metadata column with enough values to name sources."""
        return {
            name: _label_numbers(cells)
            for name, cells in self.metadata.items()
            if len(cells.values) > _MIN_UNNAMED_SOURCES or _has_name_of_source(name)
        }

    @cached_property
    def _texts(self) -> np.ndarray:
        """Integer codes for each document's text."""
        texts: list[str | None] = []
        for table in self._stored(["text", "content"]):
            is_long = pc.greater_equal(pc.utf8_length(table["text"]), _MIN_COPY_CHARACTERS)
            texts.extend(pc.if_else(is_long, table["content"], None).to_pylist())
        return _numbered(texts)

    def _stored(self, columns: list[str]) -> Iterator[pa.Table]:
        """Yield these stored columns of the documents, shard by shard."""
        start = 0
        for shard in self._tables.manifest.shards:
            live = np.array(shard.live_rows(), int)
            first, last = self._rows.searchsorted([start, start + len(live)])
            table = self._tables.folder.read_table(shard.rows, columns)
            yield table if last - first == len(table) else table.take(live[self._rows[first:last] - start])
            start += len(live)


def _has_name_of_source(column: str) -> bool:
    return bool(_SOURCE_NAME.fullmatch(re.sub(r"[\W_]", "", column.casefold())))


def _is_source(clusters: Clusters, n_values: int, compared: list[np.ndarray]) -> bool:
    """Whether a column names the texts' sources: by its name, or because each of its values lies in one group.

    The second is where leaving clusters out does most harm: each speaker has one party, so a speaker's habits pass
    for the party's.
    """
    is_named = _has_name_of_source(clusters.column)
    if is_named and n_values >= _MIN_NAMED_SOURCES:
        return True
    if n_values < 2 or (not is_named and n_values < _MIN_UNNAMED_SOURCES):
        return False
    return any(_is_nested(clusters, groups) for groups in compared)


def _is_nested(clusters: Clusters, groups: np.ndarray) -> bool:
    """Whether the clusters divide several groups further, with nearly every cluster inside one group."""
    n_groups = groups.max() + 1
    _, sizes = np.unique(clusters.numbers * (n_groups + 1) + groups + 1, return_counts=True)
    # Where one group holds nearly all the documents, it holds most clusters by chance.
    by_chance = clusters.n_pairs * ((np.bincount(groups + 1) / len(groups)) ** 2).sum()
    is_inside = _count_pairs(sizes) - by_chance >= _MIN_NESTED_SHARE * (clusters.n_pairs - by_chance)
    return bool(1 < n_groups < clusters.count and is_inside)


def _count_pairs(sizes: np.ndarray) -> int:
    return int(sizes @ (sizes - 1)) // 2


def _label_numbers(cells: Cells) -> np.ndarray:
    """Number each document's value in a column from 0. A blank is -1."""
    texts = [value if type(value) is str else "" if value in (None, []) else str(value) for value in cells.values]
    labels = pc.utf8_trim_whitespace(pa.array(texts, pa.large_string()))
    numbers = pc.if_else(pc.equal(labels, ""), None, labels).dictionary_encode().indices
    return numbers.fill_null(-1).to_numpy().astype(int)[cells.codes]


def _numbered(values: Iterable[Hashable]) -> np.ndarray:
    """Number the distinct values from 0. A missing one is -1."""
    numbers: dict[Hashable, int] = {}
    return np.array([-1 if value is None else numbers.setdefault(value, len(numbers)) for value in values], int)


def _renumbered(numbers: np.ndarray) -> np.ndarray:
    """Number clusters from 0 with no gaps. A document with no value makes a cluster of its own."""
    distinct = np.where(numbers < 0, np.arange(len(numbers))[::-1], len(numbers) + numbers)
    return np.cumsum(np.bincount(distinct) > 0)[distinct] - 1
