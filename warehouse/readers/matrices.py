"""Reads expression matrices, recognising each file's format by its content."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from arrayhouse.warehouse.readers.cells import Decimal
from arrayhouse.warehouse.readers.dialect import open_delimited
from arrayhouse.warehouse.readers.frames import frame_table
from arrayhouse.warehouse.readers.joining import joined
from arrayhouse.warehouse.readers.layouts import Layout, matrix_from_table
from arrayhouse.warehouse.readers.model import Matrix
from arrayhouse.warehouse.readers.opening import open_text
from arrayhouse.warehouse.readers.sources import open_sources
from arrayhouse.warehouse.readers.validation import validated


def read_matrices(
    paths: Sequence[Path],
    *,
    layout: Layout = "wide",
    platform: str | None = None,
    sheet: str | None = None,
    decimal: Decimal | None = None,
) -> list[Matrix]:
    """One matrix for each platform in `paths`, or for `platform` alone."""
    parts = []
    for path in paths:
        with open_sources(path) as sources:
            for source in sources:
                table = open_delimited(open_text(source, "expr", sheet), decimal)
                parts.append(validated(matrix_from_table(table, layout)))
    return [replace(joined(parts, str(paths[0])), platform=platform)]


def matrix_from_frame(frame: Any, *, layout: Layout = "wide") -> Matrix:
    """The matrix in a pandas frame, whose ids are in its index or in a leading column."""
    return validated(matrix_from_table(frame_table(frame, needs_ids=layout != "long"), layout))
