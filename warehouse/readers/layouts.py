"""Turns a table into a matrix: which columns are arrays, and which way round it lies."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from arrayhouse.warehouse.errors import ArrayhouseError, listing
from arrayhouse.warehouse.readers import limits, names
from arrayhouse.warehouse.readers.cells import MISSING_NUMBER, is_fraction, looks_numeric
from arrayhouse.warehouse.readers.model import Matrix
from arrayhouse.warehouse.readers.probe_columns import gene_columns, make_probe_map
from arrayhouse.warehouse.readers.sheet_columns import counts_rows, make_sheet
from arrayhouse.warehouse.readers.table import Rows, Table

Layout = Literal["wide", "transposed", "long"]

_CALLS = frozenset({"P", "A", "M", "Present", "Absent", "Marginal"}) | MISSING_NUMBER
_SAMPLE_HEADERS = ("sampleid", "sample", "samplename", "samples", "array", "arrayid", "gsm")
_SAMPLE_TRAITS = frozenset({"age", "sex", "gender", "batch", "group", "class", "label", "time"})
_HAND_MADE = ("text", "workbook")
_PROBE_ID = re.compile(r".+_at|ILMN_\d+|A_\d\d_P\d+|ENS[A-Z]*G\d+(\.\d+)?")
_SIGNAL_SUFFIX = re.compile(r"(?<=.)[\s._-]+signal$", re.IGNORECASE)


def matrix_from_table(table: Table, layout: Layout) -> Matrix:
    """The matrix in a table of no particular format."""
    readers = {"wide": _wide, "transposed": _transposed, "long": _long}
    if layout not in readers:
        raise ArrayhouseError(f"There is no layout '{layout}'; choose from {listing(readers)}.")
    if len(table.header) < 2:
        raise ArrayhouseError(
            f"{table.source} is in no known format: a table needs a column of ids and one of "
            "values, separated by tabs, commas, semicolons or spaces."
        )
    return readers[layout](table)


def read_arrays(
    table: Table, key: int, arrays: Sequence[int], samples: list[str] | None = None
) -> Matrix:
    """The matrix with probes in column `key` and values in `arrays`, with any genes beside them."""
    return _read_arrays(table, key, arrays, samples, [])[0]


def _read_arrays(
    table: Table, key: int, arrays: Sequence[int], samples: list[str] | None, extra: list[int]
) -> tuple[Matrix, Rows]:
    limits.check_shape(table.source, 0, len(arrays))
    taken = set(arrays)
    kinds = {kind: at for kind, at in gene_columns(table).items() if at not in taken}
    rows = table.read([key, *kinds.values(), *extra], arrays)
    probes, values = rows.texts[key], rows.values
    notes = []
    if table.format in _HAND_MADE and probes and names.is_summary(probes[-1]):
        notes.append(f"The last row, '{probes[-1]}', was not taken for a probe.")
        probes, values = probes[:-1], values[:-1]
    matrix = Matrix(
        table.source,
        table.format,
        probes,
        samples or [table.header[at] for at in arrays],
        values,
        probe_map=make_probe_map(table.source, probes, kinds, rows.texts),
        notes=tuple(notes),
    )
    return matrix, rows


def _wide(table: Table) -> Matrix:
    _refuse_other_layouts(table)
    key = _key_position(table, names.PROBE)
    others = _other_columns(table, key)
    arrays, worded = _by_content(table, [at for at in others if not _is_explained(table, at)])
    if len(marked := [at for at in arrays if table.header[at] == "VALUE"]) == 1:
        arrays = marked  # a GEO sample table, whose other columns are raw measurements
    _check_value_columns(table, key, arrays)
    samples = [table.header[at] for at in arrays]
    if all(map(_SIGNAL_SUFFIX.search, samples)):
        samples = [_SIGNAL_SUFFIX.sub("", sample) for sample in samples]
    doubtful = [at for at in worded if not _CALLS.issuperset(table.preview[at])]
    doubtful += [at for at, name in enumerate(table.header) if at > key and not name]
    matrix, rows = _read_arrays(table, key, arrays, samples, doubtful)
    _refuse_hidden_values(table, rows, doubtful)
    taken = set(arrays)
    left_out = [table.header[at] or "(unnamed)" for at in others if at not in taken]
    notes = (f"Columns not taken for arrays: {listing(left_out)}.",) if left_out else ()
    return replace(matrix, notes=notes + matrix.notes)


def _transposed(table: Table) -> Matrix:
    key = _key_position(table, names.SAMPLE)
    others = _other_columns(table, key)
    traits = [at for at in others if table.header[at].casefold() in _SAMPLE_TRAITS]
    probes, worded = _by_content(table, [at for at in others if at not in traits])
    _check_value_columns(table, key, probes)
    rows = table.read([key, *traits, *worded], probes)
    _refuse_hidden_values(table, rows, worded)
    samples = rows.texts[key]
    variables = [(table.header[at], rows.texts[at]) for at in sorted(traits + worded)]
    return Matrix(
        table.source,
        table.format,
        [table.header[at] for at in probes],
        samples,
        rows.values.T,
        sheet=make_sheet(table.source, samples, variables) if variables else None,
    )


def _long(table: Table) -> Matrix:
    probe, sample, value = _long_positions(table)
    probes: dict[str, int] = {}
    samples: dict[str, int] = {}
    parts = []
    for batch in table.batches([probe, sample], [value]):
        rows, columns = _codes(batch.texts[probe], probes), _codes(batch.texts[sample], samples)
        limits.check_shape(table.source, len(probes), len(samples))
        parts.append((rows, columns, batch.values[:, 0]))
    values = np.full((len(probes), len(samples)), np.nan)
    seen = np.zeros(values.size, np.bool_)
    for rows, columns, numbers in parts:
        cells = rows.astype(np.int64) * len(samples) + columns
        ordered = np.sort(cells)
        repeats = np.concatenate([cells[seen[cells]], ordered[1:][np.diff(ordered) == 0]])
        if len(repeats):
            row, column = divmod(int(repeats[0]), len(samples))
            raise ArrayhouseError(
                f"{table.source} gives probe '{list(probes)[row]}' more than one value for "
                f"sample '{list(samples)[column]}'; keep one row for each pair."
            )
        seen[cells] = True
        values[rows, columns] = numbers
    return Matrix(table.source, table.format, list(probes), list(samples), values)


def _codes(cells: list[str], known: dict[str, int]) -> NDArray[np.int32]:
    for cell in dict.fromkeys(cells):
        known.setdefault(cell, len(known))
    return np.fromiter(map(known.__getitem__, cells), np.int32, len(cells))


def _long_positions(table: Table) -> list[int]:
    """The probe, sample and value columns: by name, and the unnamed in that order."""
    found: list[int | None] = []
    for headers in (
        (*names.PROBE, "gene", *names.GENE_ID, *names.SYMBOL),
        (*names.SAMPLE, "variable"),
        names.VALUE,
    ):
        named = names.positions(table.header, headers)
        telling = [at for at in named if names.simplified(table.header[at]) != "id"]
        found.append(next((at for at in telling if at not in found), None))
    spare = [at for at, name in enumerate(table.header) if name and at not in found]
    if None in found and len(spare) != found.count(None):
        raise ArrayhouseError(
            f"{table.source}: a long table needs columns named probe, sample and value, "
            f"and this has {listing(table.header)}."
        )
    return [spare.pop(0) if at is None else at for at in found]


def _refuse_other_layouts(table: Table) -> None:
    sample = names.position(table.header, _SAMPLE_HEADERS)
    if (
        sample is not None
        and len(table.header) <= 6
        and names.position(table.header, names.VALUE) is not None
    ):
        raise ArrayhouseError(
            f"{table.source} seems to have a row per probe and sample; give --layout long."
        )
    rows_are_samples = sample == 0 and all(cell.startswith("GSM") for cell in table.preview[0])
    columns_are_probes = all(map(_PROBE_ID.fullmatch, table.header[1:][-3:]))
    if table.preview[0] and (rows_are_samples or (columns_are_probes and len(table.header) > 3)):
        raise ArrayhouseError(
            f"{table.source} seems to have a row per sample; give --layout transposed, "
            "or --samples if it is a sample sheet."
        )


def _key_position(table: Table, headers: Sequence[str]) -> int:
    """The first column, unless it is empty or numbers the rows, or another is named as the id."""
    first = next((at for at, cells in enumerate(table.preview) if any(cells)), 0)
    if first and any(table.header[:first]):
        return 0
    name = table.header[first]
    named = names.positions(table.header, headers)
    if first in named:
        return first
    is_counter = names.simplified(name) in ("", "x", "no", "row", "index", "unnamed0")
    if is_counter and counts_rows(table.preview[first]) and first + 1 < len(table.header):
        following = table.preview[first + 1]
        if not named and _is_worded(following) and len(set(following)) == len(following):
            return first + 1
        return named[0] if named else first
    holds_values = bool(name) and not _is_worded(table.preview[first])
    return named[0] if named and (holds_values or names.is_annotation(name)) else first


def _other_columns(table: Table, key: int) -> list[int]:
    """All but the ids, row numbers before them, and columns with neither name nor content."""
    return [
        at
        for at, name in enumerate(table.header)
        if (at > key and (name or any(table.preview[at])))
        or (at < key and name and not counts_rows(table.preview[at]))
    ]


def _is_explained(table: Table, at: int) -> bool:
    """Whether a column's name shows that it is not an array."""
    name = table.header[at]
    if not names.is_annotation(name) and not names.is_quality(name):
        return False
    return not (names.could_name_a_sample(name) and any(map(is_fraction, table.preview[at])))


