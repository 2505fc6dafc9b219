"""Simulated studies of any size on real human genes, as frames and as the files users bring."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from arrayhouse.warehouse.bundled import HUMAN_GENES, all_study

GENES = 20_000
SETS = 5_000


@dataclass
class Study:
    values: pd.DataFrame
    samples: pd.DataFrame
    probes: pd.DataFrame

    def write(self, folder: Path) -> None:
        """Write matrix.tsv, samples.csv and probes.tsv."""
        options = csv.WriteOptions(delimiter="\t", quoting_style="none", quoting_header="none")
        table = pa.Table.from_pandas(self.values.reset_index(), preserve_index=False)
        csv.write_csv(table, folder / "matrix.tsv", options)
        self.samples.to_csv(folder / "samples.csv")
        self.probes.to_csv(folder / "probes.tsv", sep="\t", index=False)


def located_genes() -> pd.DataFrame:
    return pd.read_parquet(HUMAN_GENES, columns=["gene_id", "symbol", "location"]).dropna()[:GENES]


def simulate(probes: int, samples: int, seed: int = 0, missing: float = 0.0) -> Study:
    """Log intensities to four decimals, with a group effect in 5% of the probes."""
    rng = np.random.default_rng(seed)
    sheet = pd.DataFrame(
        {
            "status": np.where(np.arange(samples) % 2, "tumour", "normal"),
            "sex": np.where(np.arange(samples) // 2 % 2, "M", "F"),
            "age": rng.integers(20, 80, samples),
        },
        index=pd.Index([f"A{seed}_{index}" for index in range(samples)], name="sample"),
    )
    values = rng.standard_normal((probes, samples))
    values *= rng.gamma(6, 0.07, (probes, 1))
    values += np.random.default_rng(0).normal(7.5, 1.8, (probes, 1))
    values[: probes // 20, 1::2] += 0.3
    if missing:
        values[rng.random(values.shape) < missing] = np.nan
    ids = pd.Index([f"{200_000 + index}_at" for index in range(probes)], name="probe")
    genes = np.resize(located_genes()["gene_id"].to_numpy(), probes)
    return Study(
        pd.DataFrame(values.round(4, out=values), ids, list(sheet.index), copy=False),
        sheet,
        pd.DataFrame({"probe": ids, "entrez_id": genes}),
    )


def overlapping_sets(genes: list[str]) -> pd.DataFrame:
    """5,000 sets of 15 to 500 of the genes, about 140 on average."""
    rng = np.random.default_rng(0)
    sizes = np.exp(rng.uniform(np.log(15), np.log(500), SETS)).astype(int)
    members = [rng.choice(len(genes), size, replace=False) for size in sizes]
    names = np.repeat([f"set{index}" for index in range(SETS)], sizes)
    return pd.DataFrame({"set": names, "gene": np.array(genes)[np.concatenate(members)]})


def all_leukaemia() -> Study:
    """The bundled study, with its variables under the names of the simulated ones."""
    matrix = all_study()
    sheet = pd.DataFrame(matrix.sheet.variables, index=pd.Index(matrix.samples, name="sample"))
    sheet["status"] = np.where(sheet["mol.biol"] == "NEG", "normal", "tumour")
    sheet["sex"] = sheet["sex"].fillna("M")
    return Study(
        pd.DataFrame(matrix.values, pd.Index(matrix.probes, name="probe"), matrix.samples),
        sheet,
        pd.DataFrame({"probe": matrix.probes, "entrez_id": matrix.probe_map.gene_ids}),
    )
