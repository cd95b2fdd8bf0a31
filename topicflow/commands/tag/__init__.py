"""`tag`: give documents the labels that a tagger learned from `train --label`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from topicflow.config import Config, build_config, input_overrides
from topicflow.outputs.frames import as_frame, with_input_index
from topicflow.outputs.tables import Rows
from topicflow.pipeline.executors.progress import Progress

if TYPE_CHECKING:
    import pandas as pd


def tag(
    tagger: str | os.PathLike,
    data: Any,
    *,
    together: bool = False,
    settings: dict[str, Any] | None = None,
    progress: bool = False,
    **columns: Any,
) -> "pd.DataFrame":
    """Give each document its labels, with the sentence that supports each.

    Args:
        tagger: A file written by `train` with `label`.
        data: Paths, a list of texts or records, or a DataFrame.
        together: Whether to count the labels that occur together instead.
        settings: Settings by dotted key, as `--set` takes them.
        progress: Whether to show a progress bar on a terminal.
        **columns: How to read `data`, as for `ingest`: `text`, `id`, `date` and `split`.

    Returns:
        One row for each document, with `id`, `labels`, `evidence` and `skipped`. With `together`, one row for each
        pair of labels.
    """
    config = build_config(None, input_overrides(columns, settings))
    table = tag_documents(Path(tagger).expanduser(), data, config, Progress(progress), together=together)
    if together:
        return as_frame(table)
    return with_input_index(as_frame(table), data, config.input)


def tag_documents(path: Path, data: Any, config: Config, progress: Progress, *, together: bool) -> Rows:
    """Do the work of `tag` with the tagger at `path`, and return its table as rows."""
    from topicflow.commands.tag.labeller import TAG_COLUMNS, Labeller
    from topicflow.readers.sources import read_documents
    from topicflow.tagging.decisions import PAIR_COLUMNS, label_pairs

    labeller = Labeller(path, config)
    documents = list(read_documents(data, config.input))
    rows = labeller.tag(documents, progress)
    if together:
        labels_by_document = (row["labels"] for row in rows if not row["skipped"])
        return Rows(PAIR_COLUMNS, label_pairs(labels_by_document))
    return Rows(TAG_COLUMNS, rows)
