"""Tables as pandas DataFrames."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from topicflow.errors import ConfigError
from topicflow.notices import warn
from topicflow.outputs.tables import Rows

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class InputIndex:
    """The index of the DataFrame or Series that a call was given, and the caller's `keep_index`.

    Results are numbered from 0, and pandas matches rows by index. So `df["topic"] = result.topic` puts topics in the
    wrong rows of a sorted or filtered frame, unless the result is given that frame's index.
    """

    index: "pd.Index | None" = None
    keep: bool | None = None

    @classmethod
    def of(cls, data: Any, keep_index: bool | None) -> "InputIndex":
        """Take the index of `data`, if it is a DataFrame or a Series that is not itself numbered from 0."""
        import pandas as pd

        if not isinstance(data, pd.DataFrame | pd.Series) or data.index.equals(pd.RangeIndex(len(data))):
            return cls()
        return cls(data.index, keep_index)

    def applied_to(self, result: "pd.DataFrame") -> "pd.DataFrame":
        """Return a result with a row for each input row, with the index if it is to be kept. By default, warn."""
        if self.index is None or self.keep is False:
            return result
        if self.keep is None:
            warn(
                "The result is numbered from 0 and the input is not, so assigning its columns to the input would put "
                "values in the wrong rows. Pass keep_index=True to keep the input's index, or False to hide this."
            )
            return result
        if len(result) != len(self.index):
            raise ConfigError(
                f"keep_index: the input's {len(self.index)} rows gave {len(result)} results, as some were skipped or "
                "replaced. Pass keep_index=False, and join the two on an id column."
            )
        return result.set_axis(self.index)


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
