"""Which words occur near which."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from topicflow.text.coding import CodedWords
from topicflow.text.vocabulary import Vocabulary

# Two terms are in each other's context when they are at most this many terms apart: a sentence or two.
_WINDOW = 20
# A pair counts only if it occurs more than this many times as often as chance would have it.
_SHIFT = 4.0


def context_counts(documents: Sequence[Sequence[str]], vocabulary: Vocabulary, terms: np.ndarray) -> sparse.csr_matrix:
    """Count how often two of `terms` lie within a window of each other. Other tokens are passed over.

    There is a row for each of `terms`, and a column for each term of the vocabulary.
    """
    coded = CodedWords(documents)
    column_of_word = np.array([vocabulary.index.get(word, -1) for word in coded.words])
    is_kept = np.isin(column_of_word, terms)[coded.codes]
    tokens = column_of_word[coded.codes[is_kept]]
    document_of_token = coded.owners[is_kept]

    shape = (len(vocabulary.terms), len(vocabulary.terms))
    counts = sparse.csr_matrix(shape, dtype=np.float32)
    for gap in range(1, _WINDOW + 1):
        starts = np.flatnonzero(document_of_token[:-gap] == document_of_token[gap:])
        pairs = (tokens[starts], tokens[starts + gap])
        counts += sparse.csr_matrix((np.ones(len(starts), np.float32), pairs), shape)
    return (counts + counts.T).tocsr()[terms]


def shifted_ppmi(counts: sparse.csr_matrix, shift: float = _SHIFT) -> sparse.csr_matrix:
    """Turn co-occurrence counts into shifted positive PMI, of the same shape (Levy and Goldberg 2014).

    That is pointwise mutual information less the logarithm of `shift`, where the result is positive.
    """
    cells = counts.tocoo(copy=True)
    row_totals = np.asarray(counts.sum(axis=1)).ravel()
    column_totals = np.asarray(counts.sum(axis=0)).ravel()
    ratio_to_chance = cells.data * row_totals.sum() / row_totals[cells.row] / column_totals[cells.col]
    cells.data = np.maximum(np.log(ratio_to_chance / shift), 0)
    cells.eliminate_zeros()
    return cells.tocsr()
