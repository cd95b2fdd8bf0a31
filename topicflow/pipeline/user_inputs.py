"""User inputs beside the texts: a vector for each row (--embeddings), or a column of groups (--from-column)."""

import heapq
import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from topicflow.errors import ConfigError, InputError, suggest
from topicflow.pipeline.corpus import Corpus
from topicflow.readers.columns import column_key
from topicflow.readers.document import Document, as_text
from topicflow.store.manifest import Manifest
from topicflow.text.analyzer import has_words

_ONE_FOR_EACH = "Give one for each document that `topicflow ingest` prints, in that order."

# More values than this are names or numbers, not groups, and every table of topics would be as long.
MAX_GROUPS = 1_000

# A sample holds this many rows of each group, if it has them: enough to learn a small group and to describe it.
_SAMPLED_ROWS_PER_GROUP = 20


class UserInputs:
    """The user's own vectors and groups, which are handed to the documents as these are read.

    Args:
        group_column: The column that holds each row's group.
        embeddings: An array of shape (documents, dimensions), or the path of one in a .npy file.
        dimension: That of a project's own vectors, which every later row then needs too.
    """

    def __init__(self, group_column: str | None = None, embeddings: Any = None, dimension: int | None = None) -> None:
        self.group_key = column_key(group_column) if group_column else None
        self._name = os.fspath(embeddings) if isinstance(embeddings, str | os.PathLike) else "`embeddings`"
        self._vectors = None if embeddings is None else _as_vectors(embeddings, self._name)
        self._n_documents = 0
        self.dimension = dimension
        if self._vectors is not None:
            self.dimension = self._vectors.shape[1]
        if dimension and self.dimension != dimension:
            raise InputError(
                f"{self._name}: these vectors have {self.dimension} dimensions, and the project's have {dimension}. "
                "Make them with the same encoder."
            )

    @classmethod
    def for_project(cls, manifest: Manifest, embeddings: Any) -> "UserInputs":
        """Return the user inputs for new rows of a fitted project."""
        dimension = manifest.resolved.given_dimension
        if embeddings is not None and not dimension:
            raise ConfigError("This project was not fitted on your own vectors, so it cannot use any. Leave them out.")
        return cls(manifest.config["model"].get("from_column"), embeddings, dimension)

    @property
    def has_vectors(self) -> bool:
        """Whether there are vectors to hand out, so that every input file must be read."""
        return self._vectors is not None

    def attach(self, documents: Iterable[Document]) -> Iterator[Document]:
        """Yield the documents, each with its group and the next vector."""
        for document in documents:
            if self.group_key:
                document.group = _group_of(document, self.group_key)
            if self.dimension:
                document.vector = self._next_vector(document)
            yield document

    def check_count(self) -> None:
        """Raise an `InputError` unless there were as many documents as vectors."""
        if self._vectors is not None and len(self._vectors) != self._n_documents:
            raise InputError(
                f"{self._name} has {len(self._vectors):,} vectors, for {self._n_documents:,} documents. {_ONE_FOR_EACH}"
            )

    def _next_vector(self, document: Document) -> bytes:
        """Return the next vector at unit length, in half precision, as the encoder's are stored."""
        if self._vectors is None:
            raise InputError(
                f"{document.source}: this project was fitted on your own vectors, so these rows need theirs too. "
                "Give them with --embeddings FILE.npy."
            )
        row = self._n_documents
        self._n_documents += 1
        if row >= len(self._vectors):
            return b""  # Reading goes on, so that `check_count` can give both counts.
        vector = np.asarray(self._vectors[row], np.float64)
        length = np.linalg.norm(vector)
        if not np.isfinite(length):
            raise InputError(
                f"{self._name}, row {row} (for {document.source}, {document.place}): a value is NaN or infinite. "
                "Embed that text again, or give zeros."
            )
        return (vector / (length or 1)).astype("<f2").tobytes()


def _as_vectors(embeddings: Any, name: str) -> np.ndarray:
    """Return an array of numbers with two axes. A file is mapped, so it may be larger than the memory."""
    vectors: np.ndarray
    try:
        if isinstance(embeddings, str | os.PathLike):
            vectors = np.lib.format.open_memmap(Path(embeddings).expanduser(), mode="r")
        else:
            vectors = np.asarray(embeddings)
    except OSError as error:
        raise InputError(f"{name}: cannot be read ({error.strerror}). Check the path.") from None
    except (ValueError, EOFError) as error:
        raise InputError(f"{name}: not one whole array of numbers ({error}). Write it with numpy.save.") from None
    if vectors.dtype.kind not in "fiu" or vectors.ndim != 2 or vectors.shape[1] < 2:
        raise InputError(
            f"{name} has shape {vectors.shape} and type {vectors.dtype}. Give numbers, with a row for each document "
            "and at least two columns."
        )
    return vectors


def _group_of(document: Document, key: str) -> str:
    """Return a document's group with its spaces normalised, or "" if it has none."""
    value = next((value for name, value in document.meta.items() if column_key(name) == key), None)
    if value and isinstance(value, list | dict):
        raise InputError(
            f"{document.source}, {document.place}: the group is a list or an object. Give each row one group, or "
            "learn several labels with `topicflow train`."
        )
    return "" if isinstance(value, list | dict) else " ".join(as_text(value).split())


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
