"""Times the file readers against GEOquery and pandas."""

import gzip
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from arrayhouse.warehouse.readers.matrices import read_matrices
from benchmarks.measuring import best_of
from benchmarks.peers import rscript

PROBES = 54_675
REPEATS = 2

# R times itself, so that starting it and loading the package are not held against it.
GEOQUERY = """
suppressMessages(library(GEOquery))
read <- function() suppressMessages(getGEO(filename = "%s", getGPL = FALSE))
cat(min(replicate(%d, system.time(read())[["elapsed"]])))
"""


def measure() -> list[tuple[str, str, float, float]]:
    """The work, the peer, our seconds and the peer's, each the best of a few runs."""
    results = []
    with TemporaryDirectory() as folder:
        for work, name, lines, arrays, peer, time_peer in (
            ("a TSV", "matrix.tsv", _table, 500, "pandas read_csv", _pandas),
            ("a series matrix", "GSE1_series_matrix.txt.gz", _series, 100, "GEOquery", _geoquery),
            ("a SOFT family", "GSE1_family.soft.gz", _family, 40, "GEOquery", _geoquery),
        ):
            path = Path(folder, name)
            _write(path, lines(arrays))
            label = f"Parse {work}, {PROBES:,} x {arrays}"
            results.append((label, peer, _ours(path), time_peer(path)))
    return results


def _ours(path: Path) -> float:
    return best_of(lambda: read_matrices([path]), REPEATS)


def _pandas(path: Path) -> float:
    import pandas as pd

    return best_of(lambda: pd.read_csv(path, sep="\t", index_col=0), REPEATS)


def _geoquery(path: Path) -> float:
    return rscript(GEOQUERY % (path.name, REPEATS), folder=path.parent)


def _write(path: Path, lines: Iterator[str]) -> None:
    with gzip.open(path, "wt", 4) if path.suffix == ".gz" else path.open("w") as file:
        file.writelines(f"{line}\n" for line in lines)


def _random_cells(rows: int, columns: int) -> Iterator[list[str]]:
    """Log intensities, drawn from a pool because formatting each would take longer than reading."""
    generator = np.random.default_rng(0)
    pool = np.array([f"{value:.4f}" for value in generator.normal(8, 2, 100_000)], object)
    for _ in range(rows):
        yield pool[generator.integers(len(pool), size=columns)].tolist()


def _table(arrays: int, quote: str = "") -> Iterator[str]:
    header = ["ID_REF", *(f"GSM{array}" for array in range(arrays))]
    yield "\t".join(f"{quote}{name}{quote}" for name in header)
    for probe, cells in enumerate(_random_cells(PROBES, arrays)):
        yield "\t".join([f"{quote}{probe}_at{quote}", *cells])


def _attributes(array: int) -> dict[str, str]:
    return {
        "title": f"Patient {array}",
        "geo_accession": f"GSM{array}",
        "source_name_ch1": "kidney",
        "organism_ch1": "Homo sapiens",
        "characteristics_ch1": f"group: {array % 2}",
        "platform_id": "GPL1",
        "data_row_count": str(PROBES),
    }


def _series(arrays: int) -> Iterator[str]:
    yield from ('!Series_title\t"Simulated"', '!Series_geo_accession\t"GSE1"', "")
    for label in _attributes(0):
        cells = (f'"{_attributes(array)[label]}"' for array in range(arrays))
        yield "\t".join([f"!Sample_{label}", *cells])
    yield "!series_matrix_table_begin"
    yield from _table(arrays, quote='"')
    yield "!series_matrix_table_end"


def _family(arrays: int) -> Iterator[str]:
    yield from ("^SERIES = GSE1", "!Series_title = Simulated", "!Series_geo_accession = GSE1")
    yield from ("^PLATFORM = GPL1", "!Platform_title = Simulated", "!Platform_geo_accession = GPL1")
    yield from ("#ID = probe", "#Gene Symbol = symbol", "#ENTREZ_GENE_ID = gene")
    yield from ("!platform_table_begin", "ID\tGene Symbol\tENTREZ_GENE_ID")
    yield from (f"{probe}_at\tG{probe // 2}\t{probe // 2}" for probe in range(PROBES))
    yield "!platform_table_end"
    for array, cells in enumerate(_random_cells(arrays, PROBES)):
        yield f"^SAMPLE = GSM{array}"
        yield from (f"!Sample_{label} = {value}" for label, value in _attributes(array).items())
        yield from ("#ID_REF = probe", "#VALUE = signal", "#ABS_CALL = call")
        yield from ("!sample_table_begin", "ID_REF\tVALUE\tABS_CALL")
        yield from (f"{probe}_at\t{cell}\tP" for probe, cell in enumerate(cells))
        yield "!sample_table_end"
