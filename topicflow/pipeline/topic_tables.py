"""The stored tables of a `TopicSet`: its reference texts, its added topics, and the user's corrections.

*Reference texts* are those that the topics were formed from, and new texts are compared with them to find new subjects.
They are kept apart from the rows, so that updating rows does not make old subjects look new. Pruning would, so an
erased text leaves a *vacancy*, which a later one fills.

No table holds a text, and each row of a document has its `id`, by which erasing finds it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np
import pyarrow as pa

from topicflow.models.tracking.added_topics import AddedTopic
from topicflow.models.tracking.births import ReferenceTexts, count_documents
from topicflow.models.tracking.code_corrections import CodeCorrections
from topicflow.models.tracking.exemplars import Exemplars, move_key
from topicflow.pipeline.corpus import arrays_of, list_column
from topicflow.pipeline.cuts import FixedPassage
from topicflow.pipeline.passages import Passages
from topicflow.store.folder import ProjectFolder
from topicflow.support.arrays import unit_rows
from topicflow.support.files import text_key

# The kinds of table, as stored projects name them. The texts of the last fit:
FITTED_TEXTS = "known"

# The texts of the topics that have been added since:
ADDED_TEXTS = "known-added"

# How many of all those texts hold each word:
WORD_FREQUENCIES = "known-words"

# The classifier of each added topic:
ADDED_TOPICS = "gates"

# The documents, passages and mentions that the user has moved:
MOVED_TEXTS = "moved-texts"

# Those of them that similar texts follow to their topic. With a codebook, a row is an exemplar or a code correction:
EXEMPLARS = "lessons"

# The passages whose boundaries the user has set:
FIXED_PASSAGES = "fixed-passages"

# The key, in a table's metadata, of the number of its vacancies.
_VACANCIES = b"vacancies"

# A mean of fewer texts than this would be too like each of them to outlast them.
_FEWEST_IN_A_MEAN = 5

_MOVE_SCHEMA = pa.schema(
    {"id": pa.string(), "key": pa.binary(), "topic": pa.int32(), "kind": pa.string(), "is_further": pa.bool_()}
)

MoveKind = Literal["document", "passage", "mention"]


@dataclass(frozen=True, order=True)
class Move:
    """The topic that the user gave to a text, and so to every text with the same `move_key`.

    Attributes:
        id: The document that the text is, or is a part of.
        key: The text's `move_key`.
        topic: The topic's id.
        kind: What the text is. A mention's clause has the topics of its moves, and no others.
        is_further: Whether the topic is one that a clause has beside its main one.
    """

    id: str
    key: bytes
    topic: int
    kind: MoveKind = "document"
    is_further: bool = False


def text_table(passages: Passages, clusters: np.ndarray) -> pa.Table:
    """Build a table of reference texts. Embeddings take one byte a number, which is enough for finding neighbours."""
    vectors = passages.embeddings
    if vectors is None:
        vectors = np.zeros((len(passages), 0))
    return pa.table(
        {
            "id": pa.array(passages.ids, pa.string()),
            "key": pa.array(map(text_key, passages.texts), pa.binary()),
            "slot": pa.array(clusters, pa.int32()),
            "vector": _quantised(vectors),
        }
    )


def without_texts(table: pa.Table, is_erased: np.ndarray) -> pa.Table:
    """Return a table of reference texts without some. A cluster that loses all its own keeps their mean, with no id."""
    clusters = table["slot"].to_numpy()
    parts = [table.filter(~is_erased)]
    for cluster in np.setdiff1d(clusters[is_erased], clusters[~is_erased]):
        vectors = np.array(arrays_of(table.filter(clusters == cluster), "vector"), np.float32)
        if len(vectors) >= _FEWEST_IN_A_MEAN:
            mean = _quantised(unit_rows(vectors).mean(axis=0, keepdims=True))
            parts.append(pa.table({"id": [None], "key": [None], "slot": [cluster], "vector": mean}).cast(table.schema))
    return _with_vacancies(pa.concat_tables(parts), _vacancies(table) + int(is_erased.sum()))


def count_vacancies(folder: ProjectFolder, tables: dict[str, str]) -> int:
    """Count the reference texts that were erased, and that no others have taken the place of."""
    kinds = tables.keys() & {FITTED_TEXTS, ADDED_TEXTS}
    return sum(_vacancies(folder.read_table(tables[kind], ["slot"])) for kind in kinds)


def with_vacancies_filled(table: pa.Table, passages: Passages, clusters: np.ndarray) -> pa.Table:
    """Return a table of reference texts with these passages in the place of erased ones."""
    filled = pa.concat_tables([table, text_table(passages, clusters)])
    return _with_vacancies(filled, _vacancies(table) - len(passages))


def word_table(passages: Passages, earlier: pa.Table | None = None) -> pa.Table:
    """Build a table of the document frequency of each word that recurs, adding to an `earlier` one."""
    frequencies = count_documents(passages.words)
    if earlier:
        frequencies.update(_frequencies_in(earlier))
    words = sorted(word for word, count in frequencies.items() if count > 1)
    counts = [frequencies[word] for word in words]
    return pa.table({"word": pa.array(words, pa.string()), "texts": pa.array(counts, pa.int32())})


def added_topic_table(added: Sequence[AddedTopic]) -> pa.Table:
    """Build a table with a row for each added topic's classifier."""
    return pa.Table.from_pylist([asdict(topic) for topic in added])


