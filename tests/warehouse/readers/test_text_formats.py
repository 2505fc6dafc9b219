import pytest

from arrayhouse.warehouse.readers.matrices import read_matrices
from arrayhouse.warehouse.readers.samples import read_sample_sheet
from tests.warehouse.readers.examples import (
    BY_FORMAT,
    DATA_SET,
    FAMILY,
    GCT,
    GCT_WITH_METADATA,
    MAGE_TAB,
    PLATFORM,
    RES,
    SAMPLES,
    SERIES_MATRIX,
    assert_is_the_example,
    genes_of,
    read,
    refused,
)

TWO_PLATFORMS = "= GPL2".join(FAMILY.rsplit("= GPL1", 1))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("format", BY_FORMAT)
def test_each_format_is_recognised_by_content(save, format, line_end):
    matrix = read(save(BY_FORMAT[format].replace("\n", line_end)))
    assert_is_the_example(matrix)
    assert matrix.format == format


@pytest.mark.parametrize("format", BY_FORMAT)
def test_a_stray_word_is_refused_by_line_in_each_format(save, format):
    content = BY_FORMAT[format]
    line = content[: content.index("1300.5")].count("\n") + 1
    with refused(f"input, line {line}: 'oops'"):
        read(save(content.replace("1300.5", "oops")))


def test_ragged_characteristics_go_under_their_own_keys(save):
    matrix = read(save(SERIES_MATRIX))
    assert (matrix.platform, matrix.organism) == ("GPL1", "Mus musculus")
    assert matrix.sheet.variables == {
        "title": ["first", 'a "second" one'],
        "source_name": ["liver", "liver"],
        "sex": ["F", "M"],
        "drug": ["a", None],
        "drug_2": ["b", None],
        "cells": ["10,000", None],
        "time": [None, "10:30"],
        "characteristics": [None, "healthy"],
    }


@pytest.mark.parametrize("content", [SERIES_MATRIX, FAMILY])
def test_an_empty_geo_table_is_explained_and_still_serves_as_a_sheet(save, content):
    path = save("".join(line for line in content.splitlines(True) if "_at" not in line))
    with refused("GEO holds no values for .* --samples"):
        read(path)
    sheet = read_sample_sheet(path)
    assert (sheet.ids, sheet.variables["sex"]) == (SAMPLES, ["F", "M"])


def test_a_family_carries_its_platform_and_samples(save):
    matrix = read(save(FAMILY))
    assert (matrix.platform, matrix.organism) == ("GPL1", "Mus musculus")
    assert matrix.sheet.variables == {"title": ["first", "second"], "sex": ["F", "M"]}
    assert genes_of(matrix.probe_map) == [
        ("p1_at", "11", "Aa"),
        ("p1_at", "12", "Bb"),
        ("p2_at", "13", "Cc"),
        ("p3_at", None, None),
    ]


def test_a_family_gives_a_matrix_per_platform_unless_one_is_picked(save):
    path = save(TWO_PLATFORMS)
    found = [(matrix.platform, matrix.samples) for matrix in read_matrices([path])]
    assert found == [("GPL1", ["GSM1"]), ("GPL2", ["GSM2"])]
    assert read(path, platform="gpl2").sheet.ids == ["GSM2"]
    with refused("no arrays of platform GPL3 .* choose from GPL1, GPL2"):
        read(path, platform="GPL3")


def test_the_platform_option_labels_a_file_that_names_none(save):
    assert read(save(GCT), platform="GPL7").platform == "GPL7"


@pytest.mark.parametrize("has_markers", [True, False])
def test_a_data_set_has_its_subsets_as_variables(save, has_markers):
    lines = [line for line in DATA_SET.splitlines(True) if has_markers or "_table_" not in line]
    path = save("".join(lines))
    matrix = read(path)
    assert_is_the_example(matrix)
    assert matrix.sheet == read_sample_sheet(path)
    assert matrix.sheet.variables == {
        "title": ["first", "second"],
        "source_name": ["liver", "lung"],
        "disease state": ["well", "sick"],
    }
    assert genes_of(matrix.probe_map)[0] == ("p1_at", "11", "Aa")


def test_gct_metadata_becomes_the_sheet_and_the_probe_map(save):
    matrix = read(save(GCT_WITH_METADATA))
    assert matrix.sheet.variables == {"sex": ["F", "M"], "dose": ["0.5", None]}
    assert matrix.probe_map.gene_ids == ["11", "13", "14"]


def test_gct_descriptions_are_genes_only_if_they_look_like_symbols(save):
    assert read(save(GCT)).probe_map is None
    with_symbols = GCT.replace("the first", "TP53").replace("\t7\t", "\tMYC\t")
    assert read(save(with_symbols)).probe_map.symbols == ["TP53", "MYC", None]


def test_mage_tab_says_which_quantity_it_took(save):
    assert read(save(MAGE_TAB)).notes[0].endswith("the values are CHPSignal.")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SERIES_MATRIX.partition('"p3_at"')[0], "line 17: the file is cut off"),
        (SERIES_MATRIX.partition("!Sample_contact")[0], "cut off"),
        (SERIES_MATRIX.replace('"healthy"', '"a"\t"b"'), "line 11: the row has 3 cells for 2"),
        (FAMILY.removesuffix("!sample_table_end\n"), "cut off before the end marker"),
        (FAMILY.partition("^SAMPLE = GSM2")[0], "cut off before the samples GSM2"),
        (FAMILY.rpartition("!sample_table_begin")[0], "cut off before the table of GSM2"),
        (FAMILY.replace("RAW\tVALUE", "RAW\tCOUNT"), "GSM2 has no VALUE column"),
        (PLATFORM, "give it as --probes"),
        (GCT.partition("p3_at")[0], "line 5: the file ends after 2 probes but declares 3"),
        (GCT.replace("3\t2", "3\t4"), "line 3: the header names 2 arrays but the file declares 4"),
        (GCT.replace("3\t2\n", "\t\n"), "numbers of rows and columns"),
        (RES.partition("third")[0], "ends after 2 probes"),
        ("2 2 1\n# a b\n0 1\n", "CLS file of labels; give it as --samples"),
    ],
    ids=lambda value: value[:30],
)
def test_incomplete_files_are_refused(save, content, message):
    with refused(message):
        read(save(content))
