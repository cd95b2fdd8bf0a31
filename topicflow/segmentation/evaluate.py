"""Segmentation metrics, and `evaluate`, which applies them to labelled records.

Pk (Beeferman et al. 1999), WindowDiff (Pevzner and Hearst 2002) and boundary similarity (Fournier 2013) give
segeval's values. A boundary is the index of a unit that starts a segment.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np

from topicflow.config import build_config, given
from topicflow.errors import InputError
from topicflow.exports.frames import as_frame
from topicflow.exports.tables import Rows
from topicflow.readers.document import Document
from topicflow.segmentation.segment import segment

if TYPE_CHECKING:
    import pandas as pd

Boundaries = Sequence[int]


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
    return as_frame(evaluation_rows(data, found, **options))


def evaluation_rows(data: Any, found: Any, **options: Any) -> Rows:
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


def rounded_boundary_scores(
    unit_counts: Sequence[int], truth: Sequence[list[int]], predictions: Sequence[list[int]]
) -> dict[str, float]:
    """Score predicted boundaries against true ones, rounded for a table. Each argument has an item per document."""
    scores = boundary_scores(list(zip(unit_counts, truth, predictions, strict=True)))
    return {metric: round(value, 4) for metric, value in scores.items()}


def boundary_scores(documents: Sequence[tuple[int, Boundaries, Boundaries]]) -> dict[str, float]:
    """Pk, WindowDiff, F1 and boundary similarity of a corpus.

    Each document is its number of units, its true boundaries and its predicted ones. F1 is over all the boundaries
    together, and the others are means over documents.
    """
    n_matches = sum(len(set(true) & set(predicted)) for _, true, predicted in documents)
    n_boundaries = sum(len(true) + len(predicted) for _, true, predicted in documents)
    return {
        "pk": fmean(pk(*document) for document in documents),
        "window_diff": fmean(window_diff(*document) for document in documents),
        "f1": 2 * n_matches / n_boundaries if n_boundaries else 1.0,
        "boundary_similarity": fmean(boundary_similarity(true, predicted) for _, true, predicted in documents),
    }


def pk(n_units: int, true: Boundaries, predicted: Boundaries) -> float:
    """Pk: the share of windows that are cut in one segmentation and whole in the other. Lower is better."""
    width = _window_width(n_units, true)
    if n_units <= width:
        return 0.0
    is_cut_in_true = _boundaries_per_window(n_units, true, width) > 0
    is_cut_in_predicted = _boundaries_per_window(n_units, predicted, width) > 0
    return float(np.mean(is_cut_in_true != is_cut_in_predicted))


def window_diff(n_units: int, true: Boundaries, predicted: Boundaries) -> float:
    """WindowDiff: the share of windows whose numbers of true and predicted boundaries differ. Lower is better."""
    width = _window_width(n_units, true)
    if n_units <= width:
        return 0.0
    true_counts = _boundaries_per_window(n_units, true, width)
    predicted_counts = _boundaries_per_window(n_units, predicted, width)
    return float(np.mean(true_counts != predicted_counts))


def boundary_similarity(true: Boundaries, predicted: Boundaries) -> float:
    """Boundary similarity: 1 less the mean cost of a boundary (0 if exact, a half if one unit off, or else 1)."""
    matched = set(true) & set(predicted)
    only_true = set(true) - matched
    only_predicted = set(predicted) - matched
    near_misses = _count_near_misses(only_true, only_predicted)
    full_misses = len(only_true) + len(only_predicted) - 2 * near_misses
    total = len(matched) + near_misses + full_misses
    if total == 0:
        return 1.0
    return 1 - (full_misses + near_misses / 2) / total


def _window_width(n_units: int, true: Boundaries) -> int:
    """Half the mean length of a true segment, and at least 2."""
    n_segments = len(true) + 1
    return max(2, round(n_units / (2 * n_segments)))


def _boundaries_per_window(n_units: int, boundaries: Boundaries, width: int) -> np.ndarray:
    """The number of boundaries in each position of a sliding window, of shape (n_units - width,)."""
    segment_of_unit = np.searchsorted(sorted(boundaries), np.arange(n_units), "right")
    return segment_of_unit[width:] - segment_of_unit[:-width]


def _count_near_misses(only_true: set[int], only_predicted: set[int]) -> int:
    """Count the pairs of a true and a predicted boundary one unit apart, using each boundary once, from the left."""
    paired: set[int] = set()
    for boundary in sorted(only_true | only_predicted):
        other_side = only_predicted if boundary in only_true else only_true
        if boundary not in paired and boundary + 1 in other_side:
            paired.update([boundary, boundary + 1])
    return len(paired) // 2
