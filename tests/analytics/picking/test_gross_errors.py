import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from arrayhouse.analytics.picking.curves import robust_scores
from tests.analytics.picking.examples import null_logs, pick, with_gaps


def test_a_stray_value_is_found_by_scoring_its_arrays_deviations():
    values = null_logs(2000, 11)
    values[0] = np.nan
    values[7] = [6, 6, 6, 6, 6, 6, 6, 8.5, 6, 6, 6]
    result = pick(values, "aaaaabbbbbc", transform="none")
    found = result.gross_errors
    worst = found.p_sidak.argmin()
    assert found.probe[worst] == 7
    assert list(found.sample[found.probe == 7]) == [7]
    assert_allclose(found.deviation[worst], 2)
    deviations = values[:, 7] - values[:, 5:10].mean(axis=1)
    assert_allclose(found.score[worst], robust_scores(result.average, deviations)[7])
    assert found.p_sidak == pytest.approx(2 * stats.norm.sf(abs(found.score)) * 19_990, 1e-3, abs=0)


def test_both_of_two_replicates_are_listed_despite_missing_values():
    values = with_gaps(null_logs(2000, 4), 0.1)
    values[3] = [4, 8, 6, 6]
    found = pick(values, "aabb", transform="none").gross_errors
    assert_array_equal([found.probe, found.sample], [[3, 3], [0, 1]])


def test_copied_replicates_are_reported_as_unchecked():
    found = pick(null_logs(1000, 3)[:, [0, 0, 1, 2]], "aabb").gross_errors
    assert_array_equal(found.unchecked, [0, 1])


def test_without_replicates_there_is_nothing_to_check():
    found = pick(null_logs()).gross_errors
    assert len(found.probe) == len(found.p_sidak) == len(found.unchecked) == 0
