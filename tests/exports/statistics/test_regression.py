"""Regressions and intervals, against statsmodels, SciPy and simulation."""

import numpy as np
import pytest
from intervals import SCENARIOS, coverage
from scipy import stats
from statsmodels.regression.linear_model import OLS

from topicflow.exports.statistics.regression import adjusted, mean_with_interval, regress

RNG = np.random.default_rng(0)
DESIGN = np.column_stack([np.ones(120), RNG.normal(size=120), RNG.random(120) < 0.3])
# The noise grows with the first regressor, so that robust errors exceed the classical ones.
RESPONSE = DESIGN @ [1, 2, 0] + RNG.normal(size=120) * (np.abs(DESIGN[:, 1]) + 2 * DESIGN[:, 2])


def test_the_errors_are_statsmodels_hc3():
    expected = OLS(RESPONSE, DESIGN).fit(cov_type="HC3")
    found = regress(RESPONSE[:, None], DESIGN)
    np.testing.assert_allclose(found.estimate[:, 0], expected.params[1:])
    np.testing.assert_allclose(found.standard_error[:, 0], expected.bse[1:])


def test_clustered_errors_are_those_of_leaving_each_cluster_out():
    clusters = np.argsort(np.argsort(DESIGN[:, 1])) // 10
    response = RESPONSE + 5 * RNG.normal(size=12)[clusters]
    whole = OLS(response, DESIGN).fit().params
    shifts = [OLS(response[clusters != left], DESIGN[clusters != left]).fit().params - whole for left in range(12)]
    found = regress(response[:, None], DESIGN, clusters)
    assert found.standard_error[0, 0] == pytest.approx(np.linalg.norm(shifts, axis=0)[1])


def test_a_level_of_one_document_has_no_interval():
    design = np.column_stack([DESIGN, np.arange(120) == 0])
    found = regress(RESPONSE[:, None], design)
    assert np.isnan(found.p[:, 0]).tolist() == [False, False, True]


def test_p_values_are_adjusted_as_scipy_does():
    p = RNG.random(20) ** 3
    p[:3] = [p[3], 1, 0]
    with_untested = np.insert(p, 7, np.nan).reshape(3, 7)
    expected = np.insert(stats.false_discovery_control(p), 7, np.nan).reshape(3, 7)
    np.testing.assert_allclose(adjusted(with_untested), expected)
    assert np.isnan(adjusted(np.full(2, np.nan))).all()


def test_a_mean_has_students_interval():
    expected = stats.ttest_1samp(RESPONSE, 0).confidence_interval()
    found = mean_with_interval(RESPONSE)
    assert (found.low, found.high) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_intervals_cover_the_truth(scenario):
    assert coverage(SCENARIOS[scenario], 200) >= 0.92
