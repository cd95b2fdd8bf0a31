"""Tables as pandas DataFrames."""

from typing import TYPE_CHECKING

from topicflow.outputs.tables import Rows

if TYPE_CHECKING:
    import pandas as pd


def as_frame(table: Rows) -> "pd.DataFrame":
    """Convert a table to a DataFrame, in which ids and offsets stay integers even where some are missing."""
    import pandas as pd

    frame = pd.DataFrame(list(table.rows), columns=table.columns)
    # Left alone, one skipped row would turn every id into a float.
    nullable_types = dict.fromkeys(_integer_columns(set(table.columns)), "Int64")
    return frame.astype(nullable_types)


def _integer_columns(columns: set[str]) -> set[str]:
    """Pick out the columns that hold topic ids or character offsets."""
    integers = {"topic", "theme", "subtopic"}
    # A table with a `score` may list documents, whose metadata can have any of the names below.
    if "score" not in columns:
        is_moves_table = "cause" in columns
        if is_moves_table:
            integers |= {"from", "to"}
        is_search_result = "similarity" in columns and "kind" in columns
        if is_search_result:
            integers |= {"start", "end"}
    return integers & columns
