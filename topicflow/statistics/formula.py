"""Reading a formula such as `party * s(date) + region`. It is only ever parsed, and never evaluated.

Column names are as people head their columns. formulaic and patsy read them as Python, so they refuse `is rural`, and
take `first-contact` for a subtraction.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

from topicflow.errors import ConfigError, suggest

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
