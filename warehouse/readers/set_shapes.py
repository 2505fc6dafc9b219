"""How the cells of a gene-set file lie when no header says so."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice, zip_longest

from arrayhouse.warehouse.errors import ArrayhouseError
from arrayhouse.warehouse.readers.probe_columns import NO_GENE
from arrayhouse.warehouse.readers.records import without_padding
from arrayhouse.warehouse.readers.validation import repeated

Row = list[str]

# A group for each way of naming genes; Enrichr adds a weight.
_STYLES = re.compile(
    r"(?:(\d+(?:\.0)?)|(\S+_at|ILMN_\d+|A_\d\d_P\d+)|([A-Z][A-Z\d.@-]*(?:orf\d+)?)"
    r"|([A-Z][a-z\d.-]+))(?:,-?\d+\.\d+)?"
)
_JUDGED_GENES = 2000


def is_description(cell: str) -> bool:
    """Whether `cell` is plainly a set's description, or stands in for one."""
    return cell.casefold() in ("", "na", "null", "none") or " " in cell or "://" in cell


def set_column(left: Row, right: Row) -> int | None:
    """Which of two columns names the set of each row; None if each column is a set."""
    if len(left) < 3 or _repeats(left):
        return 0
    if is_description(left[1]) and is_description(right[1]):
        return None
    if _repeats(right):
        return 1
    return 0 if any("," in cell or ";" in cell for cell in right) else None


def is_by_column(source: str, rows: list[Row]) -> bool:
    """Whether the sets are the columns (GMX) rather than the rows (GMT)."""
    width = len(rows[0])
    if len(rows) < 3 or max(map(len, rows)) > width:
        return False
    columns = list(zip_longest(*rows, fillvalue=""))
    # A column that has run out stays empty.
    fits = not any("" in without_padding(list(column[2:])) for column in columns)
    styles = _styles(cell for cells in rows[1:] for cell in cells[1:])
    genes_across, genes_down = _are_genes(rows[0][2:], styles), _are_genes(columns[0][2:], styles)
    in_row = _described_share([column[1] for column in columns[2:]])
    in_column = _described_share([cell for cell in columns[1][2:] if cell or not fits])
    if genes_across != genes_down and max(in_row, in_column) < 1:
        return genes_down and fits
    if in_row != in_column:
        return in_row > in_column
    if not fits or rows[0][0] == rows[0][1]:
        return False
    is_tall = len(rows) > 2 * width or "" in columns[0]
    if not is_tall and genes_across and genes_down and not in_row:
        raise ArrayhouseError(
            f"It is unclear whether the sets of {source} are its rows or its columns; "
            "put a description, or 'na', after each set's name."
        )
    return is_tall


def lacks_descriptions(sets: Sequence[Row]) -> bool:
    """Whether the cell after each set's name is already its first gene."""
    sets = [cells for cells in sets if len(cells) > 1 and cells[1]]
    seconds = [cells[1] for cells in sets]
    genes = [cell for cells in sets for cell in cells[2:]]
    if any(map(is_description, seconds)) or not _are_genes(seconds, _styles(genes)):
        return False
    # Some files put the name again there, the set's size, its source (KEGG) or its id (WP254).
    if all(cells[1] in (cells[0], str(len(without_padding(cells)) - 2)) for cells in sets):
        return False
    if len(sets) < 3:
        return True
    distinct, stems = set(seconds), set(map(_stem, seconds))
    if len(distinct) == 1 or (2 * len(distinct) <= len(sets) and distinct.isdisjoint(genes)):
        return False
    return len(stems) > 1 or not stems.isdisjoint(map(_stem, genes))


def _stem(cell: str) -> str:
    return cell.rstrip("0123456789.")


def _repeats(cells: Row) -> bool:
    """Whether `cells` repeat as the names of sets do, and not as the odd gene listed twice."""
    counts = Counter(cells)
    filled = [count for cell, count in counts.items() if cell not in NO_GENE]
    return 5 * len(filled) < 4 * sum(filled) or (bool(cells[0]) and counts[cells[0]] > 1)


def _style(cell: str) -> int | None:
    found = _STYLES.fullmatch(cell)
    return found.lastindex if found else None


def _styles(cells: Iterable[str]) -> set[int | None]:
    """The ways in which a fair share of `cells` name genes."""
    filled = (cell for cell in cells if cell not in NO_GENE)
    counts = Counter(map(_style, islice(filled, _JUDGED_GENES)))
    return {style for style, count in counts.items() if style and 5 * count >= counts.total()}


def _are_genes(cells: Sequence[str], styles: set[int | None]) -> bool:
    alike = [_style(cell) in styles for cell in cells if cell not in NO_GENE]
    return 5 * sum(alike) > 4 * len(alike)


def _described_share(cells: list[str]) -> float:
    """How many of `cells` read as descriptions, which unlike a set's genes may also repeat."""
    repeats = set(repeated(cells))
    return sum(cell in repeats or is_description(cell) for cell in cells) / max(len(cells), 1)
