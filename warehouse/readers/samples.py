"""Reads sample sheets, recognising each file's format by its content."""

from pathlib import Path
from typing import Any

from arrayhouse.warehouse.readers.cells import Decimal
from arrayhouse.warehouse.readers.dialect import open_delimited
from arrayhouse.warehouse.readers.frames import frame_table
from arrayhouse.warehouse.readers.model import SampleSheet
from arrayhouse.warehouse.readers.opening import open_text
from arrayhouse.warehouse.readers.sheet_columns import sheet_from_table
from arrayhouse.warehouse.readers.sources import open_source

_LIKELY_SHEET = "sample|pheno|clinical|meta|design|target|patient"


def read_sample_sheet(
    path: Path, *, sheet: str | None = None, decimal: Decimal | None = None
) -> SampleSheet:
    """The samples and their variables; `sheet` names a workbook's sheet."""
    with open_source(path) as source:
        return sheet_from_table(open_delimited(open_text(source, _LIKELY_SHEET, sheet), decimal))


def sheet_from_frame(frame: Any) -> SampleSheet:
    """The sheet in a pandas frame, whose ids are in its index or in a column."""
    return sheet_from_table(frame_table(frame))
