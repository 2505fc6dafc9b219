"""The whole product against the results of GSEAlm, limma, pickgene and metafor."""

import shutil

import numpy as np
import pandas as pd
import pytest

from arrayhouse.warehouse import Warehouse
from arrayhouse.warehouse.bundled import HUMAN_GENES, all_study
from tests.support import SHARED, needs_shared

pytestmark = needs_shared

VIGNETTE = "BT LIKE 'B%' AND \"mol.biol\" IN ('NEG', 'BCR/ABL')"
MODELS = {"one_factor": "~ mol.biol", "three_factor": "~ mol.biol + sex + kinet"}
R_TERM = "CASE WHEN term = 'Intercept' THEN '(Intercept)' ELSE term || level END"


def reference(name):
    ids = dict.fromkeys(["sample", "band", "parent", "probe", "entrez_id", "gene_id"], str)
    return pd.read_csv(SHARED / "reference" / name, sep="\t", dtype=ids)


def agree(expected, found, keys, columns, tolerance):
    both = expected.merge(found, on=keys, suffixes=("_r", ""), validate="1:1")
    assert len(both) == len(expected)
    for name in columns:
        np.testing.assert_allclose(
            both[name], both[f"{name}_r"], tolerance, tolerance, err_msg=name
        )


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    warehouse = Warehouse(tmp_path_factory.mktemp("reference") / "all.duckdb")
    files = SHARED / "data" / "all"
    warehouse.ingest(
        files / "expression.tsv.gz",
        "all",
        samples=files / "samples.tsv",
        probes=files / "probes.tsv",
    )
    for name, formula in MODELS.items():
        warehouse.fit("all", formula, name, where=VIGNETTE, ref=["mol.biol=NEG"], filter=0.6)
    return warehouse.path


@pytest.fixture
def study(fitted, warehouse):
    shutil.copy(fitted, warehouse.path)
    return warehouse


def test_the_bundled_data_are_the_published_data(study):
    bundled = all_study()
    stored = study.values("all")
    assert (bundled.probes, bundled.samples) == (list(stored.index), list(stored.columns))
    np.testing.assert_array_equal(bundled.values, stored)
    genes = pd.read_csv(SHARED / "data/human_genes.tsv.gz", sep="\t", dtype=str)
    packed = pd.read_parquet(HUMAN_GENES)
    assert list(packed["gene_id"]) == list(genes["entrez_id"])
    assert list(packed["location"].fillna("")) == list(genes["map_location"].fillna(""))


def test_genes_and_bands(study):
    genes = study.sql("SELECT DISTINCT probe, gene_id FROM gene_stats WHERE run = 'three_factor'")
    assert sorted(genes.values.tolist()) == sorted(reference("gsealm/genes.tsv").values.tolist())
    study.test("one_factor", "bands", permutations=0)
    bands = study.sql(
        "SELECT band, parent, size, is_leaf FROM set_stats JOIN bands ON band = set_name"
    )
    assert sorted(bands.fillna("").values.tolist()) == sorted(
        reference("gsealm/bands.tsv").fillna("").values.tolist()
    )


@pytest.mark.parametrize("model", MODELS)
def test_gene_statistics(study, model):
    expected = reference(f"gsealm/{model}/gene_stats.tsv.gz")
    query = (
        f"SELECT * REPLACE ({R_TERM} AS term), moderated_t AS trend_t FROM gene_stats WHERE run = ?"
    )
    found, keys = study.sql(query, [model]), ["probe", "term"]
    agree(expected, found, keys, ["estimate", "se", "t"], 1e-8)
    agree(expected, found, keys, ["moderated_t", "moderated_p"], 1e-6)
    study.fit(
        "all",
        MODELS[model],
        "trend",
        where=VIGNETTE,
        ref={"mol.biol": "NEG"},
        filter=0.6,
        trend=True,
    )
    agree(expected, study.sql(query, ["trend"]), keys, ["trend_t"], 1e-6)
    prior = study.sql(
        "SELECT details.df::INTEGER, details.prior_df::DOUBLE, details.prior_variance::DOUBLE "
        "FROM runs WHERE run = ?",
        [model],
    )
    np.testing.assert_allclose(prior.astype(float), reference(f"gsealm/{model}/prior.tsv"), 1e-6)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("shift", ["none", "mean", "median"])
def test_tau(study, model, shift):
    expected = reference(f"gsealm/{model}/band_stats.tsv.gz")
    for term in MODELS[model][2:].split(" + "):
        study.test(model, term, term=term, shift=shift, permutations=0)
    name = f"tau_{shift.replace('none', 'no')}_shift"
    found = study.sql(f"SELECT set_name AS band, {R_TERM} AS term, tau AS {name} FROM set_stats")
    agree(expected, found, ["band", "term"], [name], 1e-8)


