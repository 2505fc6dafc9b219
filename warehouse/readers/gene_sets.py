"""Reads gene sets: a row per set (GMT), a column per set (GMX), or a row per membership."""

import re
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

from arrayhouse.warehouse.errors import ArrayhouseError, listing
from arrayhouse.warehouse.readers import names
from arrayhouse.warehouse.readers.dialect import find_separator
from arrayhouse.warehouse.readers.frames import frame_table
from arrayhouse.warehouse.readers.model import GeneSets
from arrayhouse.warehouse.readers.opening import open_text
from arrayhouse.warehouse.readers.probe_columns import NO_GENE
from arrayhouse.warehouse.readers.records import records, without_padding
from arrayhouse.warehouse.readers.sources import open_source
from arrayhouse.warehouse.readers.validation import repeated

Row = list[str]

_SET_HEADERS = (
    *("setname", "set", "geneset", "genesetname", "gsname", "term", "pathway", "pathwayname"),
    *("signature", "module", "category", "setid", "termid", "pathwayid", "goid", "ont", "source"),
    *("group", "name"),
)
_MEMBER_HEADERS = (
    *names.GENE_ID,
    *names.SYMBOL,
    *names.ENSEMBL,
    *("gene", "genes", "genename", "member", "members", "target", "probe", "id"),
)
_WEIGHT = re.compile(r",-?\d+\.\d+$")  # Enrichr writes members as `TP53,1.0`


def read_gene_sets(path: Path) -> GeneSets:
    """The sets in a GMT, GMX or two-column file."""
    with open_source(path) as source:
        text = open_text(source, "set|pathway")
        lines = list(text)
    separator = "\t" if text.is_workbook else find_separator(lines[:100], spaces=False)
    numbered = {
        at + 1: without_padding(cells)
        for at, cells in records(lines, separator)
        if any(cells) and not cells[0].startswith("#")
    }
    while numbered and len(numbered[first := next(iter(numbered))]) == 1 < len(numbered):
        if all(len(cells) == 1 for cells in numbered.values()):
            return _from_rows(source.name, _as_single_set(source.name, list(numbered.values())))
        del numbered[first]  # a title
    rows = list(numbered.values())
    if not rows:
        raise ArrayhouseError(f"{source.name} is empty.")
    # A GMT row can pass for a header, as its genes may be called SET or ID.
    is_table = len(rows[0]) == 2 or repeated([cells[0] for cells in rows]) or _is_even(rows)
    if is_table and (columns := _pair_columns(rows[0])) is not None:
        return _from_pairs(source.name, rows[1:], *columns)
    if _is_by_column(rows):
        return _from_rows(source.name, map(list, zip_longest(*rows, fillvalue="")))
    if max(map(len, rows)) == 2:
        return _from_pairs(source.name, rows, 0, 1)
    for number, cells in numbered.items():
        if not cells[0]:
            raise text.fault("the set has no name", number)
    return _from_rows(source.name, rows)


def gene_sets_from_frame(frame: Any) -> GeneSets:
    """The sets in a pandas frame with a row per set and gene."""
    table = frame_table(frame, needs_ids=False)
    columns = _pair_columns(table.header) or ((0, 1) if len(table.header) == 2 else None)
    if columns is None:
        raise ArrayhouseError(
            f"{table.source} needs columns named set_name and gene, "
            f"and has {listing(table.header)}."
        )
    texts = table.read(columns).texts
    return _from_pairs(table.source, list(map(list, zip(*texts.values(), strict=True))), 0, 1)


def _as_single_set(source: str, rows: list[Row]) -> list[Row]:
    """A GMX file of one column, if its second line is plainly a description."""
    if not _is_description(rows[1][0]):
        raise ArrayhouseError(
            f"{source} has one column; give GMT, GMX, or a column of sets and one of genes."
        )
    return [[cells[0] for cells in rows]]


def _pair_columns(header: Row) -> tuple[int, int] | None:
    """Where the set and the gene are, if this row names such columns."""
    name, member = names.position(header, _SET_HEADERS), names.position(header, _MEMBER_HEADERS)
    if len(header) == 2 and (name is None) != (member is None):
        return (name, 1 - name) if name is not None else (int(not member), int(bool(member)))
    return None if name is None or member is None else (name, member)


def _is_even(rows: list[Row]) -> bool:
    return len(rows[0]) <= 20 and max(map(len, rows)) == len(rows[0])


def _is_description(cell: str) -> bool:
    return cell.casefold() in ("", "na", "null", "none") or " " in cell or "://" in cell


def _is_by_column(rows: list[Row]) -> bool:
    """Whether descriptions lie along the second row (GMX) rather than down the second column."""
    width = len(rows[0])
    if len(rows) < 3 or max(map(len, rows)) > width:
        return False
    columns = list(zip_longest(*rows, fillvalue=""))
    is_ragged = any("" in column[2:] for column in columns)
    # A column that has run out stays empty.
    fits = not any("" in without_padding(list(column[2:])) for column in columns)
    across = [column[1] for column in columns]
    if width == 2:
        is_pairs = bool(repeated(list(filter(None, columns[0]))))
        return fits and not is_pairs and (is_ragged or all(map(_is_description, across)))
    in_row = _described_share(across[2:])
    in_column = _described_share([cell for cell in columns[1][2:] if cell or not fits])
    if in_row != in_column:
        return in_row > in_column
    return fits and rows[0][0] != rows[0][1] and (len(rows) > 2 * width or "" in columns[0])


def _described_share(cells: list[str]) -> float:
    """How many of `cells` read as descriptions, which unlike a set's genes may also repeat."""
    repeats = set(repeated(cells))
    return sum(cell in repeats or _is_description(cell) for cell in cells) / max(len(cells), 1)


def _from_rows(source: str, rows: Iterable[Row]) -> GeneSets:
    named = [cells for cells in rows if cells[0]]
    if repeats := repeated([cells[0] for cells in named]):
        raise ArrayhouseError(
            f"{source} repeats the set names {listing(repeats)}; give each set its own name, or "
            "head the columns set_name and gene if each row is one gene of a set."
        )
    descriptions = {cells[0]: cells[1] for cells in named if len(cells) > 1}
    return _gene_sets(source, {cells[0]: cells[2:] for cells in named}, descriptions)


def _from_pairs(source: str, rows: Sequence[Row], name: int, member: int) -> GeneSets:
    members: dict[str, list[str]] = {}
    for cells in rows:
        if len(cells) > max(name, member) and cells[name]:
            members.setdefault(cells[name], []).extend(re.split(r"\s*[,;]\s*", cells[member]))
    return _gene_sets(source, members, {})


def _gene_sets(source: str, cells: dict[str, list[str]], descriptions: dict[str, str]) -> GeneSets:
    members = {
        name: list(dict.fromkeys(_WEIGHT.sub("", gene) for gene in genes if gene not in NO_GENE))
        for name, genes in cells.items()
    }
    if not any(members.values()):
        raise ArrayhouseError(f"{source} holds no set with genes in it.")
    described = {
        name: text for name in members if (text := descriptions.get(name, "")) not in NO_GENE
    }
    return GeneSets(source, members, described)
