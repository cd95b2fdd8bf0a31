"""Tables as pandas DataFrames."""

from typing import TYPE_CHECKING

from topicflow.outputs.tables import Rows

if TYPE_CHECKING:
    import pandas as pd


def as_frame(table: Rows) -> "pd.DataFrame":
    import pandas as pd

    frame = pd.DataFrame(list(table.rows), columns=table.columns)
    # Left alone, one skipped row would turn every id into a float.
    whole = {"topic", "theme", "subtopic"} | ({"from", "to"} if "cause" in frame and "score" not in frame else set())
    whole |= {"start", "end"} if "similarity" in frame and "kind" in frame and "score" not in frame else set()
    return frame.astype(dict.fromkeys(whole.intersection(frame.columns), "Int64"))
