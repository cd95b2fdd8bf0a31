"""What a version's topics were formed from: the texts that new ones are compared with, and the gates.

They are stored apart from the rows, so that pruning or updating rows does not make old subjects look new.
"""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import pyarrow as pa

from topicflow.arrays import unit_rows
from topicflow.hashing import text_key
from topicflow.pipeline.columns import arrays_of, list_column
from topicflow.pipeline.passages import Passages
from topicflow.store.folder import ProjectFolder
from topicflow.tracking.added_topics import AddedTopic
from topicflow.tracking.births import ReferenceTexts, count_documents

# The tables' kinds: texts of the last fit, and texts of the topics that have been added since.
FITTED, ADDED = "known", "known-added"
WORDS = "known-words"


def known_table(passages: Passages, slots: np.ndarray) -> pa.Table:
    """Embeddings in one byte a number, which is enough for finding neighbours."""
    vectors = np.zeros((len(passages), 0)) if passages.embeddings is None else passages.embeddings
    coarse = np.round(127 * vectors / np.abs(vectors).max(axis=1, keepdims=True, initial=1e-9)).astype(np.int8)
    return pa.table(
        {
            "id": pa.array(passages.ids, pa.string()),
            "key": pa.array(map(text_key, passages.texts), pa.binary()),
            "slot": pa.array(slots, pa.int32()),
            "vector": list_column(coarse, np.full(len(coarse), coarse.shape[1])),
        }
    )


def word_table(passages: Passages, earlier: pa.Table | None) -> pa.Table:
    holders = count_documents(passages.words)
    holders.update(_as_counts(earlier) if earlier else {})
    words = sorted(word for word, count in holders.items() if count > 1)
    return pa.table({"word": pa.array(words, pa.string()), "texts": pa.array([holders[w] for w in words], pa.int32())})


def _as_counts(table: pa.Table) -> dict[str, int]:
    return dict(zip(table["word"].to_pylist(), table["texts"].to_pylist(), strict=True))


def read_known(folder: ProjectFolder, tables: dict[str, str]) -> tuple[ReferenceTexts, set[bytes]]:
    """The known texts, and their keys."""
    table = pa.concat_tables(folder.read_table(tables[kind]) for kind in (FITTED, ADDED) if kind in tables)
    embeddings = unit_rows(np.array(arrays_of(table, "vector"), np.float32))
    holders = _as_counts(folder.read_table(tables[WORDS]))
    return ReferenceTexts(embeddings, table["slot"].to_numpy(), holders), set(table["key"].to_pylist())


def gate_table(gates: Sequence[AddedTopic]) -> pa.Table:
    return pa.Table.from_pylist([asdict(gate) for gate in gates])


def read_gates(folder: ProjectFolder, tables: dict[str, str]) -> list[AddedTopic]:
    rows = folder.read_table(tables["gates"]).to_pylist() if "gates" in tables else []
    return [
        AddedTopic(**row | {name: np.array(row[name], np.float32) for name in ("weights", "centre")}) for row in rows
    ]
