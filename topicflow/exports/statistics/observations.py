"""The data of the statistics: each document's topic, its shares of the topics and its metadata."""

import json
from calendar import isleap
from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import cached_property
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from topicflow.errors import ConfigError, InputError
from topicflow.exports.statistics import periods
from topicflow.exports.statistics.dependence import Clusters, Dependence
from topicflow.exports.statistics.formula import Column, check_column, read_column
from topicflow.exports.statistics.mentions import counts_mentions, mentions_to_count
from topicflow.exports.statistics.missing_codes import without_missing_codes
from topicflow.exports.statistics.trends import groups_of
from topicflow.exports.tables import Tables
from topicflow.support.notices import notify

# More digits would only be noise. They are significant ones, since a slope or a p-value can be very small.
_DIGITS = 5


class Observations:
    """The documents whose topic is counted, in order. Skipped ones and those of ignored topics are left out.

    With `one_in` above 1, they are a random sample of about one in so many. A caller that has a `dependence`
    over these documents passes it, which saves reading their metadata again.

    Attributes:
        topics: The counted topics.
    """

    def __init__(self, tables: Tables, one_in: int = 1, dependence: Dependence | None = None) -> None:
        self._tables = tables
        self.topics = tables.manifest.counted_topics
        self._position_of = {topic.id: position for position, topic in enumerate(self.topics)}
        topic_ids = [topic for table in tables.shard_tables([], ["topic"]) for topic in table["topic"].to_pylist()]
        positions = np.array([self._position_of.get(topic, -1) for topic in topic_ids], int)
        is_sampled = np.random.default_rng(0).random(len(positions)) < 1 / max(one_in, 1)
        is_counted = tables.mentions.is_counted if counts_mentions(tables.manifest) else positions >= 0
        self._rows = np.flatnonzero(is_counted & is_sampled)
        self._positions = positions[self._rows]
        self._dependence = dependence or Dependence(tables, self._rows)

    @cached_property
    def metadata_columns(self) -> list[str]:
        """The names of the metadata columns."""
        return list(dict.fromkeys(name for metadata in self._metadata for name in metadata))

    @cached_property
    def columns(self) -> list[str]:
        """The names that `column` knows: the metadata's, and `date` and `year` if there are dates."""
        dated = ["date", "year"] if any(self._dates) else []
        return list(dict.fromkeys([*self.metadata_columns, *dated]))

    def ids(self) -> list[str]:
        """Return each document's id."""
        return self._values(self._tables.shard_tables(["id"], []), "id")

    def column(self, name: str) -> Column:
        """Return a column as the project shows it. `date` is a number of years, and `year` a whole one."""
        check_column(name, self.columns)
        if name in self.metadata_columns:
            column = read_column(name, _labels(name, self._metadata))
            are_real = name in self._tables.manifest.config["report"].get("real_numbers", [])
            return column if are_real else without_missing_codes(column)
        zone = ZoneInfo(self._tables.manifest.config["trends"]["timezone"])
        moments = {date: periods.moment(date, zone).start for date in set(self._dates) if date}
        if name == "year":
            return read_column(name, [str(moments[date].year) if date else None for date in self._dates])
        years = {date: _in_years(moment) for date, moment in moments.items()}
        return Column(name, self._dates, np.array([years[date] if date else np.nan for date in self._dates]))

    def used_with(self, columns: list[Column], cluster: str | None) -> tuple[np.ndarray, Clusters | None]:
        """Return a mask of the complete cases in these columns, and those documents' clusters.

        `cluster` names the column that makes them, or is "id" for none. By default they are looked for.
        """
        if cluster == "id":
            return _complete_rows(columns, len(self._rows)), None
        if cluster:
            cluster_column = self.cluster_column(cluster)
            is_used = _complete_rows([*columns, cluster_column], len(self._rows))
            return is_used, Clusters(cluster, _cluster_numbers(cluster_column.where(is_used)))
        is_used = _complete_rows(columns, len(self._rows))
        compared = [column.where(is_used).labels for column in columns]
        return is_used, self._dependence.clusters(self._rows[is_used], compared, [column.name for column in columns])

    def cluster_column(self, name: str) -> Column:
        """Return a column for telling clusters apart. It is not masked, which would join them, so never show it."""
        folder = self._tables.folder
        shards = self._tables.manifest.shards
        stored = (folder.read_table(shard.rows, ["meta"]).take(shard.live_rows()) for shard in shards)
        metadata = list(map(json.loads, self._values(stored, "meta")))
        if not any(name in values for values in metadata):
            return self.column(name)
        return Column(name, _labels(name, metadata))

    def members(self, sentiment: str | None = None) -> np.ndarray:
        """Return whether each document counts for each topic, of shape (documents, topics).

        It counts for its main topic, or with a `sentiment` or in a project of clauses, for those that it mentions so.
        """
        counted = mentions_to_count(self._tables.manifest, sentiment)
        if counted is None:
            return self._positions[:, None] == np.arange(len(self.topics))
        mentions = self._tables.mentions
        places = np.full(len(mentions.is_counted), -1)
        places[self._rows] = np.arange(len(self._rows))
        return mentions.counts(counted, places, (len(self._rows), len(self.topics))) > 0

    def shares(self, sentiment: str | None = None) -> np.ndarray:
        """Return each document's share of each topic as the trends count it, of shape (documents, topics).

        That is 1 where it is among the `members`, or where long documents are modelled as segments, each topic's part.
        """
        if sentiment or self._tables.manifest.resolved.unit != "segment":
            return self.members(sentiment).astype(float)
        shares = np.zeros((len(self._rows), len(self.topics)))
        for row, parts in enumerate(self._values(self._tables.shard_tables([], ["shares"]), "shares")):
            for part in parts:
                if part["topic"] in self._position_of:
                    shares[row, self._position_of[part["topic"]]] = part["share"]
        # A moved document may have only segments of ignored topics.
        is_empty = ~shares.any(axis=1)
        shares[is_empty, self._positions[is_empty]] = 1
        return shares / shares.sum(axis=1, keepdims=True)

    @cached_property
    def _metadata(self) -> list[dict]:
        return [json.loads(meta) for meta in self._values(self._tables.shard_tables(["meta"], []), "meta")]

    @cached_property
    def _dates(self) -> list[str | None]:
        return self._values(self._tables.shard_tables(["date"], []), "date")

    def _values(self, shards: Iterable[pa.Table], column: str) -> list:
        """Return the counted documents' values in a column of all the live rows."""
        values = []
        start = 0
        for table in shards:
            first, last = self._rows.searchsorted([start, start + len(table)])
            values.extend(table[column].take(self._rows[first:last] - start).to_pylist())
            start += len(table)
        return values


