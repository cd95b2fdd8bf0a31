"""The `contrast` table (keyness): the terms that one group of documents uses more than the others, in each topic."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy import sparse

from topicflow.errors import ConfigError, suggest
from topicflow.exports.model_tables import StoredFit
from topicflow.exports.statistics.observations import Observations, shown_number
from topicflow.exports.statistics.regression import adjusted
from topicflow.exports.statistics.trends import natural_order
from topicflow.exports.tables import Rows
from topicflow.store.manifest import Topic
from topicflow.support.arrays import membership
from topicflow.support.notices import notify

_COLUMNS = ["topic", "name", "group", "term", "count", "other_count", "log_ratio", "p", "p_adjusted"]

# As many as a topic has keywords.
_DEFAULT_TOP = 10

# A term in fewer of a topic's documents can hardly be significant, and testing it would only weaken the other tests.
_MIN_DOCUMENTS = 5

# With more, a column holds names or ids, and its groups are too small to compare.
_MAX_GROUPS = 50

# Added to both counts of a term, so that one which only one side uses has a finite ratio.
_SMOOTHING = 0.5


@dataclass(frozen=True)
class _Keyness:
    """Each term's log ratio (base 2) of its rates on two sides, and its one-sided p-value."""

    log_ratio: np.ndarray
    p: np.ndarray


@dataclass(frozen=True)
class _Comparison:
    """One group against the others in one topic. The arrays have a value for each term of the vocabulary in `terms`."""

    topic: Topic
    group: str
    terms: np.ndarray
    counts: np.ndarray
    other_counts: np.ndarray
    keyness: _Keyness


def contrast_table(fit: StoredFit, by: str, groups: Sequence[str], top: int | None, cluster: str | None) -> Rows:
    """List each group's `top` terms in each topic. `groups` are the values of `by` to compare; by default, all."""
    observations = Observations(fit.tables)
    column = observations.column(by)
    is_used, clusters = observations.used_with([column], cluster)
    groups = _checked_groups(by, [str(group) for group in groups], set(filter(None, column.labels)))
    number_of: dict[str | None, int] = {group: number for number, group in enumerate(groups)}
    # A unit is the documents of one group and one cluster. With no clusters, it is a whole group.
    group_numbers = np.array([number_of.get(label, -1) for label in column.where(is_used).labels])
    cluster_numbers = clusters.numbers if clusters else np.zeros_like(group_numbers)
    units, unit_numbers = np.unique(np.column_stack([group_numbers, cluster_numbers]), axis=0, return_inverse=True)
    ids = compress(observations.ids(), is_used)
    unit_of = dict(zip(ids, np.where(group_numbers >= 0, unit_numbers.ravel(), -1).tolist(), strict=True))

    comparisons = list(_comparisons(fit, groups, units, _document_counts(fit, unit_of, len(units))))
    compared = {comparison.topic.id for comparison in comparisons}
    if left_out := [str(topic.id) for topic in observations.topics if topic.id not in compared]:
        notify(f"Topics {', '.join(left_out)} are left out, for too few documents of two groups.")
    if not comparisons:
        return Rows(_COLUMNS, [])

    p_values = [comparison.keyness.p for comparison in comparisons]
    ends = np.cumsum([len(p) for p in p_values])
    rows: list[dict] = []
    for comparison, p_adjusted in zip(comparisons, np.split(adjusted(np.concatenate(p_values)), ends), strict=False):
        rows.extend(_top_rows(comparison, p_adjusted, fit.term_labels, top or _DEFAULT_TOP))
    return Rows(_COLUMNS, rows)


def _checked_groups(by: str, wanted: list[str], present: set[str]) -> list[str]:
    """Return the groups to compare."""
    for group in wanted:
        if group not in present:
            raise ConfigError(f"{by} has no value {group!r:.80}. {suggest(group, sorted(present)[:_MAX_GROUPS])}")
    groups = list(dict.fromkeys(wanted)) or sorted(present, key=natural_order)
    if len(groups) < 2:
        remedy = "Give --group twice, or not at all." if wanted else "Name a column that has several."
        raise ConfigError(f"{groups[0]!r:.80} is the only group of {by}, and a contrast needs two. {remedy}")
    if len(groups) > _MAX_GROUPS:
        raise ConfigError(f"{by} has {len(groups):,} values. Name from 2 to {_MAX_GROUPS} of them, each with --group.")
    return groups


