"""SeNMFk-style factorisation (Vangara et al. 2021): NMF of TF-IDF stacked on word context (shifted PPMI).

The number of topics is the largest on which repeated factorisations of noisy copies agree.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from sklearn.decomposition import non_negative_factorization
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import silhouette_samples
from sklearn.utils.extmath import randomized_svd

from topicflow.models.base import AtLeastTwo
from topicflow.models.common.features import Features, inverse_document_frequency, tfidf
from topicflow.models.common.fitted import Words
from topicflow.models.nmf import NMFModel
from topicflow.support.arrays import largest, unit_rows
from topicflow.support.notices import notify
from topicflow.text.vocabulary import CodedWords, Vocabulary

# The search for the count sees no more texts than this, which bounds its cost.
_SEARCH_TEXTS = 3000
# Only this many of the commonest terms get a context, whose size grows with the square of their number.
_CONTEXT_TERMS = 3000

# The counts that are tried.

# Above the expected count, the search stops after this many unstable counts in a row. That bounds its cost.
_PATIENCE = 3
# Each count is about a seventh more than the last, so small counts are all tried and large ones thinly.
_GRID_RATIO = 8 / 7
# More steps of that ratio than any count needs.
_GRID_STEPS = 100
# The counts at this many of the largest gaps between singular values are tried too, since the grid may skip them.
_SPECTRAL_GAPS = 3
# A singular value below this share of the largest is noise, and can carry no topic.
_NEGLIGIBLE_SHARE = 1e-3

# The stability of one count.

# Each run scales every cell by a random factor this near to 1, so that a stable topic must survive some noise.
_NOISE = 0.015
# The steps of each run. There are many runs, so they are short; only the final fit takes `max_iter` steps.
_RUN_STEPS = 60
# Rounds of matching the runs' topics to the centroids, and moving the centroids.
_MATCHING_ROUNDS = 3
# A little of the mean is added to the median, which is all zeros where the runs share no term.
_MEAN_WEIGHT = 1e-3

# Word context.

# Two terms are in each other's context when they are at most this many terms apart: a sentence or two.
_WINDOW = 20
# A pair counts only if it occurs more than this many times as often as chance would have it.
_SHIFT = 4.0


@dataclass(frozen=True)
class _Trial:
    """The result of factorising several times with one number of topics."""

    count: int
    # The topics that the runs agree on, as unit vectors of shape (count, terms).
    topics: np.ndarray
    # The mean silhouette of the least stable topic, from -1 to 1.
    stability: float
    # The relative reconstruction error of the best run.
    error: float

    @property
    def reported_stability(self) -> float:
        """The stability, rounded as it is stored and shown."""
        return round(self.stability, 4)


@dataclass(kw_only=True, eq=False, repr=False)
class SeNMFkModel(NMFModel):
    """A SeNMFk-style topic model: NMF of TF-IDF and word context, with as many topics as repeated fits agree on.

    Each count up to `max_topics` that is tried is fitted `runs` times, and is stable if its worst silhouette reaches
    `least_stability`. `stability_` has a row for each, with its `topics`, `stability` and relative `error`.
    The largest stable count is kept. Short texts seldom have one, and then get the count nearest to that of NMF.
    `context_weight` is the weight of word context beside TF-IDF.
    """

    name = "senmfk"
    has_own_count = True
    search_space: ClassVar = {"context_weight": [0.25, 0.5, 1.0]}

    context_weight: Annotated[float, Field(ge=0, le=10)] = 0.5
    max_topics: AtLeastTwo = 50
    runs: AtLeastTwo = 6
    least_stability: Annotated[float, Field(gt=0, le=1)] = 0.8

    def _learn(self, texts: list[str], words: Words, features: Features) -> np.ndarray:
        self.idf_ = inverse_document_frequency(features.counts)
        weighted = tfidf(features.counts, self.idf_)
        document_frequency = features.counts.getnnz(axis=0)
        terms = np.sort(largest(document_frequency, _CONTEXT_TERMS))
        context = shifted_ppmi(context_counts(words, self.vocabulary_, terms))

        # The texts come in the order of their hashes, so the first are a fair sample.
        sample = _stack_context(weighted[:_SEARCH_TEXTS][:, terms], context[:, terms], self.context_weight)
        chosen = self._search(sample, self._topic_count(features))

        start = np.zeros((chosen.count, weighted.shape[1]), np.float32)
        start[:, terms] = chosen.topics
        matrix = _stack_context(weighted, context, self.context_weight)
        _, topics = _factorise(matrix, chosen.count, self.max_iter, start=start)
        return unit_rows(topics)

    def _search(self, sample: sparse.csr_matrix, expected: int) -> _Trial:
        """Try the given count, or search for one. Record each trial in `stability_`, and return the chosen one."""
        if self.n_topics == "auto":
            trials = _search_counts(
                sample,
                expected,
                max_topics=self.max_topics,
                n_runs=self.runs,
                least_stability=self.least_stability,
                seed=self.random_state,
            )
            chosen = _choose_trial(trials, expected, max_topics=self.max_topics, least_stability=self.least_stability)
        else:
            chosen = _try_count(sample, expected, self.runs, self.random_state)
            trials = [chosen]
        self.stability_: list[dict[str, float]] = [
            {"topics": trial.count, "stability": trial.reported_stability, "error": trial.error} for trial in trials
        ]
        return chosen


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


def _stack_context(weighted: sparse.csr_matrix, context: sparse.csr_matrix, weight: float) -> sparse.csr_matrix:
    """Put each word's context under the texts' TF-IDF, as one more document. Both have a column for each term.

    The contexts are scaled so that their norm is `weight` times that of the texts.
    """
    scale = weight * np.linalg.norm(weighted.data) / max(np.linalg.norm(context.data), 1e-9)
    return sparse.vstack([weighted, context * scale], "csr", np.float32)


def _factorise(
    matrix: sparse.csr_matrix, count: int, steps: int, *, seed: int = 0, start: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Factorise a matrix into weights (rows, count) and topics (count, terms), from the topics `start` or at random."""
    start_options = {"init": "random"} if start is None else {"init": "custom", "H": start, "W": matrix @ start.T}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        weights, topics, _ = non_negative_factorization(
            matrix, n_components=count, max_iter=steps, random_state=seed, **start_options
        )
    return weights, topics


