"""UCSC cytoBand tables: chromosome, start, end, band and stain, with or without a header."""

import re

from arrayhouse.warehouse.readers import names
from arrayhouse.warehouse.readers.cells import plain_number
from arrayhouse.warehouse.readers.dialect import find_separator
from arrayhouse.warehouse.readers.model import Cytobands
from arrayhouse.warehouse.readers.records import split
from arrayhouse.warehouse.readers.text import Text

_STAIN = re.compile(r"\b(gneg|gpos\d*|acen|gvar)\b")
_HEADER = ("chrom", "chromstart", "chromend", "name", "giestain")


def recognises(lines: list[str]) -> bool:
    """Whether a file that starts with `lines` is a cytoBand table."""
    return any(len(line) < 200 and _STAIN.search(line) for line in lines)


def read(text: Text) -> Cytobands:
    """The bands, with chromosomes named without `chr`."""
    separator = find_separator(text.peek(50))
    order = list(range(len(_HEADER)))
    bands = Cytobands(text.source, [], [], [], [], [])
    for line in text:
        cells = split(line, separator)
        if len(named := names.positions(cells, _HEADER)) == len(_HEADER):
            order = named
            continue
        if not any(cells) or line.startswith("#") or names.is_summary(cells[0]):
            continue
        chromosome, first, last, name, stain = (
            cells[at] if at < len(cells) else "" for at in order
        )
        start, end = _base_pair(first), _base_pair(last)
        if not chromosome or start is None or end is None or end < start:
            if not bands.starts and not _STAIN.search(line):
                continue  # a title
            raise text.fault("a band needs a chromosome, a start, a later end, a name and a stain")
        bands.chromosomes.append(chromosome.removeprefix("chr"))
        bands.starts.append(start)
        bands.ends.append(end)
        bands.names.append(name or None)
        bands.stains.append(stain or None)
    return bands


def _base_pair(cell: str) -> int | None:
    """A position, also as R (`2e+06`) or a spreadsheet (`2,000,000`) writes it."""
    number = float(plain_number(cell, ".", is_stated=True) or plain_number(cell, ",") or "nan")
    return int(number) if number.is_integer() and 0 <= number < 1e12 else None
