"""`evaluate`: score predicted boundaries against those of labelled records."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from topicflow.commands.segment import segment
from topicflow.config import build_config, given
from topicflow.errors import InputError
from topicflow.outputs.frames import as_frame
from topicflow.outputs.tables import Rows
from topicflow.readers.document import Document

if TYPE_CHECKING:
    import pandas as pd


def evaluate(data: Any, /, *, found: Any = None, **options: Any) -> "pd.DataFrame":
    """Score a segmenter against known boundaries, beside the baseline of never cutting.

    Args:
        data: Records with `units` and `boundaries`, or files of them.
        found: Another tool's results, to score in place of a segmenter's: records with `boundaries`, or a file of
            them. They are matched to the documents by `id`, or by position if they have no ids.
        **options: The keyword arguments of `segment`.

    Returns:
        One row for the method and one for never cutting, with Pk, WindowDiff, F1 and boundary similarity.
    """
    return as_frame(evaluated(data, found, **options))


def evaluated(data: Any, found: Any, **options: Any) -> Rows:
    """Do the work of `evaluate`, and return its table as rows."""
    from topicflow.readers.json_records import read_json
    from topicflow.readers.labels import true_boundaries
    from topicflow.readers.sources import read_documents

    named_settings = given({"segment.method": options.get("method")})
    config = build_config(options.get("config"), named_settings, options.get("settings"))
    documents = list(read_documents(data, config.input))
    # Read first, so that a document with no answer is refused before anything is segmented.
    truth = [true_boundaries(document) for document in documents]

    if found is None:
        method = config.segment.method
        results = segment([_without_boundaries(document) for document in documents], **options)
    elif isinstance(found, str | os.PathLike):
        method = str(found)
        results = [record.fields for record in read_json(Path(found).expanduser(), config.input)]
    else:
        method = "found"
        results = found

    predictions_by_method = {method: _predicted_boundaries(results, documents, method)}
    predictions_by_method["never cut"] = [[] for _ in documents]
    unit_counts = [_count_units(document) for document in documents]
    rows = [
        {"method": name} | rounded_boundary_scores(unit_counts, truth, predictions)
        for name, predictions in predictions_by_method.items()
    ]
    return Rows(list(rows[0]), rows)


def rounded_boundary_scores(
    unit_counts: Sequence[int], truth: Sequence[list[int]], predictions: Sequence[list[int]]
) -> dict[str, float]:
    """Score predicted boundaries against true ones, rounded for a table. Each argument has an item per document."""
    from topicflow.metrics.boundaries import boundary_scores

    scores = boundary_scores(list(zip(unit_counts, truth, predictions, strict=True)))
    return {metric: round(value, 4) for metric, value in scores.items()}


def _without_boundaries(document: Document) -> dict[str, Any]:
    """Return a labelled document as a record for a segmenter, with its answer left out."""
    from topicflow.text.sentences import pieces

    # A document's text is its units joined by newlines. With one more at the end, every piece ends in one.
    lines = pieces(document.text + "\n", document.unit_starts or [])
    return {
        "units": [line[:-1] for line in lines],
        "speakers": document.speakers,
        "start_seconds": document.start_seconds,
        "paragraph_starts": document.meta.get("paragraph_starts"),
        "id": document.id,
    }


def _predicted_boundaries(results: Sequence[dict], documents: Sequence[Document], source: str) -> list[list[int]]:
    """Return the checked boundaries that `results` give each document. `source` names the results in errors."""
    from topicflow.readers.labels import checked_boundaries

    predictions = []
    for result, document in zip(_in_document_order(results, documents, source), documents, strict=True):
        place = f"{source}, id {document.id}"
        predictions.append(checked_boundaries(result.get("boundaries"), _count_units(document), place))
    return predictions


def _in_document_order(results: Sequence[dict], documents: Sequence[Document], source: str) -> Sequence[dict]:
    """Match results to documents by id, or by position where either side has no ids."""
    if len(results) != len(documents):
        raise InputError(f"{source} has {len(results)} results for {len(documents)} documents. Give one for each.")
    result_by_id = {str(result.get("id")): result for result in results}
    missing_ids = [document.id for document in documents if document.id not in result_by_id]
    if not missing_ids:
        return [result_by_id[document.id] for document in documents]
    results_have_ids = any("id" in result for result in results)
    if results_have_ids and not documents[0].id_is_derived:
        raise InputError(
            f"{source} has no result with id {missing_ids[0]!r}. Use the labelled file's ids, or give none."
        )
    return results


def _count_units(document: Document) -> int:
    return len(document.unit_starts or [])
