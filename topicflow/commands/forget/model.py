"""Taking erased documents out of what a stored model has learned.

A term that no remaining text has is blanked where it stands. Every column and weight stays, and so does every
remaining text's result.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from topicflow.arrays import unit_rows
from topicflow.commands.forget.tables import TableEraser
from topicflow.hashing import text_key
from topicflow.models.common.fitted import FittedModel
from topicflow.models.common.persistence import restore
from topicflow.pipeline.passages import passages_of
from topicflow.text.vocabulary import ERASED

# Just below the similarity at which `topicgpt` takes a text for one that it has labelled.
_SAME_TEXT_SIMILARITY = 0.999


def erased_wording(learned: dict[str, Any], eraser: TableEraser) -> dict[str, Any]:
    """Return those of a saved model's lists of terms, names and descriptions that change, as they must become."""
    terms = learned["vocabulary_.terms"]
    is_gone = [eraser.wording.has_term(term) for term in terms]
    erased = {}
    for key in ("vocabulary_.terms", "vocabulary_.labels"):
        erased[key] = [ERASED if gone else term for term, gone in zip(learned[key], is_gone, strict=True)]
    # Spelled as they were embedded, so that the cache can be rid of their vectors.
    eraser.wording.found.update(np.array(learned["vocabulary_.labels"], object)[is_gone])

    for key in learned.keys() & {"names_", "subtopic_names_"}:
        erased[key] = ["" if eraser.must_go(name) else name for name in learned[key]]
    if "descriptions_" in learned:
        erased["descriptions_"] = ["" if eraser.wording.is_in(text) else text for text in learned["descriptions_"]]
    if "groups_" in learned:
        names = enumerate(learned["groups_"])
        erased["groups_"] = [f"{ERASED} {number}" if name in eraser.lost_groups else name for number, name in names]
    return {key: value for key, value in erased.items() if value != learned[key]}


def erased_texts(learned: dict[str, Any], remaining: Iterable[pa.Table]) -> dict[str, Any]:
    """Return the vectors and quotes that `topicgpt` keeps of single texts, if any is of none that remains."""
    if "labelled_vectors_" not in learned:
        return {}
    model = FittedModel()
    restore(model, {key: value for key, value in learned.items() if key.startswith(("vocabulary_.", "space_."))})
    vectors = learned["labelled_vectors_"]
    is_gone = vectors.any(axis=1)
    keys: set[str] = set()
    for table in remaining:
        for by_segment in (False, True):
            passages = passages_of(table, by_segment=by_segment)
            if (embeddings := passages.embeddings) is not None:
                features = model.space_.features(model.vocabulary_.count(passages.words), unit_rows(embeddings))
                is_gone &= (features.vectors @ vectors.T).max(axis=0) < _SAME_TEXT_SIMILARITY
                keys.update(text_key(text).hex() for text in passages.texts)

    quotes = [quote for quote in learned["quotes_"] if quote[0] in keys]
    if not is_gone.any() and quotes == learned["quotes_"]:
        return {}
    return {"labelled_vectors_": np.where(is_gone[:, None], np.float32(0), vectors), "quotes_": quotes}