@pytest.mark.parametrize("model", MODELS)
def test_diagnostics(study, model):
    samples = study.diagnose(model, genes=True)
    agree(reference(f"gsealm/{model}/leverage.tsv"), samples, ["sample"], ["leverage"], 1e-8)
    agree(
        reference(f"gsealm/{model}/band_diagnostics.tsv.gz"),
        study.sql("SELECT *, set_name AS band FROM set_diagnostics"),
        ["band", "sample"],
        ["residual", "cooks_d"],
        1e-8,
    )
    expected = reference(f"gsealm/{model}/gene_diagnostics.tsv.gz")
    found = study.sql(
        f"""SELECT *, residual AS response, int_student AS intStudent, ext_student AS extStudent
        FROM gene_diagnostics JOIN (
            PIVOT (SELECT probe, sample, 'dfbetas:' || {R_TERM} AS term, dfbetas FROM gene_dfbetas)
            ON term USING first(dfbetas)) USING (probe, sample)"""
    )
    agree(expected, found, ["probe", "sample"], expected.columns[2:], 1e-8)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("perm_phenotype_leaves", {"sets": "bands:leaves"}),
        (
            "perm_hyperdiploidy_chromosomes",
            {"sets": "bands:chromosomes", "term": "kinet", "shift": "none"},
        ),
    ],
)
def test_permutation_p_values(study, name, options):
    found = study.test("three_factor", name, permutations=50_000, **options)
    expected = reference(f"gsealm/{name}.tsv")
    agree(expected, found.assign(band=found["set_name"]), ["band"], ["tau"], 1e-8)
    found = found.set_index("set_name").loc[expected["band"]]
    for side in ("p_lower", "p_upper"):
        p = (found[side].to_numpy() + expected[side].to_numpy()) / 2
        error = np.sqrt(p * (1 - p) * (1 / 20_000 + 1 / 50_000))
        assert (abs(found[side].to_numpy() - expected[side].to_numpy()) < 4.5 * error + 1e-4).all()
    np.testing.assert_allclose(found["p_family"], expected["p_family"], rtol=0, atol=0.1)


TWO_ARRAYS = {"where": "sample IN ('01005', '01010')"}
SIX_ARRAYS = "sample IN ('04010', '16009', '12012', '04006', '01005', '08011')"


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("simulated", {}),
        ("two_arrays", TWO_ARRAYS),
        ("two_arrays_pooled_ranks", TWO_ARRAYS | {"pooled_ranks": True}),
        ("two_arrays_log", TWO_ARRAYS | {"transform": "log"}),
        ("sex_by_stage", {"where": SIX_ARRAYS, "by": ["sex", "BT"]}),
        ("replicates", {"where": VIGNETTE, "by": "mol.biol", "ref": {"mol.biol": "NEG"}}),
    ],
)
def test_picks(study, name, options):
    if name == "simulated":
        study.ingest(SHARED / "reference/pickgene/simulated_input.tsv.gz", "simulated")
    found = study.pick("simulated" if name == "simulated" else "all", "pick", **options)
    expected = reference(f"pickgene/{name}_scores.tsv.gz")
    keys = ["probe", "contrast"] if name == "sex_by_stage" else ["probe"]
    both = expected.merge(found, on=keys, suffixes=("_r", ""), validate="1:1")
    assert len(both) == len(expected)
    assert (
        abs(both["score"] - both["score_r"]) <= 0.03 * np.maximum(1, abs(both["score_r"]))
    ).all()
    assert (both["picked"] & both["picked_r"]).sum() >= 0.95 * (
        both["picked"] | both["picked_r"]
    ).sum()


def test_pooling(study):
    cohorts = {
        "b_neg": "BT LIKE 'B%' AND \"mol.biol\" = 'NEG'",
        "b_bcr": "BT LIKE 'B%' AND \"mol.biol\" = 'BCR/ABL'",
        "t": "BT LIKE 'T%'",
    }
    effects, pooled = reference("meta/effects.tsv"), reference("meta/pooled.tsv")
    names = list(effects["cohort"].unique())
    for name, where in zip(names, cohorts.values(), strict=True):
        study.fit("all", "~ sex", name, where=f"{where} AND sex IS NOT NULL")
    for method, expected in pooled.groupby("method"):
        found = study.compare(names, method, method=method)
        agree(expected, found, ["gene_id"], expected.columns[2:], 1e-4)
    found = study.sql("SELECT *, study AS cohort FROM meta_gene_effects WHERE run = 'dl'")
    agree(effects, found, ["cohort", "gene_id"], ["g", "variance"], 1e-8)