def read_reference_texts(folder: ProjectFolder, tables: dict[str, str]) -> ReferenceTexts:
    """Read the texts that a version's topics were formed from."""
    table = _all_texts(folder, tables, ["slot", "vector"])
    embeddings = unit_rows(np.array(arrays_of(table, "vector"), np.float32)) if len(table) else np.zeros((0, 0))
    frequencies = _frequencies_in(folder.read_table(tables[WORD_FREQUENCIES]))
    return ReferenceTexts(embeddings, table["slot"].to_numpy(), frequencies)


def read_reference_keys(folder: ProjectFolder, tables: dict[str, str]) -> set[bytes]:
    """Read the hashes of the texts that a version's topics were formed from."""
    return set(_all_texts(folder, tables, ["key"])["key"].to_pylist())


def read_added_topics(folder: ProjectFolder, tables: dict[str, str]) -> list[AddedTopic]:
    """Read the classifiers of the topics that were added after the fit."""
    if ADDED_TOPICS not in tables:
        return []
    added = []
    for row in folder.read_table(tables[ADDED_TOPICS]).to_pylist():
        row["weights"] = np.array(row["weights"], np.float32)
        row["centre"] = np.array(row["centre"], np.float32)
        added.append(AddedTopic(**row))
    return added


def ids_of_added_topics(folder: ProjectFolder, tables: dict[str, str]) -> set[str]:
    """Read the ids of the documents that topics were formed from after the fit."""
    if ADDED_TEXTS not in tables:
        return set()
    return set(folder.read_table(tables[ADDED_TEXTS], ["id"])["id"].drop_null().to_pylist())


def correction_files(tables: dict[str, str]) -> list[str]:
    """Return the names of a version's tables of moves, exemplars and boundaries, if it has them."""
    return [tables[kind] for kind in (MOVED_TEXTS, EXEMPLARS, FIXED_PASSAGES) if kind in tables]


def move_table(moves: Iterable[Move]) -> pa.Table:
    """Build a table of moves, in an order that does not depend on when they were made."""
    return pa.Table.from_pylist([asdict(move) for move in sorted(moves)], _MOVE_SCHEMA)


def read_moves(folder: ProjectFolder, tables: dict[str, str]) -> list[Move]:
    """Read a version's moves."""
    if MOVED_TEXTS not in tables:
        return []
    return [Move(**row) for row in folder.read_table(tables[MOVED_TEXTS]).to_pylist()]


def read_fixed_passages(folder: ProjectFolder, tables: dict[str, str]) -> list[FixedPassage]:
    """Read the passages whose boundaries the user has set."""
    if FIXED_PASSAGES not in tables:
        return []
    return [FixedPassage(**row) for row in folder.read_table(tables[FIXED_PASSAGES]).to_pylist()]


