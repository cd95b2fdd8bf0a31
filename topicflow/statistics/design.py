"""The design matrix of a formula: an intercept, and a named column for each coefficient."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from topicflow.errors import ConfigError, suggest
from topicflow.notices import notify
from topicflow.statistics.columns import Column
from topicflow.statistics.formula import Term, Variable

# With more, a column holds ids or free text, and the matrix of a large corpus would fill the memory.
_MAX_COEFFICIENTS = 200

# A column that the earlier ones explain to within this share of its length adds nothing to them.
_COLLINEAR = 1e-9


@dataclass(frozen=True)
class Design:
    """A matrix of shape (documents, 1 + coefficients), whose first column is the intercept, and the others' names."""

    matrix: np.ndarray
    names: list[str]


def build_design(terms: Sequence[Term], columns: Mapping[str, Column]) -> Design:
    """Build the matrix from columns with no missing values. A coefficient that cannot be estimated is left out."""
    _check_main_effects(terms)
    coded = {variable: _coded(variable, columns[variable.column]) for term in terms for variable in term}
    n_coefficients = sum(math.prod(len(coded[variable]) for variable in term) for term in terms)
    if n_coefficients > _MAX_COEFFICIENTS:
        raise ConfigError(
            f"The formula has {n_coefficients} coefficients, and may have {_MAX_COEFFICIENTS}. Leave some terms out."
        )

    regressors = {}
    for term in terms:
        for parts in product(*(coded[variable].items() for variable in term)):
            names, values = zip(*parts, strict=True)
            regressors[" × ".join(names)] = np.prod(values, axis=0)
    regressors = _without_collinear(regressors)
    n_documents = len(next(iter(regressors.values())))
    return Design(np.column_stack([np.ones(n_documents), *regressors.values()]), list(regressors))


def _check_main_effects(terms: Sequence[Term]) -> None:
    """Refuse an interaction without its parts, whose coefficients would not be the comparisons that they are named."""
    present = {frozenset(term) for term in terms}
    for term in terms:
        if len(term) > 1 and any(frozenset(term) - {variable} not in present for variable in term):
            names = [variable.column for variable in term]
            raise ConfigError(f"The formula has {':'.join(names)} without its parts. Write {' * '.join(names)}.")


def _coded(variable: Variable, column: Column) -> dict[str, np.ndarray]:
    """Return the regressors that stand for one variable, by name."""
    values = column.labels if column.numbers is None else column.numbers.tolist()
    if len(set(values)) < 2:
        raise ConfigError(f"{column.name} is {column.labels[0]!r:.80} in every document used. Leave it out.")
    if variable.form == "smooth":
        return _spline(column, variable.knots)
    if variable.form == "factor" or column.numbers is None:
        return _indicators(column, variable.reference)
    return {column.name: column.numbers}


def _indicators(column: Column, reference: str | None) -> dict[str, np.ndarray]:
    """Return a column of 0 and 1 for each level but the reference, which by default is the first in sorted order."""
    labels = np.array(column.labels, object)
    _, first_rows, codes = np.unique(
        labels if column.numbers is None else column.numbers, return_index=True, return_inverse=True
    )
    levels = labels[first_rows].tolist()
    if len(levels) > _MAX_COEFFICIENTS:
        cause = f", since {column.stray!r:.80} is no number" if column.stray else ""
        raise ConfigError(
            f"{column.name} has {len(levels):,} levels{cause}. Group them into at most {_MAX_COEFFICIENTS}, "
            "or give the column to --cluster."
        )
    if reference is None:
        reference = levels[0]
    elif reference not in levels:
        raise ConfigError(f"{column.name} has no level {reference!r}. {suggest(reference, levels)}")
    return {
        f"{column.name}: {level} vs {reference}": (codes == code).astype(float)
        for code, level in enumerate(levels)
        if level != reference
    }


def _spline(column: Column, n_knots: int) -> dict[str, np.ndarray]:
    """Return a natural cubic spline's basis, in which a coefficient is the curve's rise from the first knot to another.

    The knots are the values at even quantiles, from the least to the greatest.
    """
    from scipy.interpolate import CubicSpline

    numbers = column.numbers
    if numbers is None:
        raise ConfigError(f"s({column.name}) needs numbers or dates, which {column.stray!r:.80} is not. Leave s() out.")
    knots = np.unique(np.quantile(numbers, np.linspace(0, 1, n_knots), method="nearest"))
    basis = CubicSpline(knots, np.eye(len(knots)), bc_type="natural")(numbers)
    labels = [column.labels[int(np.argmax(numbers == knot))] for knot in knots]
    return {f"s({column.name}): {labels[knot]} vs {labels[0]}": basis[:, knot] for knot in range(1, len(knots))}


def _without_collinear(regressors: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Leave out each regressor that the intercept and the earlier ones add up to, with a notice."""
    n_documents = len(next(iter(regressors.values())))
    # Orthonormal rows that span the regressors kept so far.
    basis = np.zeros((len(regressors), n_documents))
    kept: dict[str, np.ndarray] = {}
    for name, values in regressors.items():
        centred = values - values.mean()
        earlier = basis[: len(kept)]
        remainder = centred - (earlier @ centred) @ earlier
        length = np.linalg.norm(remainder)
        if length > _COLLINEAR * np.linalg.norm(values):
            basis[len(kept)] = remainder / length
            kept[name] = values
    if left_out := [name for name in regressors if name not in kept]:
        notify(
            f"The data cannot tell these from the formula's earlier terms, so they are left out: {'; '.join(left_out)}."
        )
    if not kept:
        raise ConfigError("No term of the formula varies enough to be estimated. Choose other columns.")
    return kept
