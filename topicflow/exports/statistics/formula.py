"""Regression formulas, such as `party * s(date) + region`: the parser, the typed columns and the design matrix.

A formula is only ever parsed, and never evaluated. Column names are as people head their columns. formulaic and patsy
read them as Python, so they refuse `is rural`, and take `first-contact` for a subtraction.
"""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import Literal

import numpy as np

from topicflow.errors import ConfigError, suggest
from topicflow.support.notices import notify

# Enough for a rise and a fall, and few enough for a small corpus.
_DEFAULT_KNOTS = 5

_MIN_KNOTS = 3

_MAX_KNOTS = 20

# `a * b * c` stands for 7 terms, and each further variable doubles that.
_MAX_CROSSED = 4

_SYNTAX = (
    'Write it as in "party + year", "party * s(date)" or "factor(party, Republican)", '
    "with `backticks` round a name that has signs in it."
)

_NAME = r"""`[^`]+`|"[^"]+"|'[^']+'|[^`"'+*:~(),]+"""

_VARIABLE = re.compile(
    rf"""\s*(?:
        (?P<function>s|factor|C)\s*\(\s*(?P<inner>{_NAME})\s*(?:,\s*(?P<argument>{_NAME})\s*)?\)
        |(?P<plain>{_NAME})
    )\s*(?P<operator>[+*:]|\Z)""",
    re.VERBOSE,
)

# With more, a column holds ids or free text, and the matrix of a large corpus would fill the memory.
_MAX_COEFFICIENTS = 200

# A column that the earlier ones explain to within this share of its length adds nothing to them.
_COLLINEAR = 1e-9

_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")

_THOUSANDS_COMMAS = re.compile(r"[+-]?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]+)?")

_DECIMAL_COMMA = re.compile(r"[+-]?[0-9]+,[0-9]+")

# What R, Stata, databases and spreadsheets write for no number. Among words, each is a level like any other.
_NO_NUMBER = {"na", "n/a", "#n/a", "nan", "null", "none", "-", "."}


@dataclass(frozen=True)
class Variable:
    """A column, and how it enters the regression.

    Attributes:
        column: The column's name.
        form: "plain" for a number if it holds numbers and levels otherwise, "factor" for levels, or "smooth".
        reference: For a factor, the level that the others are compared with, if not the first.
        knots: For a smooth term, the number of knots of its spline.
    """

    column: str
    form: Literal["plain", "factor", "smooth"] = "plain"
    reference: str | None = None
    knots: int = _DEFAULT_KNOTS


# One variable, or the interaction of several.
Term = tuple[Variable, ...]


def parse_formula(formula: str, columns: Collection[str]) -> list[Term]:
    """Return a formula's distinct terms, with main effects first. `columns` are the names that it may use."""
    text = formula.strip().removeprefix("~")
    if text in columns:
        return [(Variable(text),)]
    # Each summand is a list of the terms that `*` crosses, and each of those a list of the variables that `:` joins.
    summands: list[list[list[Variable]]] = []
    operator = "+"
    position = 0
    while operator:
        match = _VARIABLE.match(text, position)
        if not match:
            place = f"at {text[position:]!r:.40}" if text[position:].strip() else "to its end"
            raise ConfigError(f"The formula cannot be read {place}. {_SYNTAX}")
        if operator == "+":
            summands.append([])
        if operator != ":":
            summands[-1].append([])
        summands[-1][-1].append(_variable(match, columns))
        operator = match["operator"]
        position = match.end()

    terms: dict[frozenset[Variable], Term] = {}
    for summand in summands:
        for term in _crossed(summand):
            terms.setdefault(frozenset(term), term)
    return sorted(terms.values(), key=len)


def check_column(name: str, columns: Collection[str]) -> None:
    """Refuse a name that is not one of the columns."""
    if name not in columns:
        advice = suggest(name, columns) if columns else "The input had no columns but its text and id."
        raise ConfigError(f"There is no metadata column {name!r:.80}. {advice}")


