"""UCSC cytoBand tables: chromosome, start, end, band and stain, with or without a header."""

import re

from arrayhouse.warehouse.readers.dialect import find_separator
from arrayhouse.warehouse.readers.model import Cytobands
from arrayhouse.warehouse.readers.records import split
from arrayhouse.warehouse.readers.text import Text

_ROW = re.compile(r"\W*\w[\w.]*\W+\d+\W+\d+\W+([\w.]+\W+)?(gneg|gpos\d*|acen|gvar|stalk)\W*")


def recognises(lines: list[str]) -> bool:
    """Whether a file that starts with `lines` is a cytoBand table."""
    return any(len(line) < 200 and _ROW.fullmatch(line) for line in lines)


def read(text: Text) -> Cytobands:
    """The bands, with chromosomes named without `chr`."""
    separator = find_separator(text.peek(50))
    bands = Cytobands(text.source, [], [], [], [], [])
    for line in text:
        cells = split(line, separator)
        is_band = len(cells) >= 5 and all(re.fullmatch(r"\d{1,12}", cell) for cell in cells[1:3])
        if is_band and int(cells[1]) <= int(cells[2]):
            bands.chromosomes.append(cells[0].removeprefix("chr"))
            bands.starts.append(int(cells[1]))
            bands.ends.append(int(cells[2]))
            bands.names.append(cells[3] or None)
            bands.stains.append(cells[4] or None)
        elif (bands.starts and any(cells) and not line.startswith("#")) or _ROW.fullmatch(line):
            raise text.fault("a band needs a chromosome, a start, a later end, a name and a stain")
    return bands
