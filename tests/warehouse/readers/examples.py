"""One small made-up matrix in each text format, and ways to read and compare it."""

import io

import numpy as np
import openpyxl
import pytest

from arrayhouse.warehouse.errors import ArrayhouseError
from arrayhouse.warehouse.readers.matrices import read_matrices

PROBES = ["p1_at", "p2_at", "p3_at"]
SAMPLES = ["GSM1", "GSM2"]
VALUES = [[1.5, -2.25], [1300.5, np.nan], [0.125, 6.0]]


def tabbed(text):
    """Text with `|` standing for a tab, which is easier to read and to count."""
    return text.lstrip("\n").replace("|", "\t")


PLAIN = tabbed("""
probe|GSM1|GSM2
p1_at|1.5|-2.25
p2_at|1300.5|NA
p3_at|0.125|6
""")

SERIES_MATRIX = tabbed("""
!Series_title|"Made up"
!Series_platform_id|"GPL9"

!Sample_title|"first"|"a "second" one"
!Sample_geo_accession|"GSM1"|"GSM2"
!Sample_source_name_ch1|"liver"|"liver"
!Sample_organism_ch1|"Mus musculus"|"Mus musculus"
!Sample_characteristics_ch1|"sex: F"|"time: 10:30"
!Sample_characteristics_ch1|"drug: a"|"Sex: M"
!Sample_characteristics_ch1|"drug: b"|""
!Sample_characteristics_ch1|"cells: 10,000"|"healthy"
!Sample_contact_name|"A,,B"|"A,,B"
!Sample_platform_id|"GPL1"|"GPL1"
!series_matrix_table_begin
"ID_REF"|"GSM1"|"GSM2"
"p1_at"|1.5|-2.25
"p2_at"|1300.5|
"p3_at"|0.125|6
!series_matrix_table_end
""")

PLATFORM = tabbed("""
^PLATFORM = GPL1
!Platform_organism = Mus musculus
#ID = probe
!platform_table_begin
ID|Title|Gene Symbol|ENTREZ_GENE_ID
p1_at|"5' end|Aa /// Bb|11 /// 12
p2_at|3" end"|Cc|13
p3_at
!platform_table_end
""")

FAMILY = (
    "^SERIES = GSE1\n!Series_sample_id = GSM1\n!Series_sample_id = GSM2\n"
    + PLATFORM
    + tabbed("""
^SAMPLE = GSM1
!Sample_title = first
!Sample_characteristics_ch1 = sex: F
!Sample_platform_id = GPL1
!Sample_data_row_count = 3
!sample_table_begin
ID_REF|VALUE|ABS_CALL
p1_at|1.5|P
p2_at|1300.5|P
p3_at|0.125|A
!sample_table_end
^SAMPLE = GSM2
!Sample_title = second
!Sample_characteristics_ch1 = sex: M
!Sample_platform_id = GPL1
!Sample_data_row_count = 3
!sample_table_begin
ID_REF|RAW|VALUE
p3_at|99|6
p2_at|99|null
p1_at|99|-2.25
!sample_table_end
""")
)

DATA_SET = tabbed("""
^DATASET = GDS1
!dataset_platform = GPL1
!dataset_platform_organism = Mus musculus
^SUBSET = GDS1_1
!subset_description = sick
!subset_sample_id = GSM2
!subset_type = disease state
^SUBSET = GDS1_2
!subset_description = well
!subset_sample_id = GSM1
!subset_type = disease state
^DATASET = GDS1
#GSM1 = Value for GSM1: first; src: liver
#GSM2 = Value for GSM2: second; src: lung
!dataset_table_begin
ID_REF|IDENTIFIER|GSM1|GSM2|Gene ID|GI
p1_at|Aa|1.5|-2.25|11|5551
p2_at|Cc|1300.5|null|13|5552
p3_at|Dd|0.125|6|14|5553
!dataset_table_end
""")

GCT = tabbed("""
#1.2
3|2
Name|Description|GSM1|GSM2
p1_at|the first|1.5|-2.25
p2_at|7|1300.5|
p3_at|na|0.125|6
""")

GCT_WITH_METADATA = tabbed("""
#1.3
3|2|2|2
id|pr_gene_id|score|GSM1|GSM2
sex|na|na|F|M
dose|na|na|0.5|-666
p1_at|11|0.1|1.5|-2.25
p2_at|13|0.2|1300.5|NaN
p3_at|14|0.3|0.125|6
""")

RES = tabbed("""
Description|Accession|GSM1||GSM2
|scan one||scan two
3
first|p1_at|1.5|P|-2.25|A
second|p2_at|1300.5|P||A
third|p3_at|0.125|M|6|P
""")

MAGE_TAB = tabbed("""
Hybridization REF|GSM1|GSM1|GSM1|GSM2|GSM2|GSM2
Reporter REF|CHPPairs|CHPSignal|CHPDetectionPvalue|CHPPairs|CHPSignal|CHPDetectionPvalue
p1_at|16|1.5|0.1|16|-2.25|0.1
p2_at|16|1300.5|0.1|16|null|0.1
p3_at|16|0.125|0.1|16|6|0.1
""")

ILLUMINA = tabbed("""
[Header]
GSGX Version|1.9.0
[Sample Probe Profile]
TargetID|ProbeID|GSM1.AVG_Signal|GSM1.Detection Pval|GSM2.AVG_Signal|GSM2.Avg_NBEADS|PROBE_ID
AA|501|1.5|0.1|-2.25|30|p1_at
CC|502|1300.5|0.1|NaN|30|p2_at
DD|503|0.125|0.1|6|30|p3_at
[Control Probe Profile]
TargetID|ProbeID
""")

BY_FORMAT = {
    "text": PLAIN,
    "GEO series matrix": SERIES_MATRIX,
    "GEO SOFT": FAMILY,
    "GCT 1.2": GCT,
    "GCT 1.3": GCT_WITH_METADATA,
    "RES": RES,
    "MAGE-TAB matrix": MAGE_TAB,
    "Illumina probe profile": ILLUMINA,
}


def read(*paths, **options):
    (matrix,) = read_matrices(paths, **options)
    return matrix


def assert_is_the_example(matrix):
    assert (matrix.probes, matrix.samples) == (PROBES, SAMPLES)
    np.testing.assert_array_equal(matrix.values, VALUES)
    assert matrix.values.dtype == np.float64
    assert matrix.values.flags.c_contiguous


def refused(pattern):
    return pytest.raises(ArrayhouseError, match=pattern)


def genes_of(probe_map):
    return list(zip(probe_map.probes, probe_map.gene_ids, probe_map.symbols, strict=True))


def workbook(**sheets):
    """The bytes of an .xlsx file with these rows under each sheet name."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()