def _crossed(parts: list[list[Variable]]) -> list[Term]:
    """Expand `a * b` into `a`, `b` and `a:b`."""
    if len(parts) > _MAX_CROSSED:
        raise ConfigError(f"The formula crosses {len(parts)} variables with *. Cross at most {_MAX_CROSSED}.")
    terms = []
    for size in range(1, len(parts) + 1):
        for chosen in combinations(parts, size):
            variables = [variable for part in chosen for variable in part]
            terms.append(tuple(dict.fromkeys(variables)))
    return terms


def _variable(match: re.Match[str], columns: Collection[str]) -> Variable:
    column = _unquoted(match["plain"] or match["inner"])
    check_column(column, columns)
    argument = _unquoted(match["argument"]) if match["argument"] else None
    if match["function"] is None:
        return Variable(column)
    if match["function"] != "s":
        return Variable(column, "factor", reference=argument)
    if argument is None:
        return Variable(column, "smooth")
    if argument not in map(str, range(_MIN_KNOTS, _MAX_KNOTS + 1)):
        raise ConfigError(f"s({column}, {argument}): give a number of knots from {_MIN_KNOTS} to {_MAX_KNOTS}.")
    return Variable(column, "smooth", knots=int(argument))


def _unquoted(name: str) -> str:
    name = name.strip()
    return name[1:-1] if name.startswith(("`", '"', "'")) else name


@dataclass(frozen=True)
class Column:
    """A metadata column, with a value for each document: a number, or a level of a factor.

    Attributes:
        name: Its name.
        labels: Each value as text, or None where there is none.
        numbers: Each value as a number, with NaN where there is none; or None if the column holds anything else.
        stray: The first value that is no number, if there is one.
    """

    name: str
    labels: Sequence[str | None]
    numbers: np.ndarray | None = None
    stray: str | None = None

    @property
    def is_filled(self) -> np.ndarray:
        """Whether each document has a value."""
        return np.array([label is not None for label in self.labels], bool)

    @property
    def holds_numbers(self) -> bool:
        """Whether it has a number, and nothing else."""
        return self.numbers is not None and bool(self.is_filled.any())

    def where(self, is_kept: np.ndarray) -> "Column":
        """Return the values of the documents that are kept."""
        labels = [self.labels[row] for row in np.flatnonzero(is_kept).tolist()]
        return Column(self.name, labels, None if self.numbers is None else self.numbers[is_kept], self.stray)


def read_column(name: str, labels: Sequence[str | None]) -> Column:
    """Read a column of texts, which has numbers if each of its values is a number or stands for none."""
    distinct = [label for label in dict.fromkeys(labels) if label is not None and label.casefold() not in _NO_NUMBER]
    # "1,200" is read as thousands, unless a value such as "3,5" shows that the column's commas are decimal.
    has_decimal_commas = any(
        _DECIMAL_COMMA.fullmatch(label) and not _THOUSANDS_COMMAS.fullmatch(label) for label in distinct
    )
    number_of: dict[str | None, float] = {}
    for label in distinct:
        number = _as_number(label, has_decimal_commas=has_decimal_commas)
        if number is None:
            return Column(name, labels, stray=label)
        number_of[label] = number
    numbers = np.array([number_of.get(label, np.nan) for label in labels])
    return Column(name, [label if label in number_of else None for label in labels], numbers)


def _as_number(label: str, *, has_decimal_commas: bool) -> float | None:
    if has_decimal_commas:
        # A point would then part thousands, or be a slip. Neither can be told for sure.
        if "." in label:
            return None
        label = label.replace(",", ".")
    elif _THOUSANDS_COMMAS.fullmatch(label):
        label = label.replace(",", "")
    if _NUMBER.fullmatch(label) and math.isfinite(float(label)):
        return float(label)
    return None


@dataclass(frozen=True)
class Design:
    """A design matrix of shape (documents, 1 + coefficients), intercept first, and the coefficients' names."""

    matrix: np.ndarray
    names: list[str]


def build_design(terms: Sequence[Term], columns: Mapping[str, Column]) -> Design:
    """Build the design matrix from columns with no missing values. A collinear regressor is left out."""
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
    """Refuse an interaction without its main effects, since its coefficients would not mean what their names say."""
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
    """Dummy-code a factor. The reference level is by default the first in sorted order."""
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
    """Drop each regressor that is collinear with the intercept and the earlier ones (Gram-Schmidt), with a notice."""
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
