"""`ingest`: show documents as the other commands read them."""

from typing import TYPE_CHECKING, Any

from topicflow.config import Config, build_config, input_overrides
from topicflow.exports.frames import as_frame, with_input_index
from topicflow.exports.tables import Rows
from topicflow.readers.sources import read_documents

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = ["id", "text", "date", "meta"]


def ingest(data: Any, *, settings: dict[str, Any] | None = None, **columns: Any) -> "pd.DataFrame":
    """Return the documents as the other calls would read them. `columns` are `text`, `id`, `date` and `split`."""
    config = build_config(None, input_overrides(columns, settings))
    return with_input_index(as_frame(ingested(data, config)), data, config.input)


def ingested(data: Any, config: Config) -> Rows:
    """Return a row for each document, which is read only as the rows are."""
    documents = read_documents(data, config.input)
    rows = ({column: getattr(document, column) for column in _COLUMNS} for document in documents)
    return Rows(_COLUMNS, rows)