def _search_counts(
    matrix: sparse.csr_matrix, expected: int, *, max_topics: int, n_runs: int, least_stability: float, seed: int
) -> list[_Trial]:
    """Try rising numbers of topics on a matrix of shape (rows, terms), from a quarter of the `expected` one."""
    singular_values = _singular_values(matrix, max_topics + 1)
    highest = min(max_topics, len(singular_values))
    grid = {min(highest, round(2 * _GRID_RATIO**step)) for step in range(_GRID_STEPS)}
    at_gaps = _counts_at_gaps(singular_values)
    # Two or three topics are stable in most corpora, and say little of one that has twenty.
    lowest = min(expected / 4, max(grid))

    trials = []
    unstable_in_a_row = 0
    for count in sorted(grid | at_gaps):
        # Too few topics are unstable as well, since they can be joined in many ways, so never stop below `expected`.
        has_given_up = unstable_in_a_row >= _PATIENCE and count > expected
        if count < lowest or (has_given_up and count not in at_gaps):
            continue
        trial = _try_count(matrix, count, n_runs, seed)
        trials.append(trial)
        if trial.stability >= least_stability:
            unstable_in_a_row = 0
        else:
            unstable_in_a_row += 1
    return trials


def _singular_values(matrix: sparse.csr_matrix, most: int) -> np.ndarray:
    """Return at most `most` singular values, largest first, without the negligible ones."""
    _, values, _ = randomized_svd(matrix, min(most, *matrix.shape), random_state=0)
    return values[values > _NEGLIGIBLE_SHARE * values[0]]


