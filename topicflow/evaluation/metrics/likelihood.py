"""Held-out likelihood by document completion (Wallach et al. 2009), in the style of stm's `eval.heldout`.

The model is fitted again without some texts. Half of each one's words give its shares of the topics, and those shares
must predict the other half.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from topicflow.errors import ConfigError, InputError

if TYPE_CHECKING:
    from topicflow.models.base import TopicModel

# The others factorise TF-IDF or cluster vectors, and so give no probability to a word of a text.
MODELS_WITH_LIKELIHOOD = ("lda",)

# stm's default: a tenth of the texts.
_HELD_OUT_ONE_IN = 10


def held_out_likelihood(
    model: "TopicModel", texts: Sequence[str], words: Sequence[Sequence[str]], seed: int
) -> np.ndarray:
    """Return the mean log probability of each held-out text's hidden words, and NaN for the other texts."""
    if model.name not in MODELS_WITH_LIKELIHOOD:
        raise ConfigError(f"Model {model.name} has no likelihood, so it has no `held-out` score. Use --model lda.")
    rng = np.random.default_rng(seed)
    held_out, kept = np.split(rng.permutation(len(texts)), [-(-len(texts) // _HELD_OUT_ONE_IN)])
    # A phrase in one half would give away its words in the other.
    refit = type(model)(**model.get_params(deep=False) | {"n_topics": model.n_topics_, "phrases": False})
    refit.fit([texts[row] for row in kept], words=[words[row] for row in kept])

    features = refit.features([texts[row] for row in held_out], words=[words[row] for row in held_out])
    seen, hidden = _halves(features.counts, rng)
    values = np.full(len(texts), np.nan)
    values[held_out] = mean_log_probability(refit.shares(replace(features, counts=seen)), refit.components_, hidden)
    if np.isnan(values).all():
        raise InputError("No held-out text has two known words, so there is no `held-out` score. Add longer texts.")
    return values


def mean_log_probability(shares: np.ndarray, weights: np.ndarray, counts: sparse.csr_matrix) -> np.ndarray:
    """Each text's mean log probability of a word, or NaN if it has none.

    `shares` is (texts, topics), `weights` is (topics, terms) and `counts` is (texts, terms).
    """
    values = np.full(len(shares), np.nan)
    for row in np.flatnonzero(counts.getnnz(axis=1)):
        text = counts[row]
        values[row] = np.average(np.log(shares[row] @ weights[:, text.indices]), weights=text.data)
    return values


def _halves(counts: sparse.csr_matrix, rng: np.random.Generator) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
    """Deal each text's words at random into those that are seen and those that are hidden."""
    hidden = counts.copy()
    for start, end in pairwise(counts.indptr):
        uses = counts.data[start:end].astype(int)
        hidden.data[start:end] = rng.multivariate_hypergeometric(uses, uses.sum() // 2)
    hidden.eliminate_zeros()
    return counts - hidden, hidden


def parts_by_topic(values: np.ndarray, labels: np.ndarray, n_topics: int) -> list[float]:
    """Divide the mean of the held-out texts' values among their topics, so that the parts sum to it."""
    is_scored = ~np.isnan(values)
    return (np.bincount(labels[is_scored], values[is_scored], n_topics) / is_scored.sum()).tolist()
