"""Small made-up studies on real human genes."""

from dataclasses import dataclass
from functools import cache

import duckdb
import numpy as np
import pandas as pd

from arrayhouse.warehouse.bundled import HUMAN_GENES


@dataclass
class Study:
    values: pd.DataFrame
    samples: pd.DataFrame
    probes: pd.DataFrame

    def ingest(self, warehouse, name, **options):
        given = {"samples": self.samples, "probes": self.probes} | options
        return warehouse.ingest(self.values, name, **given)

    def write(self, folder):
        """The study as matrix.tsv, samples.csv and probes.tsv."""
        self.values.to_csv(folder / "matrix.tsv", sep="\t")
        self.samples.to_csv(folder / "samples.csv")
        self.probes.to_csv(folder / "probes.tsv", sep="\t", index=False)


@cache
def human_genes():
    """50 genes on each of six bands; those of 21q22.3 come first."""
    return duckdb.execute(
        """SELECT gene_id, symbol, ensembl_ids[1] AS ensembl, location FROM read_parquet(?)
        WHERE location IN ('21q22.3', '1p36.33', '1q21.3', '9q34.3', '19p13.3', 'Xq28')
            AND len(ensembl_ids) = 1
        QUALIFY row_number() OVER (PARTITION BY location ORDER BY gene_id::INTEGER) <= 50
        ORDER BY location <> '21q22.3', gene_id::INTEGER""",
        [str(HUMAN_GENES)],
    ).df()


def make_study(seed=0, samples=24, prefix="s", effect=1.0):
    """320 probes for 300 genes. The first 50, on 21q22.3, are higher in the group `tumour`."""
    rng = np.random.default_rng(seed)
    genes = human_genes()["gene_id"].tolist()
    genes += genes[100:120]
    probes = [f"p{index:03}_at" for index in range(len(genes))]
    position = np.arange(samples)
    sheet = pd.DataFrame(
        {
            "group": np.where(position % 2, "tumour", "normal"),
            "sex": np.where(position // 2 % 2, "M", "F"),
            "stage": np.array(["I", "II", "III"])[position // 4 % 3],
            "age": rng.integers(20, 80, samples),
            "batch": 1 + position * 3 // samples,
            "patient": [f"P{index // 2:02}" for index in position],
        },
        index=pd.Index([f"{prefix}{index:02}" for index in position], name="sample"),
    )
    values = rng.normal(8, 1.5, (len(probes), 1)) + rng.normal(0, 0.5, (len(probes), samples))
    values[:50] += effect * (position % 2)
    return Study(
        pd.DataFrame(
            values.round(4), index=pd.Index(probes, name="probe"), columns=list(sheet.index)
        ),
        sheet,
        pd.DataFrame({"probe": probes, "entrez_id": genes}),
    )
