import pandas as pd
import pytest

from arrayhouse.warehouse.readers.samples import read_sample_sheet, sheet_from_frame
from tests.warehouse.readers.examples import refused, tabbed

CLEAN = "sample,group,dose\n01005,Tumor,0.5\nNA,Normal,\n1e5,Tumor,12\n"
SAME_SHEET = {
    "clean": CLEAN,
    "European": CLEAN.replace(",", ";").replace(".", ","),
    "spaces around cells": CLEAN.replace(",", " , "),
    "titles": "Samples, 2020\n\n" + CLEAN,
    "comments": "# sample: its id\n# group: a, b, or c\n" + CLEAN,
    "short header": CLEAN.removeprefix("sample,"),
    "ids second": "group,Sample ID,dose\nTumor,01005,0.5\nNormal,NA,n/a\nTumor,1e5,12\n",
    "empty columns and rows": CLEAN.replace("\n", ",,\n") + ",,,,\n",
    "total row": CLEAN + "Total,,12.5\n",
}

SDRF = tabbed("""
Source Name|Characteristics [age]|Unit[time]|Protocol REF|Label|Assay Name|Factor Value[drug]
s1|4|week|P-1|Cy3|h1|none
r|4|week|P-1|Cy5|h1|pool
s2|6|week|P-1|Cy5|h2|aspirin
r|6|week|P-1|Cy3|h2|pool
""")


@pytest.mark.parametrize("content", SAME_SHEET.values(), ids=SAME_SHEET)
def test_other_ways_of_saving_give_the_same_sheet(save, content):
    sheet = read_sample_sheet(save(content))
    assert sheet.ids == ["01005", "NA", "1e5"]
    assert sheet.variables == {"group": ["Tumor", "Normal", "Tumor"], "dose": ["0.5", None, "12"]}


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("none|None|N/A", ["none", "None", None]),
        ("-|+|NA", ["-", "+", None]),
        ("-|drug|drug", ["-", "drug", "drug"]),
        ("F|M|-", ["F", "M", None]),
        ("null|wild type|NULL", ["null", "wild type", None]),
        ("null|a|b", [None, "a", "b"]),
        ("ND|HFD|#N/A", ["ND", "HFD", None]),
        ("1|ND|-", ["1", None, None]),
        ("1,5|2.5|1.234,5", ["1.5", "2.5", "1234.5"]),
        ("1,5|1,250|007", ["1.5", "1.250", "007"]),
        ("1,5|a, b|c", ["1,5", "a, b", "c"]),
    ],
)
def test_missing_values_and_numbers_are_told_from_real_levels(save, cells, expected):
    rows = "".join(f"s{n}\t{cell}\n" for n, cell in enumerate(cells.split("|")))
    assert read_sample_sheet(save("id\tx\n" + rows)).variables["x"] == expected


def test_an_ambiguous_comma_needs_the_decimal_option(save):
    path = save("id\tweight\na\t1,250\nb\t2,500\n")
    with refused("column 'weight'.*--decimal"):
        read_sample_sheet(path)
    assert read_sample_sheet(path, decimal=".").variables["weight"] == ["1250", "2500"]


def test_variable_names_are_unique_and_repeated_ids_are_left(save):
    sheet = read_sample_sheet(save("sample_id,Sample,age,Age\na,x,1,2\na,x,3,4\n"))
    assert (sheet.id_name, sheet.ids) == ("sample_id", ["a", "a"])
    assert list(sheet.variables) == ["Sample_2", "age", "Age_2"]


def test_a_frame_may_have_its_ids_in_the_index_or_a_column():
    frame = pd.DataFrame({"sample": ["a", "b"], "age": [3, None], "ill": [True, False]})
    for each in (frame, frame.set_index("sample"), frame.set_index("sample").rename_axis(None)):
        sheet = sheet_from_frame(each)
        assert sheet.ids == ["a", "b"]
        assert sheet.variables == {"age": ["3", None], "ill": ["TRUE", "FALSE"]}


@pytest.mark.parametrize("labels", ["0 1 0", "ALL AML ALL", "1\t2\t1", "b t\nb"])
def test_cls_labels_become_class_names(save, labels):
    sheet = read_sample_sheet(save(f"3 2 1\n# ALL AML\n{labels}\n"))
    assert (sheet.ids, sheet.variables, sheet.notes) == (None, {"class": ["ALL", "AML", "ALL"]}, ())


def test_cls_numbers_that_programs_read_differently_get_a_note(save):
    sheet = read_sample_sheet(save("3 2 1\n#ALL AML\n1 0 0\n"))
    assert sheet.variables == {"class": ["AML", "ALL", "ALL"]}
    assert "0 is ALL, 1 is AML" in sheet.notes[0]


def test_a_continuous_cls_gives_a_variable_per_phenotype(save):
    sheet = read_sample_sheet(save("#numeric\n#age\n1 2.5\n#dose\n3 NA"))
    assert sheet.variables == {"age": ["1", "2.5"], "dose": ["3", None]}


def test_an_sdrf_has_a_row_per_assay_and_a_variable_per_dye_where_they_differ(save):
    sheet = read_sample_sheet(save(SDRF))
    assert sheet.ids == ["h1", "h2"]
    assert sheet.variables == {
        "drug_Cy3": ["none", "pool"],
        "drug_Cy5": ["pool", "aspirin"],
        "age": ["4", "6"],
        "age unit": ["week", "week"],
        "Source Name_Cy3": ["s1", "r"],
        "Source Name_Cy5": ["r", "s2"],
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("3 2 1\n# a b\n0 1\n", "2 labels but the file declares 3"),
        ("3 2 1\n# a b\n0 1 2\n", "declares 2 classes"),
        ("2 2 1\n# a b\na c\n", "labels c, which are not among its classes"),
        ("#numeric\n#a\n1 2\n#b\n1\n", "a has 2, b has 1"),
        (CLEAN.replace("Normal,", "Normal"), "line 3: the row has 2 fields"),
        (CLEAN.replace("NA,", ","), "sample 2 has no id"),
        ("sample,group\n", "no samples"),
    ],
)
def test_bad_sheets_are_refused_with_the_cause(save, content, message):
    with refused(message):
        read_sample_sheet(save(content))
