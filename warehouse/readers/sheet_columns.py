"""Builds a sample sheet from columns of text, whichever format they came from."""

import re
from collections.abc import Iterable, Sequence

from arrayhouse.warehouse.errors import ArrayhouseError
from arrayhouse.warehouse.readers import names
from arrayhouse.warehouse.readers.cells import (
    MISSING,
    MISSING_NUMBER,
    Decimal,
    find_decimal,
    plain_number,
)
from arrayhouse.warehouse.readers.model import Column, SampleSheet
from arrayhouse.warehouse.readers.table import Table

NamedCells = tuple[str, Sequence[str]]

# A column with a level that matches shows that the key is a level too, not a missing value.
_OPPOSITES = {
    "-": re.compile(r"\+|^pos", re.IGNORECASE),
    "null": re.compile(r"\bwt\b|wild|\bhet|mutant|flox|\+", re.IGNORECASE),
}


def make_sheet(
    source: str,
    ids: list[str] | None,
    columns: Iterable[NamedCells],
    *,
    id_name: str = "sample",
    decimal: Decimal | None = None,
    favour_comma: bool = True,
) -> SampleSheet:
    """A sheet whose variables have unique names, None where missing, and decimal points."""
    kept = [(" ".join(name.split()), cells) for name, cells in columns if name or any(cells)]
    labels = names.made_unique([name or "unnamed" for name, _ in kept], reserved=["sample"])
    variables = {}
    for label, (_, cells) in zip(labels, kept, strict=True):
        trimmed = [cell.strip() for cell in cells]
        where = f"{source}, column '{label}'"
        variables[label] = _numbers(trimmed, where, decimal, favour_comma) or _levels(trimmed)
    return SampleSheet(source, ids, variables, id_name or "sample")


def sheet_from_table(table: Table) -> SampleSheet:
    """The sheet in a table with a row per sample."""
    columns = table.read(range(len(table.header))).texts
    if not columns or not columns[0]:
        raise ArrayhouseError(f"{table.source} has a header but no samples.")
    key = _id_position(table.header, columns)
    if "" in columns[key]:
        raise ArrayhouseError(
            f"{table.source}: sample {columns[key].index('') + 1} has no id "
            f"in column '{table.header[key]}'."
        )
    return make_sheet(
        table.source,
        columns[key],
        [(table.header[at], cells) for at, cells in columns.items() if at != key],
        id_name=table.header[key],
        decimal=table.decimal,
        favour_comma=table.favours_comma,
    )


def counts_rows(cells: Sequence[str]) -> bool:
    """Whether `cells` are the row numbers that R or pandas write unasked."""
    return any(all(cell == str(n) for n, cell in enumerate(cells, first)) for first in (0, 1))


def _id_position(header: list[str], columns: dict[int, list[str]]) -> int:
    filled = [at for at, cells in columns.items() if any(cells)] or [0]
    named = [at for at in names.positions(header, names.SAMPLE) if at in filled]
    first = filled[0]
    if not header[first] and not counts_rows(columns[first]):
        return first
    candidates = [*named, first]
    return next(
        (at for at in candidates if len(set(columns[at]) - {""}) == len(columns[at])), candidates[0]
    )


def _numbers(
    cells: list[str], where: str, decimal: Decimal | None, favour_comma: bool
) -> Column | None:
    """The column with its numbers respelled, or None if it holds anything else."""
    present = [cell for cell in dict.fromkeys(cells) if cell not in MISSING_NUMBER]
    if not present or not all(plain_number(c, ".") or plain_number(c, ",") for c in present):
        return None
    found = decimal or find_decimal(present, where, favour_comma=favour_comma)
    spelled = {
        # People type both marks into one column, and `1,5` can only mean one thing.
        cell: plain_number(cell, found, is_stated=decimal is not None) or _unambiguous(cell)
        for cell in present
    }
    return [spelled.get(cell) for cell in cells] if all(spelled.values()) else None


def _unambiguous(cell: str) -> str | None:
    is_ambiguous = re.search(r",\d{3}$", cell)
    return plain_number(cell, ".") or (None if is_ambiguous else plain_number(cell, ","))


def _levels(cells: list[str]) -> Column:
    levels = set(cells) - MISSING
    for doubtful, opposite in _OPPOSITES.items():
        others = levels - {doubtful}
        is_one_of_two = doubtful == "-" and len(others) < 2
        if not is_one_of_two and not any(map(opposite.search, others)):
            levels = others
    return [cell if cell in levels else None for cell in cells]
