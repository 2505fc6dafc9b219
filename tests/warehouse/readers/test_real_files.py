"""Every real file in the shared manifest gives the shape, sum and spot values listed there."""

import csv
import re

import numpy as np
import pytest

from arrayhouse.warehouse.readers.gene_sets import read_gene_sets
from arrayhouse.warehouse.readers.genes import read_genes
from arrayhouse.warehouse.readers.matrices import read_matrices
from arrayhouse.warehouse.readers.probes import read_probe_map
from arrayhouse.warehouse.readers.samples import read_sample_sheet
from tests.support import SHARED, needs_shared
from tests.warehouse.readers.examples import refused

pytestmark = needs_shared
FILES = SHARED / "files"


def listed(formats):
    """Parametrizes a test with the manifest's entries whose format matches."""
    manifest = FILES / "manifest.tsv"
    lines = manifest.read_text(encoding="utf-8").splitlines() if manifest.exists() else []
    entries = csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
    chosen = [entry for entry in entries if re.search(formats, entry["format"])]
    return pytest.mark.parametrize("entry", chosen, ids=lambda entry: entry["path"])


def spots(entry):
    return [spot.split("|", 2) for spot in entry["spot_values"].split(" ; ")]


@listed("ExpressionSet|GCT|RES|one-array|matrix|Illumina|write.table|SOFT G")
def test_matrices(entry):
    if entry["rows"] == "0":
        with refused("GEO holds no values"):
            read_matrices([FILES / entry["path"]])
        assert len(read_sample_sheet(FILES / entry["path"]).ids) == int(entry["samples"])
        return
    matrices = read_matrices([FILES / entry["path"]])
    shapes = ",".join(f"{matrix.platform}:{len(matrix.probes)}" for matrix in matrices)
    assert entry["rows"] in (shapes, shapes.partition(":")[2])
    assert sum(len(matrix.samples) for matrix in matrices) == int(entry["samples"])
    values = np.concatenate([matrix.values.ravel() for matrix in matrices])
    assert np.isnan(values).sum() == int(entry["missing"])
    assert np.nansum(values) == pytest.approx(float(entry["value_sum"]), rel=1e-9)
    for probe, sample, value in spots(entry):
        (matrix,) = (matrix for matrix in matrices if sample in matrix.samples)
        found = matrix.values[matrix.probes.index(probe), matrix.samples.index(sample)]
        assert found == pytest.approx(float(value.replace("NA", "nan")), rel=1e-14, nan_ok=True)


@listed("SDRF|sample sheet")
def test_sample_sheets(entry):
    sheet = read_sample_sheet(FILES / entry["path"])
    assert len(sheet.ids) == int(entry["samples"])
    for sample, heading, value in spots(entry):
        variable = re.sub(r".*\[(.*)\].*", r"\1", heading)
        assert sheet.variables[variable][sheet.ids.index(sample)] == value


@listed("CLS")
def test_class_files(entry):
    (cells,) = read_sample_sheet(FILES / entry["path"]).variables.values()
    assert len(cells) == int(entry["samples"])
    for label, place, value in spots(entry):
        if place == "count":
            name = label.removeprefix("label ")
            assert cells.count({"0": "ALL", "1": "AML"}.get(name, name)) == int(value)
        else:
            assert cells[int(place.removeprefix("sample ")) - 1] == value


@listed("GPL|NetAffx|chip|probe-to-gene")
def test_probe_maps(entry):
    found = read_probe_map(FILES / entry["path"])
    distinct = re.search(r"(\d+) distinct", entry["quirks"])
    assert len(set(found.probes)) == int(distinct[1] if distinct else entry["rows"])
    rows = zip(found.gene_ids, found.symbols, strict=True)
    assert sum(names == (None, None) for names in rows) == int(entry["missing"])
    for probe, _, symbol in spots(entry):
        assert found.symbols[found.probes.index(probe)] == symbol


@listed("gene_info")
def test_gene_tables(entry):
    genes = read_genes(FILES / entry["path"])
    assert len(genes.gene_ids) == int(entry["rows"])
    assert genes.locations.count(None) == int(entry["missing"])
    assert genes.organism.replace(" ", "_") in entry["path"]
    for gene_id, _, location in spots(entry):
        assert genes.locations[genes.gene_ids.index(gene_id)] == location


@listed("cytoBand")
def test_bands(entry):
    bands = read_genes(FILES / entry["path"])
    assert (len(bands.names), bands.names.count(None)) == (
        int(entry["rows"]),
        int(entry["missing"]),
    )
    first = f"chr{bands.chromosomes[0]}:{bands.starts[0]}-{bands.ends[0]}"
    assert spots(entry) == [[first, "name", bands.names[0]]]


@listed("GM[TX]")
def test_gene_sets(entry):
    members = read_gene_sets(FILES / entry["path"]).members
    (name, _, size), (_, _, memberships) = spots(entry)
    assert (len(members), len(members[name])) == (int(entry["rows"]), int(size))
    assert sum(map(len, members.values())) == int(memberships)