def _is_worded(cells: Sequence[str]) -> bool:
    """Whether a column holds text; one that is in doubt counts as numbers, and so gets checked."""
    if cells and all(map(looks_numeric, cells[:3])):
        return False
    present = [cell for cell in cells if cell not in MISSING_NUMBER]
    numbers = sum(map(looks_numeric, present))
    return len(present) > 1 and 20 * numbers < len(present)


def _by_content(table: Table, columns: list[int]) -> tuple[list[int], list[int]]:
    """`columns` divided into those of numbers and those of words."""
    worded = {at for at in columns if _is_worded(table.preview[at])}
    return [at for at in columns if at not in worded], sorted(worded)


def _check_value_columns(table: Table, key: int, columns: list[int]) -> None:
    labels = [table.header[at] for at in columns]
    if not labels:
        raise ArrayhouseError(
            f"{table.source} has no column of values among {listing(table.header)}; "
            "if it is a sample sheet or a probe map, give it as --samples or --probes."
        )
    if "" in labels:
        raise ArrayhouseError(
            f"{table.source}: column {columns[labels.index('')] + 1} has values but no name."
        )
    corner = table.header[key]
    is_named = names.is_id(corner)
    fractions = list(filter(is_fraction, table.preview[key][:20]))
    if corner and not is_named and 2 * len(fractions) > len(table.preview[key][:20]):
        raise ArrayhouseError(
            f"{table.source} has no ids: its first column, '{corner}', holds values such as "
            f"{fractions[0]}; put the ids before it."
        )
    if corner and all(looks_numeric(label) or label in MISSING_NUMBER for label in labels):
        is_probe = re.search(r"\d|_at$", corner) is not None
        if is_probe or (not is_named and any(re.search(r"[.,]\d", label) for label in labels)):
            raise ArrayhouseError(
                f"{table.source} has no header: its first row ({listing(table.header, 4)}) "
                "holds values; add a row that names the columns."
            )


def _refuse_hidden_values(table: Table, rows: Rows, worded: list[int]) -> None:
    """Refuse a column that was set aside for its first cells, if numbers follow them."""
    for at in worded:
        words = [cell for cell in rows.texts[at] if cell not in MISSING_NUMBER]
        if 2 * sum(map(looks_numeric, words)) > len(words):
            raise ArrayhouseError(
                f"{table.source}: column {at + 1} ('{table.header[at]}') starts with "
                f"{table.preview[at][0][:40]!r} but has numbers further down; correct or name it, "
                "or remove it if it is not an array."
            )
