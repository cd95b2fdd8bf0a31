"""The matrices with a row for each input row: `document-topic` and `vectors`."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from topicflow.arrays import unit_rows
from topicflow.commands.export.stored import StoredFit
from topicflow.errors import ConfigError
from topicflow.notices import notify
from topicflow.outputs.matrices import Matrix
from topicflow.pipeline.passages import passages_of
from topicflow.pipeline.stages.assign import whole_shares


def document_topic_matrix(fit: StoredFit) -> Matrix:
    """Return each document's share of each live topic, of which the `shares` table has the main ones."""
    assigner = fit.topic_set.assigner
    matrix = _by_document(fit, fit.topic_columns, lambda table: whole_shares(assigner, table))
    return replace(matrix, array_columns=fit.is_live)


def vector_matrix(fit: StoredFit) -> Matrix:
    """Return each document's embedding, of unit length. A long one's is the mean of its sentences'."""
    first = next(fit.batches()).passages.embeddings
    if first is None:
        raise ConfigError("This project was made with no encoder, so it has no vectors. Run with --model graph.")
    return _by_document(fit, [f"dimension_{number}" for number in range(first.shape[1])], _vectors)


def _vectors(table: pa.Table) -> np.ndarray:
    return unit_rows(np.array(passages_of(table, by_segment=False).vectors))


def _by_document(fit: StoredFit, columns: list[str], values_of: Callable[[pa.Table], np.ndarray]) -> Matrix:
    """Build a matrix in the order of the `documents` table. `values_of` is given rows that all have a topic."""
    ids: list[str] = []
    values = np.zeros((fit.corpus.n_rows, len(columns)), np.float32)
    for table in fit.shards():
        rows = np.flatnonzero(table["topic"].is_valid())
        if len(rows):
            values[len(ids) + rows] = values_of(table.take(rows))
        ids.extend(table["id"].to_pylist())
    if n_skipped := fit.tables.manifest.counts["skipped"]:
        notify(f"{n_skipped:,} row(s) have no words, and are all zeros here.")
    return Matrix("id", ids, columns, values)
