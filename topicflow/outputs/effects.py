"""The `effects` table: how each topic's share depends on the metadata."""

import numpy as np

from topicflow.notices import notify
from topicflow.outputs.observations import Observations, shown_number
from topicflow.outputs.tables import Rows
from topicflow.statistics.columns import Column, read_column
from topicflow.statistics.design import build_design
from topicflow.statistics.formula import Term, parse_formula
from topicflow.statistics.regression import adjusted, regress

_COLUMNS = ["topic", "name", "term", "estimate", "low", "high", "p", "p_adjusted", "standard_error", "count", "cluster"]


def effects_table(observations: Observations, formula: str, cluster: str | None = None) -> Rows:
    """Regress each topic's share on a formula's terms. `cluster` is as for `Observations.used_with`."""
    terms = parse_formula(formula, observations.columns)
    names = dict.fromkeys(variable.column for term in terms for variable in term)
    columns = [observations.column(name) for name in names]
    is_used, clusters = observations.used_with(columns, cluster)
    cluster = clusters.column if clusters else None
    _note_stray_words(terms, columns)

    design = build_design(terms, {column.name: column.where(is_used) for column in columns})
    coefficients = regress(observations.shares()[is_used], design.matrix, clusters.numbers if clusters else None)
    statistics = vars(coefficients) | {"p_adjusted": adjusted(coefficients.p)}
    untested = [name for name, p in zip(design.names, coefficients.p, strict=True) if np.isnan(p).all()]
    if untested:
        unit = cluster or "document"
        notify(f"These terms rest on a single {unit}, so they have no interval: {'; '.join(untested)}.")

    rows = []
    for position, topic in enumerate(observations.topics):
        for index, term in enumerate(design.names):
            row = {"topic": topic.id, "name": topic.name, "term": term, "count": len(design.matrix)}
            row["cluster"] = cluster
            row.update({name: shown_number(values[index, position]) for name, values in statistics.items()})
            rows.append({name: row[name] for name in _COLUMNS})
    return Rows(_COLUMNS, rows)


def _note_stray_words(terms: list[Term], columns: list[Column]) -> None:
    """Say so if one word among numbers has turned a column into levels, which is seldom what was meant."""
    plain = {variable.column for term in terms for variable in term if variable.form == "plain"}
    for column in columns:
        if column.name not in plain or column.stray is None:
            continue
        if read_column(column.name, list(set(column.labels) - {column.stray})).holds_numbers:
            notify(f"{column.name} is compared level by level, since {column.stray!r:.80} in it is no number.")
