import math
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from arrayhouse.analytics.errors import AnalysisError
from arrayhouse.analytics.picking.contrasts import (
    MAX_CONTRASTS,
    build_conditions,
    orthonormal_polynomials,
)

ORDERS = {"sex": "FM", "stage": "123"}


def unit(weights):
    return np.array(weights) / np.linalg.norm(weights)


def test_five_levels_have_the_textbook_weights_and_rs_names():
    conditions = build_conditions({"dose": "edcba"}, {"dose": "abcde"})
    assert conditions.contrasts == ("dose.L", "dose.Q", "dose.C", "dose^4")
    textbook = [[-2, -1, 0, 1, 2], [2, -1, -2, -1, 2], [-1, 2, 0, -2, 1], [1, -4, 6, -4, 1]]
    assert_allclose(conditions.weights, [unit(row) for row in textbook])
    assert_array_equal(conditions.of_sample, [4, 3, 2, 1, 0])


def test_polynomials_stay_accurate_up_to_the_limit():
    count = MAX_CONTRASTS + 1
    steps = np.arange(count).astype(object) - count // 2
    exact = [steps * 0 + 1, steps]
    for k in range(1, count - 1):
        exact.append(
            steps * exact[k] - Fraction(k**2 * (count**2 - k**2), 16 * k**2 - 4) * exact[k - 1]
        )
    expected = [unit((row / max(row)).astype(float)) for row in exact]
    assert_allclose(orthonormal_polynomials(count), expected, atol=1e-12)


def test_products_follow_main_effects_with_the_first_factor_fastest():
    conditions = build_conditions({"a": "111222333", "b": "xyz" * 3}, {"a": "123", "b": "xyz"})
    assert conditions.contrasts[4:] == ("a.L:b.L", "a.Q:b.L", "a.L:b.Q", "a.Q:b.Q")
    assert conditions.labels[:2] == ("1:x", "1:y")
    assert_allclose(conditions.weights[5], unit(np.kron([1, -2, 1], [-1, 0, 1])))
    assert_allclose(conditions.weights @ conditions.weights.T, np.eye(8), atol=1e-14)


def test_an_empty_cell_is_named_when_interactions_need_it():
    with pytest.raises(AnalysisError, match=r"sex:stage = M:3.*--additive"):
        build_conditions({"sex": "FFFMM", "stage": "12312"}, ORDERS)


def test_additive_contrasts_stay_clear_of_each_other_despite_an_empty_cell():
    conditions = build_conditions({"sex": "FFFMM", "stage": "12312"}, ORDERS, additive=True)
    assert conditions.contrasts == ("sex.L", "stage.L", "stage.Q")
    assert_allclose(conditions.weights[0], unit([-1, -1, 0, 1, 1]))
    assert_allclose(conditions.weights[1:] @ [0, 0, 0, 1, 1], 0, atol=1e-14)


def test_confounded_factors_are_refused_even_when_additive():
    with pytest.raises(AnalysisError, match="F:3, M:1, M:2"):
        build_conditions({"sex": "FFM", "stage": "123"}, ORDERS, additive=True)


def test_user_weights_are_balanced_and_need_no_full_design():
    weights = {"late": {"F:3": 1, "F:1": -0.333, "F:2": -0.333, "M:1": -0.333}}
    conditions = build_conditions({"sex": "FFFMM", "stage": "12312"}, ORDERS, weights=weights)
    assert conditions.contrasts == ("late",)
    assert_allclose(conditions.weights, [unit([-1, -1, 3, -1, 0])])


@pytest.mark.parametrize(
    ("levels", "order", "weights", "message"),
    [
        ("aa", "a", None, "fewer than two levels of g"),
        ("abc", "ab", None, "leaves out c"),
        ("ab", "aba", None, "repeats a level"),
        ("ac", "abc", None, "No array has g = b"),
        ("ab", "ab", {"a": 1, "z": -1}, "weights z, which no array has"),
        ("ab", "ab", {"a": 1, "b": 1}, "sum to 2"),
        ("ab", "ab", {"a": 0}, "not all zero"),
        ("ab", "ab", {"a": math.nan}, "finite"),
    ],
)
def test_bad_designs_are_refused(levels, order, weights, message):
    with pytest.raises(AnalysisError, match=message):
        build_conditions({"g": levels}, {"g": order}, weights=weights and {"mine": weights})


def test_too_many_contrasts_are_refused_unless_the_user_chooses_some():
    arrays = {"array": [str(number) for number in range(5000)]}
    with pytest.raises(AnalysisError, match=f"4999 contrasts and the limit is {MAX_CONTRASTS}"):
        build_conditions(arrays, arrays)
    assert (
        build_conditions(arrays, arrays, weights={"one": {"0": -1, "9": 1}}).weights.shape[0] == 1
    )
