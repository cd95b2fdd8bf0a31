"""`prevalence`, `effects` and `outcomes`: topics' shares, their regression on metadata, and a number's mean in each."""

import numpy as np

from topicflow.errors import ConfigError
from topicflow.exports.statistics.formula import Column, Term, build_design, parse_formula, read_column
from topicflow.exports.statistics.observations import Observations, shown_number
from topicflow.exports.statistics.regression import Mean, adjusted, mean_with_interval, regress
from topicflow.exports.statistics.shares import clustered_interval, mean_interval, wilson
from topicflow.exports.tables import Rows
from topicflow.support.arrays import membership
from topicflow.support.notices import notify

_EFFECT_COLUMNS = [
    "topic",
    "name",
    "term",
    "estimate",
    "low",
    "high",
    "p",
    "p_adjusted",
    "standard_error",
    "count",
    "cluster",
    "clusters",
]

_OUTCOME_COLUMNS = ["topic", "name", "mean", "low", "high", "count", "cluster"]

# The mean of such answers is the share that are yes.
_ANSWERS = {"true": "1", "false": "0", "yes": "1", "no": "0"}


def prevalence_table(observations: Observations, cluster: str | None = None) -> Rows:
    """Average each topic's share over the documents, with the 95% interval that `trends` gives a period."""
    is_used, clusters = observations.used_with([], cluster)
    shares = observations.shares()[is_used]
    sums = shares.sum(axis=0)
    if np.isin(shares, [0, 1]).all():
        lows, highs = wilson(sums, len(shares))
    else:
        lows, highs = mean_interval(sums, (shares**2).sum(axis=0), len(shares))
    if clusters and clusters.count == 1:
        lows = highs = np.full(len(sums), np.nan)
    elif clusters:
        sums_by_cluster = membership(clusters.numbers, clusters.count) @ shares
        clustered_lows, clustered_highs = clustered_interval(sums_by_cluster, np.bincount(clusters.numbers))
        lows, highs = np.minimum(lows, clustered_lows), np.maximum(highs, clustered_highs)

    columns = ["topic", "name", "share", "low", "high", "count", "cluster", "clusters"]
    clustering = [clusters.column, clusters.count] if clusters else [None, None]
    rows = []
    for topic, *estimates in zip(observations.topics, sums / len(shares), lows, highs, strict=True):
        values = [topic.id, topic.name, *map(shown_number, estimates), len(shares), *clustering]
        rows.append(dict(zip(columns, values, strict=True)))
    return Rows(columns, rows)


def effects_table(
    observations: Observations, formula: str, cluster: str | None = None, sentiment: str | None = None
) -> Rows:
    """Regress each topic's share on a formula's terms. The options are those of `Observations`' methods."""
    shares = observations.shares(sentiment)
    terms = parse_formula(formula, observations.columns)
    names = dict.fromkeys(variable.column for term in terms for variable in term)
    columns = [observations.column(name) for name in names]
    is_used, clusters = observations.used_with(columns, cluster)
    cluster = clusters.column if clusters else None
    _note_stray_words(terms, columns)

    design = build_design(terms, {column.name: column.where(is_used) for column in columns})
    coefficients = regress(shares[is_used], design.matrix, clusters.numbers if clusters else None)
    statistics = vars(coefficients) | {"p_adjusted": adjusted(coefficients.p)}
    untested = [name for name, p in zip(design.names, coefficients.p, strict=True) if np.isnan(p).all()]
    if untested:
        unit = cluster or "document"
        notify(f"These terms rest on a single {unit}, so they have no interval: {'; '.join(untested)}.")

    rows = []
    for position, topic in enumerate(observations.topics):
        for index, term in enumerate(design.names):
            row = {"topic": topic.id, "name": topic.name, "term": term, "count": len(design.matrix)}
            row |= {"cluster": cluster, "clusters": clusters.count if clusters else None}
            row.update({name: shown_number(values[index, position]) for name, values in statistics.items()})
            rows.append({name: row[name] for name in _EFFECT_COLUMNS})
    return Rows(_EFFECT_COLUMNS, rows)


def _note_stray_words(terms: list[Term], columns: list[Column]) -> None:
    """Say so if one word among numbers has turned a column into levels, which is seldom what was meant."""
    plain = {variable.column for term in terms for variable in term if variable.form == "plain"}
    for column in columns:
        if column.name not in plain or column.stray is None:
            continue
        if read_column(column.name, list(set(column.labels) - {column.stray})).holds_numbers:
            notify(f"{column.name} is compared level by level, since {column.stray!r:.80} in it is no number.")


def outcomes_table(
    observations: Observations, by: str, cluster: str | None = None, sentiment: str | None = None
) -> Rows:
    """Average a column over each topic's documents. The options are those of `Observations`' methods."""
    members = observations.members(sentiment)
    column = outcome_column(observations, by)
    if column.numbers is None:
        raise ConfigError(
            f"{by} must hold numbers, or yes and no, but has {column.stray!r:.80}. "
            f"Mend that value, or compare groups with `export trends --by {by}`."
        )
    is_used, clusters = observations.used_with([column], cluster)
    cluster = clusters.column if clusters else None
    values = column.numbers[is_used]
    is_rate = bool(np.isin(values, [0, 1]).all())

    rows = []
    for topic, is_member in zip(observations.topics, members[is_used].T, strict=True):
        mean = mean_with_interval(values[is_member], clusters.numbers[is_member] if clusters else None)
        if is_rate and is_member.any():
            mean = _as_rate(mean, values[is_member], is_clustered=clusters is not None)
        estimates = {name: shown_number(value) for name, value in vars(mean).items()}
        count = int(is_member.sum())
        rows.append({"topic": topic.id, "name": topic.name, **estimates, "count": count, "cluster": cluster})
    return Rows(_OUTCOME_COLUMNS, rows)


def outcome_column(observations: Observations, name: str) -> Column:
    """Read a column in which yes and no count as 1 and 0."""
    labels = observations.column(name).labels
    return read_column(name, [label and _ANSWERS.get(label.casefold(), label) for label in labels])


def _as_rate(mean: Mean, values: np.ndarray, *, is_clustered: bool) -> Mean:
    """Give a mean of 0s and 1s Wilson's interval, which holds near 0 and 1. Clusters can only widen it."""
    low, high = map(float, wilson(values.sum(), len(values)))
    if not is_clustered:
        return Mean(mean.mean, low, high)
    if mean.low is None or mean.high is None:
        return mean
    return Mean(mean.mean, max(0, min(low, mean.low)), min(1, max(high, mean.high)))
