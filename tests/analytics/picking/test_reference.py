"""Agreement with results computed in R, within the tolerances that come with them."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from arrayhouse.analytics.picking.contrasts import build_conditions
from arrayhouse.analytics.picking.pick import PickOptions, pick_genes
from tests.analytics.picking.examples import pick
from tests.support import SHARED, needs_shared

pytestmark = needs_shared


@cache
def table(path):
    return pd.read_csv(SHARED / path, sep="\t", index_col=0, dtype={"sample": str})


def assert_agrees(result, probes, case):
    reference = table(f"reference/pickgene/{case}_scores.tsv.gz")
    parts = [reference]
    if "contrast" in reference:
        parts = [part for _, part in reference.groupby("contrast", sort=False)]
    for contrast, part in zip(result.contrasts, parts, strict=True):
        expected = part.loc[probes]
        np.testing.assert_allclose(result.average, expected.average, atol=1e-6)
        error = np.abs(contrast.score - expected.score) / np.maximum(1, np.abs(expected.score))
        assert error.max(skipna=False) <= 0.03
        both, either = contrast.picked & expected.picked, contrast.picked | expected.picked
        assert both.sum() >= 0.95 * either.sum() > 0


def test_simulated_arrays_with_negative_values():
    arrays = table("reference/pickgene/simulated_input.tsv.gz")
    assert_agrees(pick(arrays.to_numpy()), arrays.index, "simulated")


@pytest.mark.parametrize(
    ("case", "prepare", "options"),
    [
        ("two_arrays", np.asarray, {}),
        ("two_arrays_pooled_ranks", np.asarray, {"pooled_ranks": True}),
        ("two_arrays_log", np.exp2, {"transform": "log"}),
        ("two_arrays_log", lambda values: values * np.log(2), {"transform": "none"}),
    ],
)
def test_two_real_arrays(case, prepare, options):
    arrays = table("data/all/expression.tsv.gz")[["01005", "01010"]]
    assert_agrees(pick(prepare(arrays.to_numpy()), **options), arrays.index, case)


def test_two_factors_with_their_interactions():
    samples = ["04010", "16009", "12012", "04006", "01005", "08011"]
    arrays = table("data/all/expression.tsv.gz")[samples]
    stages = ["B1", "B2", "B3"]
    conditions = build_conditions({"sex": "FFFMMM", "BT": stages * 2}, {"sex": "FM", "BT": stages})
    result = pick_genes(arrays.to_numpy(), conditions, PickOptions())
    names = [contrast.name for contrast in result.contrasts]
    assert names == ["sex.L", "BT.L", "BT.Q", "sex.L:BT.L", "sex.L:BT.Q"]
    assert_agrees(result, arrays.index, "sex_by_stage")


def test_replicates_with_shrunken_variances():
    sheet = table("data/all/samples.tsv")
    order = ["NEG", "BCR/ABL"]
    groups = sheet["mol.biol"][sheet.BT.str.startswith("B") & sheet["mol.biol"].isin(order)]
    arrays = table("data/all/expression.tsv.gz")[groups.index]
    conditions = build_conditions({"mol.biol": list(groups)}, {"mol.biol": order})
    result = pick_genes(arrays.to_numpy(), conditions, PickOptions())
    assert_agrees(result, arrays.index, "replicates")
    expected_df = table("reference/pickgene/replicates_scores.tsv.gz").df
    np.testing.assert_allclose(result.contrasts[0].df, expected_df, atol=0.01)
