"""Code corrections: ridge regression of a codebook's errors on the vectors of the clauses that a user has corrected.

Only the errors are stored, and the regression is solved when they are read, so erasing one leaves nothing of it.
The constants were chosen on the corpora hotels, restaurants, patients, banking77, hwu, nyt and stackoverflow;
benchmarks/codebooks.py measures them.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

# A corrected clause should have log odds at least this far on the right side of 0, as a plain case has.
_MARGIN = 6.0
# The penalty, in texts. One correction alone moves a text just like it half of the way.
_PENALTY = 1.0


@dataclass(frozen=True)
class CodeCorrections:
    """The errors of a codebook's model. Each array has a row for a clause and a code.

    Attributes:
        vectors: The clause's `Features.vectors`.
        codes: The code, as a position in the model's `codes`.
        errors: What its log odds lack. This is 0 for a plain case that was confirmed, which holds its like in place.
    """

    vectors: np.ndarray
    codes: np.ndarray
    errors: np.ndarray

    def shifts(self, vectors: np.ndarray, n_codes: int) -> np.ndarray:
        """Return what to add to these texts' log odds, of shape (texts, codes)."""
        shifts = np.zeros((len(vectors), n_codes))
        for code, weights in self._weights.items():
            shifts[:, code] = vectors @ weights
        return shifts

    @cached_property
    def _weights(self) -> dict[int, np.ndarray]:
        weights = {}
        for code in np.unique(self.codes).tolist():
            vectors = self.vectors[self.codes == code].astype(np.float64)
            gram = vectors @ vectors.T + _PENALTY * np.eye(len(vectors))
            weights[code] = vectors.T @ np.linalg.solve(gram, self.errors[self.codes == code])
        return weights


def errors_of_move(log_odds: np.ndarray, is_chosen: np.ndarray) -> Iterator[tuple[int, int, float]]:
    """Yield each clause and code that a document's move speaks of, and its error. `log_odds` is (clauses, codes).

    The likeliest clause has the chosen code. The document may have its former codes too, so they are denied only by a
    move to the uncoded topic, where no code `is_chosen`.
    """
    if is_chosen.any():
        clause, code = np.unravel_index(np.where(is_chosen, log_odds, -np.inf).argmax(), log_odds.shape)
        yield int(clause), int(code), max(_MARGIN - float(log_odds[clause, code]), 0.0)
        return
    for clause, code in np.argwhere(log_odds > 0):
        yield int(clause), int(code), -_MARGIN - float(log_odds[clause, code])


def errors_of_mention(log_odds: np.ndarray, is_chosen: np.ndarray) -> Iterator[tuple[int, int, float]]:
    """Yield the same for a clause whose mentions were corrected. It has the chosen codes, and no others."""
    for code, odds in enumerate(log_odds[0].tolist()):
        if is_chosen[code]:
            yield 0, code, max(_MARGIN - odds, 0.0)
        elif odds > 0:
            yield 0, code, -_MARGIN - odds
