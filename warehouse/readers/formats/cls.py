"""CLS: class labels or continuous phenotypes, given by position and not by sample id."""

import re
from dataclasses import replace

from arrayhouse.warehouse.errors import ArrayhouseError, listing
from arrayhouse.warehouse.readers.model import SampleSheet
from arrayhouse.warehouse.readers.sheet_columns import make_sheet
from arrayhouse.warehouse.readers.text import Text

_COUNTS = re.compile(r"\s*(\d{1,9})\s+(\d{1,9})\s+1\s*")


def recognises(lines: list[str]) -> bool:
    """Whether a file that starts with `lines` is a CLS file."""
    first = next((line for line in lines if line.strip()), "")
    return _is_continuous(first) or _COUNTS.fullmatch(first) is not None


def read_sheet(text: Text) -> SampleSheet:
    """A sheet without ids, with the variable `class` or one for each phenotype."""
    first = text.next_filled()
    if _is_continuous(first):
        return _phenotypes(text)
    sample_count, class_count = map(int, _COUNTS.findall(first)[0])
    line = text.next_filled()
    classes: list[str] = []
    if line.startswith("#"):
        classes, line = _words(line[1:], class_count), text.next_filled()
    labels = _words("\t".join([line, *text]), sample_count)
    if len(labels) != sample_count:
        raise text.fault(f"there are {len(labels)} labels but the file declares {sample_count}")
    if len(set(labels)) > class_count or len(classes) not in (0, class_count):
        raise text.fault(
            f"the file declares {class_count} classes, but names {listing(classes)} "
            f"and uses {listing(dict.fromkeys(labels))}"
        )
    named, notes = _class_of_each_label(text.source, list(dict.fromkeys(labels)), classes)
    sheet = make_sheet(text.source, None, [("class", [named[label] for label in labels])])
    return replace(sheet, notes=notes)


def _is_continuous(line: str) -> bool:
    return line.replace(" ", "").strip().lower() == "#numeric"


def _words(line: str, count: int) -> list[str]:
    """Split at spaces, or at tabs alone if that gives `count` names with spaces in them."""
    by_tab = [cell.strip() for cell in line.split("\t") if cell.strip()]
    return by_tab if len(by_tab) == count else line.split()


def _class_of_each_label(
    source: str, labels: list[str], classes: list[str]
) -> tuple[dict[str, str], tuple[str, ...]]:
    spellings = {name.casefold(): name for name in classes}
    if not classes or all(label.casefold() in spellings for label in labels):
        return {label: spellings.get(label.casefold(), label) for label in labels}, ()
    if not set(labels).isdisjoint(classes) and not all(map(str.isdigit, labels)):
        strays = [label for label in labels if label not in classes]
        raise ArrayhouseError(
            f"{source} uses the labels {listing(strays)}, which are not among its classes "
            f"({listing(classes)})."
        )
    by_appearance = dict(zip(labels, classes, strict=False))
    by_number = {str(number): name for number, name in enumerate(classes)}
    if not by_number.keys() >= set(labels) or by_appearance.items() <= by_number.items():
        return by_appearance, ()
    meanings = listing(f"{number} is {name}" for number, name in by_number.items())
    note = (
        f"In {source}, {meanings}, as GenePattern numbers classes; GSEA would name them in order "
        "of appearance, so write the names as labels if that was meant."
    )
    return by_number, (note,)


def _phenotypes(text: Text) -> SampleSheet:
    columns: list[tuple[str, list[str]]] = []
    for line in text:
        if line.startswith("#"):
            columns.append((line[1:].strip(), []))
        elif columns:
            columns[-1][1].extend(line.split())
        elif line.strip():
            raise text.fault("values must follow a line that names them, such as #age")
    lengths = {len(cells) for _, cells in columns}
    if len(lengths) != 1 or 0 in lengths:
        counts = listing(f"{name} has {len(cells)}" for name, cells in columns)
        raise ArrayhouseError(
            f"{text.source} must give each phenotype one value per sample ({counts})."
        )
    return make_sheet(text.source, None, columns)
