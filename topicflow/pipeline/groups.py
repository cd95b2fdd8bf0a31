"""The groups that a corpus's rows were given, with --from-column."""

import heapq
import json
from collections import defaultdict

from topicflow.errors import InputError, suggest
from topicflow.pipeline.corpus import Corpus
from topicflow.text.analyzer import has_words

# More values than this are names or numbers, not groups, and every table of topics would be as long.
MAX_GROUPS = 1_000

# A sample holds this many rows of each group, if it has them: enough to learn a small group and to describe it.
_SAMPLED_ROWS_PER_GROUP = 20


def sampled_ids_by_group(corpus: Corpus) -> dict[str, list[str]]:
    """Return the ids of a few rows of each group, by its name in lower case. Row order does not affect the choice."""
    rows_by_group: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for table in corpus.live_inputs(["id", "text", "content", "group"]):
        for row in table.to_pylist():
            if row["group"] and has_words(row["text"]):
                rows_by_group[row["group"].casefold()].append((row["content"], row["id"]))
        for group, rows in rows_by_group.items():
            rows_by_group[group] = heapq.nsmallest(_SAMPLED_ROWS_PER_GROUP, rows)
    return {group: [row_id for _, row_id in rows] for group, rows in rows_by_group.items()}


def ids_to_sample(corpus: Corpus, column: str | None) -> set[str]:
    """Return the ids of the rows that a sample needs so as to miss no group. There are none without a `column`."""
    if not column:
        return set()
    return set().union(*sampled_ids_by_group(corpus).values())


def check_groups(corpus: Corpus, column: str) -> None:
    """Raise an `InputError` unless the column gives the rows a number of groups that can be topics."""
    n_groups = len(sampled_ids_by_group(corpus))
    if n_groups > MAX_GROUPS:
        raise InputError(
            f"Column {column!r} has {n_groups:,} different values, and the limit is {MAX_GROUPS:,}. "
            "Name a column of groups."
        )
    if n_groups == 1:
        raise InputError(f"Column {column!r} has one value, and topics need at least two groups. Name another column.")
    if n_groups == 0:
        first_rows = next(corpus.live_inputs(["meta"]))["meta"].to_pylist()
        columns = sorted({name for meta in first_rows for name in json.loads(meta)})
        raise InputError(f"No row has a value in a metadata column {column!r}. {suggest(column, columns)}")
