import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from arrayhouse.analytics.multiple_testing import SMALLEST_P, benjamini_hochberg, sidak, t_p_value
from tests.analytics import twins


@given(st.lists(st.floats(1e-300, 1) | st.sampled_from([np.nan, 0.05, 0.0]), max_size=20))
def test_benjamini_hochberg_matches_its_definition(p):
    assert_allclose(benjamini_hochberg(p), twins.benjamini_hochberg(p))


def test_sidak_keeps_tiny_p_values():
    assert_allclose(sidak([0, 1e-300, 0.1, 1, np.nan], 3), [0, 3e-300, 0.271, 1, np.nan])


@pytest.mark.parametrize("df", [1, 2.5, 7, 71, 498, 5000.3, 1e7, np.inf])
def test_t_p_value_matches_scipy(df):
    t = np.r_[0, 1e-5, np.linspace(-30, 30, 601)]
    assert_allclose(t_p_value(t, df), 2 * stats.t.sf(np.abs(t), df), rtol=1e-10)


def test_t_p_value_is_never_zero_and_keeps_nan():
    p = t_p_value([1e6, np.inf, np.nan, 1, 1], [500, 3, 3, 0, np.nan])
    assert_allclose(p, [SMALLEST_P, SMALLEST_P, np.nan, np.nan, np.nan])
