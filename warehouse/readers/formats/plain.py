"""Text in no particular format: a table with a header, or one array's ids and values without."""

import re

from arrayhouse.warehouse.errors import ArrayhouseError
from arrayhouse.warehouse.readers.cells import Decimal
from arrayhouse.warehouse.readers.dialect import open_delimited
from arrayhouse.warehouse.readers.formats import cls
from arrayhouse.warehouse.readers.layouts import Layout, matrix_from_table
from arrayhouse.warehouse.readers.model import Matrix
from arrayhouse.warehouse.readers.text import Text

_ID_AND_VALUE = re.compile(r"[^\s,;#]*(\d|_at)[^\s,;]*[\t,; ]-?\d+(\.\d+)?([eE][-+]?\d+)?\s*")


def read(text: Text, decimal: Decimal | None, layout: Layout) -> Matrix:
    """The matrix in the file, lying as `layout` says."""
    lines = text.peek(1)
    if cls.recognises(lines):
        raise ArrayhouseError(f"{text.source} is a CLS file of labels; give it as --samples.")
    is_bare_array = layout == "wide" and bool(lines and _ID_AND_VALUE.fullmatch(lines[0]))
    table = open_delimited(text, decimal, has_header=not is_bare_array)
    if is_bare_array:
        table.header[:2] = ["probe", "value"]
    return matrix_from_table(table, layout)