def _document_counts(fit: StoredFit, unit_of: dict[str, int], n_units: int) -> sparse.csr_matrix:
    """Count the documents with each term, in a row for each live topic and unit, of which units vary fastest.

    A document counts once however often it says a thing, so that one long text cannot make a term significant.
    """
    n_topics = len(fit.live)
    counts = sparse.csr_matrix((n_topics * n_units, len(fit.term_labels)))
    for batch in fit.batches():
        units = np.array([unit_of.get(id_, -1) for id_ in batch.passages.ids])
        cells = np.where(units >= 0, batch.topics * n_units + units, -1)
        # A part is all of one document's passages in one topic.
        part_keys = np.array(batch.passages.rows) * n_topics + batch.topics
        _, first_passages, parts = np.unique(part_keys, return_index=True, return_inverse=True)
        part_counts = membership(parts, len(first_passages)) @ fit.vocabulary.count(batch.passages.words)
        counts += membership(cells[first_passages], n_topics * n_units) @ (part_counts > 0)
    return counts


def _comparisons(
    fit: StoredFit, groups: list[str], units: np.ndarray, document_counts: sparse.csr_matrix
) -> Iterator[_Comparison]:
    """Compare each group with the others in each topic. A row of `units` has a unit's group and its cluster."""
    unit_groups, unit_clusters = units.T
    n_clusters = unit_clusters.max() + 1
    for position, topic in enumerate(fit.live):
        by_unit = document_counts[position * len(units) : (position + 1) * len(units)]
        by_group = (membership(unit_groups, len(groups)) @ by_unit).toarray().astype(int)
        terms = np.flatnonzero(by_group.sum(axis=0) >= _MIN_DOCUMENTS)
        totals = by_group[:, terms].sum(axis=0)
        by_unit = by_unit[:, terms]
        for number, counts in enumerate(by_group[:, terms]):
            other_counts = totals - counts
            if topic.ignored or not counts.any() or not other_counts.any():
                continue
            effects = np.ones(len(terms))
            if n_clusters > 1:
                inside = membership(np.where(unit_groups == number, unit_clusters, -1), n_clusters)
                outside = membership(np.where(unit_groups != number, unit_clusters, -1), n_clusters)
                effects = _design_effects(inside @ by_unit, outside @ by_unit)
            found = _keyness(counts, other_counts, effects)
            yield _Comparison(topic, groups[number], terms, counts, other_counts, found)


def _keyness(counts: np.ndarray, other_counts: np.ndarray, effects: np.ndarray) -> _Keyness:
    """Compare two sides' counts, each of shape (terms,) and not all zero, by an exact binomial test.

    A rate is a term's part of its side's total, so that a side which writes at greater length is not ahead in all.
    The test divides each term's counts by its design effect (Rao and Scott 1981).
    """
    from scipy.special import betainc

    total = counts.sum()
    other_total = other_counts.sum()
    rates = (counts + _SMOOTHING) / total
    other_rates = (other_counts + _SMOOTHING) / other_total
    # The binomial distribution's upper tail, in the form that also takes fractions.
    tail = betainc(counts / effects, other_counts / effects + 1, total / (total + other_total))
    return _Keyness(np.log2(rates / other_rates), np.where(counts > 0, tail, 1))


def _design_effects(counts: sparse.csr_matrix, other_counts: sparse.csr_matrix) -> np.ndarray:
    """Return each term's design effect: its variance between clusters over the binomial variance, and at least 1.

    Both sides' counts are of shape (clusters, terms).
    """
    totals = np.asarray((counts + other_counts).sum(axis=0)).ravel()
    side = counts.sum() / totals.sum()
    rates = totals / totals.sum()
    leads = (1 - side) * counts - side * other_counts
    sizes = np.asarray(leads.sum(axis=1)).ravel()
    # The sum over clusters of (lead - rate * size) ** 2, multiplied out so that nothing dense is made.
    variances = (
        np.asarray(leads.power(2).sum(axis=0)).ravel() - 2 * rates * (sizes @ leads) + rates**2 * (sizes @ sizes)
    )
    return np.maximum(variances / (totals * side * (1 - side)), 1)


def _top_rows(comparison: _Comparison, p_adjusted: np.ndarray, labels: list[str], top: int) -> Iterator[dict]:
    """Yield the terms that the group uses more than the others do, surest first."""
    found = comparison.keyness
    is_ahead = comparison.counts / comparison.counts.sum() > comparison.other_counts / comparison.other_counts.sum()
    order = np.lexsort((-found.log_ratio, found.p))
    for index in order[is_ahead[order]][:top]:
        yield {
            "topic": comparison.topic.id,
            "name": comparison.topic.name,
            "group": comparison.group,
            "term": labels[comparison.terms[index]],
            "count": int(comparison.counts[index]),
            "other_count": int(comparison.other_counts[index]),
            "log_ratio": shown_number(found.log_ratio[index]),
            "p": shown_number(found.p[index]),
            "p_adjusted": shown_number(p_adjusted[index]),
        }
