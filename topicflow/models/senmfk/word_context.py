"""Which words occur near which."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from topicflow.text.coding import CodedWords
from topicflow.text.vocabulary import Vocabulary

_WINDOW = 20
_SHIFT = 4.0


def context_counts(documents: Sequence[Sequence[str]], vocabulary: Vocabulary, terms: np.ndarray) -> sparse.csr_matrix:
    """How often two of these terms lie within a window of each other. Other tokens are passed over.

    There is a row for each of `terms`, and a column for each term of the vocabulary.
    """
    coded, size = CodedWords(documents), len(vocabulary.terms)
    columns = np.array([vocabulary.index.get(word, -1) for word in coded.words])
    is_kept = np.isin(columns, terms)[coded.codes]
    tokens, owners = columns[coded.codes[is_kept]], coded.owners[is_kept]
    counts = sparse.csr_matrix((size, size), dtype=np.float32)
    for gap in range(1, _WINDOW + 1):
        at = np.flatnonzero(owners[:-gap] == owners[gap:])
        counts += sparse.csr_matrix((np.ones(len(at), np.float32), (tokens[at], tokens[at + gap])), (size, size))
    return (counts + counts.T).tocsr()[terms]


def shifted_ppmi(counts: sparse.csr_matrix, shift: float = _SHIFT) -> sparse.csr_matrix:
    """Pointwise mutual information less the logarithm of `shift`, where that is positive (Levy and Goldberg 2014)."""
    cells = counts.tocoo(copy=True)
    rows, columns = (np.asarray(counts.sum(axis=axis)).ravel() for axis in (1, 0))
    cells.data = np.maximum(np.log(cells.data * rows.sum() / rows[cells.row] / columns[cells.col] / shift), 0)
    cells.eliminate_zeros()
    return cells.tocsr()
