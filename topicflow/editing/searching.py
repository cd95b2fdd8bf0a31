"""The texts that a search makes a topic of: documents, clauses, or the sentences of a long passage that bear on it."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa

from topicflow.editing.arguments import place_of
from topicflow.editing.draft import Draft
from topicflow.editing.moving import stored_texts
from topicflow.editing.places import Layout, Span, read_layouts
from topicflow.pipeline.corpus import arrays_of
from topicflow.pipeline.sampling import rows_with_ids
from topicflow.support.arrays import unit_rows
from topicflow.text.search import meets, parse_terms

# Matches with no more sentences than this between them are in one paragraph, and so in one passage.
_LONGEST_GAP = 3

# Fewer sentences than this are no passage of their own, and stay with the matches that they open or close.
_FEWEST_LEFT = 2


def matching_places(draft: Draft, search: str) -> list[str]:
    """Return the place of each text that meets a search by words."""
    terms = parse_terms(search)
    matches = partial(meets, terms=terms)
    # A word that is ruled out may be in another part of the document.
    required = [term for term in terms if not term.is_excluded]
    ids = [document_id for document_id, text in stored_texts(draft.corpus) if meets(text, required)]
    layouts = read_layouts(draft.corpus, draft.topics, ids)
    by_clause = draft.corpus.unit == "clause"
    long_ids = {id_ for id_, document in layouts.items() if len(document.sentences) > 1 and not by_clause}
    places = []
    for document in layouts.values():
        if by_clause and len(document.clauses) > 1:
            places += [place_of(document.id, *it) for it in document.clauses if matches(document.text[slice(*it)])]
        elif document.id not in long_ids and matches(document.text):
            places.append(document.id)
    for table in rows_with_ids(draft.corpus, long_ids):
        for document_id, vectors in _sentence_vectors(table):
            places += [place_of(document_id, *it) for it in _matching_spans(layouts[document_id], vectors, matches)]
    return places


def _sentence_vectors(table: pa.Table) -> Iterator[tuple[str, np.ndarray]]:
    rows = zip(table["id"].to_pylist(), arrays_of(table, "piece_starts"), arrays_of(table, "vectors"), strict=True)
    for document_id, starts, vectors in rows:
        yield document_id, vectors.reshape(len(starts), -1).astype(np.float32)


def _matching_spans(document: Layout, vectors: np.ndarray, matches: Callable[[str], bool]) -> Iterator[Span]:
    """Yield the matching runs of sentences in a long document. A passage often says much else beside them."""
    edges = [*document.sentences, len(document.text)]
    for start, end in document.passages:
        if matches(document.text[start:end]):
            first, last = edges.index(start), edges.index(end)
            is_match = np.array([matches(document.text[edges[at] : edges[at + 1]]) for at in range(first, last)])
            # If the words are spread over several sentences, it is the passage that matches.
            is_taken = _about_the_matches(vectors[first:last], is_match) if is_match.any() else ~is_match
            changes = np.flatnonzero(np.diff(is_taken, prepend=False, append=False)) + first
            yield from ((edges[opening], edges[closing]) for opening, closing in changes.reshape(-1, 2))


def _about_the_matches(vectors: np.ndarray, is_match: np.ndarray) -> np.ndarray:
    """Return which of a passage's sentences match, lie between near matches, or adjoin and go on about them.

    A sentence goes on about the matches if it is more like them than like the sentences that do not match.
    """
    is_taken = is_match.copy()
    found = np.flatnonzero(is_match)
    for before, after in pairwise(found):
        is_taken[before:after] |= after - before - 1 <= _LONGEST_GAP
    others = unit_rows(vectors[~is_taken].sum(axis=0) - vectors)
    goes_on = vectors @ unit_rows(vectors[is_match].sum(axis=0)) > np.sum(vectors * others, axis=1)
    for at in range(1, len(vectors)):
        is_taken[at] |= is_taken[at - 1] and goes_on[at]
    for at in reversed(range(len(vectors) - 1)):
        is_taken[at] |= is_taken[at + 1] and goes_on[at]
    first, last = np.flatnonzero(is_taken)[[0, -1]]
    is_taken[:first] |= first < _FEWEST_LEFT
    is_taken[last:] |= len(vectors) - 1 - last < _FEWEST_LEFT
    return is_taken
