"""Metadata columns as groups of documents: which columns make groups, and the topics' shares in each group."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

import pyarrow as pa

from topicflow.cleaning.masking import MASK
from topicflow.outputs import trends
from topicflow.outputs.report.wording import counted
from topicflow.store.manifest import Manifest

# As many groups as fit side by side in the grid. Smaller ones are counted together.
_MAX_GROUPS = 20

# A column whose values repeat less than this, on average, holds names or ids and not groups.
_MIN_ROWS_PER_GROUP = 5

# A column with a longer value holds free text.
_MAX_GROUP_NAME_LENGTH = 79

# A column with more values is too long a menu, unless a few of them cover most rows.
_MAX_EVEN_GROUPS = 100

_DAY = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}")


def grouping_columns(tables: Iterable[pa.Table]) -> dict[str, Counter[str]]:
    """Return the columns of `meta` that make groups, as a channel or a region does, and the size of each group."""
    sizes: dict[str, Counter[str]] = defaultdict(Counter)
    for table in tables:
        for meta, n_rows in Counter(table["meta"].to_pylist()).items():
            for column, value in json.loads(meta).items():
                for group in filter(None, trends.groups_of(value)):
                    sizes[column][group] += n_rows
    columns = {column: counts for column, counts in sizes.items() if _makes_groups(counts)}
    # Days make poor groups, and the trends show them, so they come last.
    return dict(sorted(columns.items(), key=lambda column: all(map(_DAY.match, column[1]))))


def _makes_groups(sizes: Counter[str]) -> bool:
    n_rows = sizes.total()
    if not 2 <= len(sizes) <= n_rows / _MIN_ROWS_PER_GROUP:
        return False
    if max(map(len, sizes)) > _MAX_GROUP_NAME_LENGTH:
        return False
    # Masked values would make groups by their length.
    if 2 * sum(size for group, size in sizes.items() if MASK * 2 in group) > n_rows:
        return False
    rows_in_largest = sum(size for _, size in sizes.most_common(_MAX_GROUPS))
    return len(sizes) <= _MAX_EVEN_GROUPS or rows_in_largest > n_rows / 2


def group_rows(manifest: Manifest, tables: Sequence[pa.Table], column: str) -> list[dict]:
    """Return the `trends` table by a column, in which all but the largest groups make one, such as "9 others"."""
    sizes: Counter[str | None] = Counter()
    for table in tables:
        for meta, n_rows in Counter(table["meta"].to_pylist()).items():
            sizes.update(dict.fromkeys(trends.groups_of(json.loads(meta).get(column)), n_rows))
    if len(sizes) <= _MAX_GROUPS:
        return trends.trend_rows(manifest, tables, None, column)

    largest = {group for group, _ in sizes.most_common(_MAX_GROUPS - 1)}
    others = f"({counted(len(sizes) - len(largest), 'other')})"

    @cache
    def pooled(meta: str) -> str:
        groups = trends.groups_of(json.loads(meta).get(column))
        return json.dumps({column: [group if group in largest else others for group in groups]})

    pooled_tables = []
    for table in tables:
        metadata = pa.array([pooled(meta) for meta in table["meta"].to_pylist()], pa.string())
        pooled_tables.append(table.drop_columns("meta").append_column("meta", metadata))
    rows = trends.trend_rows(manifest, pooled_tables, None, column)
    return sorted(rows, key=lambda row: row["group"] == others)
