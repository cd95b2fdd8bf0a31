"""From a formula and columns of text to a design matrix."""

import numpy as np
import pytest

from topicflow import ConfigError
from topicflow.exports.statistics.formula import build_design, parse_formula, read_column

LABELS = {
    "party": ["Whig", "Dem", "Rep"] * 8,
    "year": [str(2000 + number // 2) for number in range(24)],
    "is rural": ["no", "yes"] * 12,
    "copy": ["a", "b"] * 12,
}
COLUMNS = {name: read_column(name, labels) for name, labels in LABELS.items()}


def design(formula):
    return build_design(parse_formula(formula, COLUMNS), COLUMNS)


@pytest.mark.parametrize(
    ("formula", "names"),
    [
        ("party + year", ["party: Rep vs Dem", "party: Whig vs Dem", "year"]),
        ("~ factor(party, Whig)", ["party: Dem vs Whig", "party: Rep vs Whig"]),
        ("`is rural` * year", ["is rural: yes vs no", "year", "is rural: yes vs no × year"]),
        ("is rural + copy", ["is rural: yes vs no"]),
    ],
)
def test_terms_name_the_column_and_the_level(formula, names):
    assert design(formula).names == names


def test_a_smooth_terms_coefficients_are_the_rise_from_the_first_knot():
    smooth = design("s(year, 3)")
    coefficients = np.linalg.lstsq(smooth.matrix, 2 * COLUMNS["year"].numbers, rcond=None)[0]
    assert smooth.names[-1] == "s(year): 2011 vs 2000"
    assert coefficients[-1] == pytest.approx(22)


@pytest.mark.parametrize("formula", ["party +", "log(year)", "party:year", "s(party)", "__import__('os')"])
def test_a_formula_that_cannot_be_estimated_is_refused(formula):
    with pytest.raises(ConfigError):
        design(formula)


@pytest.mark.parametrize(
    ("labels", "numbers"),
    [(["1,200", "3.5", "NA"], [1200, 3.5, np.nan]), (["3,5", "1,200", None], [3.5, 1.2, np.nan])],
)
def test_numbers_are_read_as_people_write_them(labels, numbers):
    np.testing.assert_array_equal(read_column("n", labels).numbers, numbers)
