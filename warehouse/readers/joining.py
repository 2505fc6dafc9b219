"""Joins the matrices of one platform by probe id."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from arrayhouse.warehouse.errors import ArrayhouseError, listing
from arrayhouse.warehouse.readers import limits
from arrayhouse.warehouse.readers.model import Column, Matrix, SampleSheet
from arrayhouse.warehouse.readers.validation import check_filled, repeated, with_unique_probes

_COPIED_ARRAYS = 64


def add_part(parts: list[Matrix], matrix: Matrix) -> None:
    """Add `matrix` to those to be joined, holding the usual identical probe ids only once."""
    check_filled(matrix)
    if parts and matrix.probes == parts[-1].probes:
        parts.append(replace(matrix, probes=parts[-1].probes))
    else:
        parts.append(with_unique_probes(matrix))


def joined(parts: list[Matrix], source: str) -> Matrix:
    """One matrix of all the arrays of `parts` (see `add_part`); empties the list."""
    if len(parts) == 1:
        return parts.pop()
    first = parts[0]
    samples = [sample for part in parts for sample in part.samples]
    if repeats := repeated(samples):
        holders = dict.fromkeys(part.source for part in parts if repeats[0] in part.samples)
        raise ArrayhouseError(
            f"The sample ids {listing(repeats)} occur more than once in {listing(holders)}; "
            "give each array once, under its own id."
        )
    rows = _row_of_each_probe(parts)
    limits.check_shape(source, len(rows), len(samples))
    notes = list(dict.fromkeys(note for part in parts for note in part.notes))
    if short := [name for part in parts if len(part.probes) < len(rows) for name in part.samples]:
        notes.append(f"Probes that some arrays lack are missing there: {listing(short)}.")
    whole = replace(
        first,
        source=source,
        format=", ".join(dict.fromkeys(part.format for part in parts)),
        probes=list(rows),
        samples=samples,
        values=np.empty((len(rows), len(samples))),
        platform=next((part.platform for part in parts if part.platform), None),
        organism=next((part.organism for part in parts if part.organism), None),
        sheet=_stacked_sheets(parts, source),
        probe_map=next((part.probe_map for part in parts if part.probe_map), None),
        repeated_probes={new: old for part in parts for new, old in part.repeated_probes.items()},
        notes=tuple(notes),
    )
    _move_values(parts, whole, rows)
    return whole


def _row_of_each_probe(parts: Sequence[Matrix]) -> dict[str, int]:
    rows = {probe: row for row, probe in enumerate(parts[0].probes)}
    for part in parts[1:]:
        if part.probes is not parts[0].probes:
            if rows.keys().isdisjoint(part.probes):
                raise ArrayhouseError(
                    f"{part.source} ({listing(part.probes, 3)}) shares no probe with "
                    f"{parts[0].source} ({listing(rows, 3)}); ingest each platform on its own."
                )
            for probe in part.probes:
                rows.setdefault(probe, len(rows))
    return rows


def _move_values(parts: list[Matrix], whole: Matrix, rows: dict[str, int]) -> None:
    """Fill `whole` several arrays at a time, since writing single columns misses the cache."""
    column = 0
    while parts:
        group = [parts.pop(0)]
        while parts and len(group) < _COPIED_ARRAYS and _are_alike(group[0], parts[0]):
            group.append(parts.pop(0))
        values = group[0].values
        if len(group) > 1:
            values = np.array([part.values[:, 0] for part in group]).T
        target = whole.values[:, column : column + values.shape[1]]
        if group[0].probes == whole.probes:
            target[:] = values
        else:
            target[:] = np.nan
            target[[rows[probe] for probe in group[0].probes]] = values
        column += values.shape[1]


def _are_alike(one: Matrix, other: Matrix) -> bool:
    return len(one.samples) == len(other.samples) == 1 and one.probes is other.probes


def _stacked_sheets(parts: Sequence[Matrix], source: str) -> SampleSheet | None:
    if not any(part.sheet for part in parts):
        return None
    ids = [sample for part in parts for sample in part.samples]
    spellings: dict[str, str] = {}
    variables: dict[str, Column] = {}
    start = 0
    for part in parts:
        for name, cells in (part.sheet.variables if part.sheet else {}).items():
            label = spellings.setdefault(name.casefold(), name)
            variables.setdefault(label, [None] * len(ids))[start : start + len(cells)] = cells
        start += len(part.samples)
    return SampleSheet(source, ids, variables)
