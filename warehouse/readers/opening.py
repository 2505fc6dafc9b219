"""Leads from a source to its text or its table."""

from arrayhouse.warehouse.errors import ArrayhouseError
from arrayhouse.warehouse.readers import limits
from arrayhouse.warehouse.readers.formats.workbook import sheet_text
from arrayhouse.warehouse.readers.sources import Source
from arrayhouse.warehouse.readers.text import Text


def open_text(source: Source, likely_sheet: str, sheet: str | None = None) -> Text:
    """The text of a text file, or of a workbook's `sheet` or the one matching `likely_sheet`."""
    if source.kind == "workbook":
        return sheet_text(source, sheet, likely_sheet)
    if source.kind != "text":
        raise ArrayhouseError(
            f"{source.name} is in {source.kind} format, but text or a workbook is needed here."
        )
    size = None if source.depth else source.packed_size
    return Text(source.name, source.chunks(limits.STREAMED_BYTES), size=size)
