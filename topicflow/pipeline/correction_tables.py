"""The stored tables of a user's moves, and of the lessons that were learned from them.

Neither holds a text, and each row has its document's `id`, by which erasing finds it.
"""

from collections.abc import Iterable
from dataclasses import asdict, dataclass

import numpy as np
import pyarrow as pa

from topicflow.corrections.lessons import Lessons
from topicflow.store.folder import ProjectFolder

# The kinds of table, as stored projects name them.
MOVED_TEXTS = "moved-texts"
LESSONS = "lessons"

_MOVE_SCHEMA = pa.schema({"id": pa.string(), "key": pa.binary(), "topic": pa.int32()})


@dataclass(frozen=True, order=True)
class Move:
    """The topic that the user gave to a document, and so to every text with the same `move_key`."""

    id: str
    key: bytes
    topic: int


def correction_files(tables: dict[str, str]) -> list[str]:
    """Return the names of those of the two tables that a version has."""
    return [tables[kind] for kind in (MOVED_TEXTS, LESSONS) if kind in tables]


def move_table(moves: Iterable[Move]) -> pa.Table:
    """Build a table of moves, in an order that does not depend on when they were made."""
    return pa.Table.from_pylist([asdict(move) for move in sorted(moves)], _MOVE_SCHEMA)


def read_moves(folder: ProjectFolder, tables: dict[str, str]) -> list[Move]:
    """Read a version's moves."""
    if MOVED_TEXTS not in tables:
        return []
    return [Move(**row) for row in folder.read_table(tables[MOVED_TEXTS]).to_pylist()]


def lesson_table(ids: list[str], lessons: Lessons) -> pa.Table:
    """Build a table with a row for each lesson. `ids` are the documents that they were learned from."""
    return pa.table(
        {
            "id": pa.array(ids, pa.string()),
            "centre": pa.array(list(lessons.centres), pa.list_(pa.float32())),
            "near": lessons.near,
            "far": lessons.far,
            "shares": pa.array(list(lessons.shares), pa.list_(pa.float32())),
            "cluster": lessons.clusters,
            "weight": lessons.weights,
        }
    )


def read_lessons(folder: ProjectFolder, tables: dict[str, str]) -> Lessons | None:
    """Read a version's lessons, if it has any."""
    if LESSONS not in tables:
        return None
    columns = folder.read_table(tables[LESSONS]).to_pydict()
    if not columns["id"]:
        return None
    return Lessons(
        centres=np.array(columns["centre"], np.float32),
        near=np.array(columns["near"]),
        far=np.array(columns["far"]),
        shares=np.array(columns["shares"]),
        clusters=np.array(columns["cluster"]),
        weights=np.array(columns["weight"]),
    )


def ids_of_lessons(folder: ProjectFolder, tables: dict[str, str]) -> set[str]:
    """Read the ids of the documents that a version has learned from."""
    if LESSONS not in tables:
        return set()
    return set(folder.read_table(tables[LESSONS], ["id"])["id"].to_pylist())