def exemplar_table(moved: Passages, exemplars: Exemplars) -> pa.Table:
    """Build a table with a row for each exemplar, and so for each of the `moved` texts."""
    return pa.table(
        {
            **_source_columns(moved),
            "centre": pa.array(list(exemplars.centres), pa.list_(pa.float32())),
            "near": exemplars.near,
            "far": exemplars.far,
            "shares": pa.array(list(exemplars.shares), pa.list_(pa.float32())),
            "cluster": exemplars.clusters,
            "weight": exemplars.weights,
        }
    )


def read_exemplars(folder: ProjectFolder, tables: dict[str, str]) -> Exemplars | None:
    """Read a version's exemplars, if it has any."""
    columns = _learned_rows(folder, tables, "cluster")
    if not columns:
        return None
    return Exemplars(
        centres=np.array(columns["centre"], np.float32),
        near=np.array(columns["near"]),
        far=np.array(columns["far"]),
        shares=np.array(columns["shares"]),
        clusters=np.array(columns["cluster"]),
        weights=np.array(columns["weight"]),
    )


def code_correction_table(moved: Passages, corrections: CodeCorrections) -> pa.Table:
    """Build a table with a row for each code correction. `moved` has the text whose move each came from."""
    return pa.table(
        {
            **_source_columns(moved),
            "vector": pa.array(list(corrections.vectors), pa.list_(pa.float32())),
            "code": corrections.codes,
            "error": corrections.errors,
        }
    )


def read_code_corrections(folder: ProjectFolder, tables: dict[str, str]) -> CodeCorrections | None:
    """Read a version's code corrections, if it has any."""
    columns = _learned_rows(folder, tables, "code")
    if not columns:
        return None
    vectors = np.array(columns["vector"], np.float32)
    return CodeCorrections(vectors, codes=np.array(columns["code"]), errors=np.array(columns["error"]))


def ids_of_exemplars(folder: ProjectFolder, tables: dict[str, str]) -> set[str]:
    """Read the ids of the documents that are a version's exemplars."""
    if EXEMPLARS not in tables:
        return set()
    return set(folder.read_table(tables[EXEMPLARS], ["id"])["id"].to_pylist())


def keys_of_exemplars(folder: ProjectFolder, tables: dict[str, str]) -> set[bytes]:
    """Read the keys of the moves that a version has learned from. A row with no key is of its whole document."""
    if EXEMPLARS not in tables:
        return set()
    whole = {move.id: move.key for move in read_moves(folder, tables) if move.kind == "document"}
    rows = folder.read_table(tables[EXEMPLARS]).to_pylist()
    return {key for row in rows if (key := row.get("key") or whole.get(row["id"]))}


def _source_columns(moved: Passages) -> dict[str, pa.Array]:
    return {"id": pa.array(moved.ids, pa.string()), "key": pa.array(map(move_key, moved.stored_texts), pa.binary())}


def _learned_rows(folder: ProjectFolder, tables: dict[str, str], column: str) -> dict[str, list] | None:
    """Return, by column, the rows learned from moves that have a value in this column, if any has."""
    if EXEMPLARS not in tables:
        return None
    table = folder.read_table(tables[EXEMPLARS])
    if column not in table.column_names or table[column].null_count == len(table):
        return None
    return table.filter(table[column].is_valid()).to_pydict()


def _all_texts(folder: ProjectFolder, tables: dict[str, str], columns: list[str]) -> pa.Table:
    kinds = [kind for kind in (FITTED_TEXTS, ADDED_TEXTS) if kind in tables]
    return pa.concat_tables(folder.read_table(tables[kind], columns) for kind in kinds)


def _quantised(vectors: np.ndarray) -> pa.Array:
    largest_values = np.abs(vectors).max(axis=1, keepdims=True, initial=1e-9)
    quantised = np.round(127 * vectors / largest_values).astype(np.int8)
    return list_column(quantised, np.full(len(quantised), quantised.shape[1]))


def _vacancies(table: pa.Table) -> int:
    return int((table.schema.metadata or {}).get(_VACANCIES, 0))


def _with_vacancies(table: pa.Table, count: int) -> pa.Table:
    return table.replace_schema_metadata({_VACANCIES: str(count)})


def _frequencies_in(table: pa.Table) -> dict[str, int]:
    return dict(zip(table["word"].to_pylist(), table["texts"].to_pylist(), strict=True))
