import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from arrayhouse.analytics.errors import AnalysisError
from arrayhouse.analytics.picking.curves import robust_scores
from benchmarks.picking import plain_scores
from tests.analytics.picking.examples import null_logs, pick


def average_and_difference(genes, seed=0):
    first, second = null_logs(genes, seed=seed).T
    average = (first + second) / 2
    return average, (second - first) / np.sqrt(2) + 0.1 * np.sin(average)


@pytest.mark.parametrize(("genes", "unit"), [(1510, 10), (8399, 1)])
def test_scores_match_a_plain_version_on_scipys_spline(genes, unit):
    average, difference = average_and_difference(genes)
    # SciPy's search for the penalty is local and bounded; the unit puts the best within its reach.
    expected = plain_scores(average / unit, difference)
    assert_allclose(robust_scores(average, difference), expected, rtol=0.005, atol=0.005)


@given(st.integers(0, 1000), st.integers(100, 900), st.sampled_from([1, 2, 12]))
def test_neither_the_order_of_genes_nor_the_sign_matters_even_with_ties(seed, genes, decimals):
    average, difference = np.round(average_and_difference(genes, seed), decimals)
    scores = robust_scores(average, difference)
    order = np.random.default_rng(seed).permutation(genes)
    assert_array_equal(robust_scores(average[order], difference[order]), scores[order])
    assert_allclose(robust_scores(average, -difference), -scores, atol=1e-9)


def test_scores_do_not_depend_on_units():
    average, difference = average_and_difference(1000)
    rescaled = robust_scores(1000 * average - 5, difference / 50)
    assert_allclose(rescaled, robust_scores(average, difference), atol=1e-5)


def test_tied_averages_do_not_shrink_the_spread():
    average, difference = average_and_difference(5000)
    tied = robust_scores(np.round(average), difference)
    assert np.nanstd(tied) == pytest.approx(1, abs=0.07)


def test_missing_genes_and_a_floored_pile_have_no_score_and_no_effect():
    average, difference = average_and_difference(1000)
    extra = np.array([[np.nan, 1], [1, np.inf], *[[-9, 0]] * 6]).T
    scores = robust_scores(*np.hstack([[average, difference], extra]))
    assert np.isnan(scores[1000:]).all()
    assert_array_equal(scores[:1000], robust_scores(average, difference))


def test_slices_without_spread_are_left_out():
    average, difference = average_and_difference(4000)
    difference[average < np.quantile(average, 0.3)] = 0
    assert robust_scores(average, difference)[difference != 0].std() == pytest.approx(1, abs=0.1)


def test_the_picker_runs_on_the_same_scores():
    result = pick(null_logs())
    contrast = result.contrasts[0]
    assert_array_equal(robust_scores(result.average, contrast.difference), contrast.score)


@pytest.mark.parametrize(
    ("average", "difference", "message"),
    [
        (np.empty(0), np.empty(0), "Only 0 probes"),
        (np.arange(99.0), np.arange(99.0), "Only 99 probes"),
        (np.arange(200.0), np.arange(201.0), "one of each per gene"),
        (np.arange(200.0), np.ones(200), "no spread"),
        (np.array([0, *[1.0] * 200, 2]), np.arange(202.0), "too few distinct"),
    ],
)
def test_hopeless_input_is_refused(average, difference, message):
    with pytest.raises(AnalysisError, match=message):
        robust_scores(average, difference)