def shown_number(value: float | None) -> float | None:
    """Round a statistic for output, with None for NaN, which JSON cannot hold."""
    if value is None or np.isnan(value):
        return None
    # A large mean, such as one of years or of prices, keeps its decimals.
    return round(float(value), _DIGITS - 1) if abs(value) >= 1 else float(f"{value:.{_DIGITS}g}")


def _complete_rows(columns: list[Column], n_rows: int) -> np.ndarray:
    """Return a mask of the complete cases, with a notice of how many documents lack a value."""
    is_filled = {column.name: column.is_filled for column in columns}
    is_complete = np.logical_and.reduce([np.ones(n_rows, bool), *is_filled.values()])
    gaps = ", ".join(f"{name} ({(~filled).sum():,})" for name, filled in is_filled.items() if not filled.all())
    if not is_complete.any():
        raise InputError(f"No document has a value in every column used. Values are missing in {gaps or 'all'}.")
    if gaps:
        notify(f"{(~is_complete).sum():,} of {len(is_complete):,} documents are left out, for no value in {gaps}.")
    return is_complete


def _cluster_numbers(column: Column) -> np.ndarray:
    """Number the documents' clusters from 0, from a column with no missing values."""
    names, numbers = np.unique(np.array(column.labels, object), return_inverse=True)
    if len(names) < 2:
        raise ConfigError(f"{column.name} is the same in every document used, so it makes no clusters. Name another.")
    return numbers


def _labels(name: str, metadata: Iterable[dict]) -> list[str | None]:
    """Return each document's value in a column as text, or None for a blank."""
    labels = []
    for values in metadata:
        groups = groups_of(values.get(name))
        if len(groups) > 1:
            raise ConfigError(f"{name} holds lists, and a document must have one value. Give each tag its own column.")
        labels.append(groups[0])
    return labels


def _in_years(moment: datetime) -> float:
    """Return a moment as a decimal year."""
    length = timedelta(days=366 if isleap(moment.year) else 365)
    return moment.year + (moment - datetime(moment.year, 1, 1)) / length