def _counts_at_gaps(singular_values: np.ndarray) -> set[int]:
    """Return the counts, of two or more, after which the singular values drop most."""
    # The first ratio is that of the second value to the third, which stands for two topics.
    ratios = singular_values[1:-1] / singular_values[2:]
    return {int(position) + 2 for position in largest(ratios, _SPECTRAL_GAPS)}


def _choose_trial(trials: list[_Trial], expected: int, *, max_topics: int, least_stability: float) -> _Trial:
    """Choose the largest stable count or, if none is stable, the one nearest to `expected`."""
    stable = [trial for trial in trials if trial.reported_stability >= least_stability]
    if not stable:
        # Among unstable counts the smallest score best, so stability then says nothing.
        notify("senmfk found no count stable, and keeps the one nearest to what nmf would choose.")
        return min(trials, key=lambda trial: abs(trial.count - expected))
    chosen = max(stable, key=lambda trial: trial.count)
    if chosen.count == max_topics:
        notify(f"senmfk is stable at its limit of {max_topics} topics. model.options.max_topics allows more.")
    return chosen


def _try_count(matrix: sparse.csr_matrix, count: int, n_runs: int, seed: int) -> _Trial:
    """Factorise a matrix of shape (rows, terms) `n_runs` times, and measure how well the topics agree."""
    rng = np.random.default_rng([seed, count])
    runs = []
    errors = []
    for _ in range(n_runs):
        topics, error = _perturbed_run(matrix, count, rng)
        runs.append(topics)
        errors.append(error)
    best_first = np.array(runs)[np.argsort(errors)]
    centres, stability = _matched_topics(best_first)
    return _Trial(count, centres, stability, min(errors))


def _perturbed_run(matrix: sparse.csr_matrix, count: int, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """Factorise a noisy copy of the matrix, and return its unit topics and relative error.

    The start is random. With a fixed one, nearly every count would look stable.
    """
    noisy = matrix.copy()
    noisy.data *= rng.uniform(1 - _NOISE, 1 + _NOISE, noisy.nnz).astype(np.float32)
    weights, topics = _factorise(noisy, count, _RUN_STEPS, seed=int(rng.integers(2**31)))
    # |X - WH|² = |X|² - 2<X, WH> + |WH|², which avoids forming the dense product WH.
    inner_product = np.sum(weights * (noisy @ topics.T))
    squared_norm = np.sum((weights.T @ weights) * (topics @ topics.T))
    explained_share = (2 * inner_product - squared_norm) / np.sum(noisy.data**2)
    return unit_rows(topics), float(np.sqrt(max(0, 1 - explained_share)))


def _matched_topics(runs: np.ndarray) -> tuple[np.ndarray, float]:
    """Cluster unit vectors of shape (runs, topics, terms), so that each cluster has one topic from each run.

    Returns the clusters' centroids, and the mean silhouette of the worst cluster.
    """
    n_runs, n_topics, n_terms = runs.shape
    centres = runs[0]
    for _ in range(_MATCHING_ROUNDS):
        runs = np.array([_in_order_of(centres, run) for run in runs])
        centres = unit_rows(np.median(runs, axis=0) + _MEAN_WEIGHT * runs.mean(axis=0))
    if n_topics == 1:
        return centres, 1.0
    all_topics = runs.reshape(-1, n_terms).astype(np.float64)
    angles = np.arccos(np.clip(all_topics @ all_topics.T, -1, 1))
    np.fill_diagonal(angles, 0)
    clusters = np.tile(np.arange(n_topics), n_runs)
    silhouettes = silhouette_samples(angles, clusters, metric="precomputed").reshape(n_runs, n_topics)
    return centres, float(silhouettes.mean(axis=0).min())


def _in_order_of(centres: np.ndarray, topics: np.ndarray) -> np.ndarray:
    """Reorder topics to match the centroids one to one, with the greatest total similarity."""
    _, order = linear_sum_assignment(centres @ topics.T, maximize=True)
    return topics[order]
