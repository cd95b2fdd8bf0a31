"""Scoring found boundaries against those of a labelled file."""

from collections.abc import Mapping, Sequence

from topicflow.errors import InputError
from topicflow.metrics.boundaries import boundary_scores
from topicflow.outputs.tables import Rows
from topicflow.readers.document import Document
from topicflow.readers.labels import checked_boundaries, true_boundaries
from topicflow.text.sentences import pieces


def labelled_records(documents: Sequence[Document]) -> list[dict]:
    """The documents for a segmenter, without their answers. One that lacks an answer is refused first."""
    for document in documents:
        true_boundaries(document)
    return [
        {"units": [unit[:-1] for unit in pieces(document.text + "\n", document.unit_starts or [])]}
        | {"speakers": document.speakers, "start_seconds": document.start_seconds, "id": document.id}
        for document in documents
    ]


def evaluate_boundaries(documents: Sequence[Document], found: Mapping[str, Sequence[dict]]) -> Rows:
    """`found` has, for each system, one result with `id` and `boundaries` per document. Never cutting is added."""
    truth = [(len(document.unit_starts or []), true_boundaries(document)) for document in documents]
    systems = {name: _in_order(results, documents, name) for name, results in found.items()}
    systems["never cut"] = [[] for _ in documents]
    rows = []
    for name, cuts in systems.items():
        scores = boundary_scores([(n, true, own) for (n, true), own in zip(truth, cuts, strict=True)])
        rows.append({"method": name, **{metric: round(value, 4) for metric, value in scores.items()}})
    return Rows(list(rows[0]), rows)


def _in_order(results: Sequence[dict], documents: Sequence[Document], source: str) -> list[list[int]]:
    if len(results) != len(documents):
        raise InputError(f"{source} has {len(results)} results for {len(documents)} documents. Give one for each.")
    by_id = {str(result.get("id")): result for result in results}
    if all(document.id in by_id for document in documents):
        results = [by_id[document.id] for document in documents]
    elif any("id" in result for result in results) and not documents[0].id_is_derived:
        missing = next(document.id for document in documents if document.id not in by_id)
        raise InputError(f"{source} has no result with id {missing!r}. Use the labelled file's ids, or give none.")
    return [
        checked_boundaries(result.get("boundaries"), len(document.unit_starts or []), f"{source}, id {document.id}")
        for result, document in zip(results, documents, strict=True)
    ]
