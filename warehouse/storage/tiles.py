"""Expression values, stored as one list per probe and group of consecutive arrays.

Against one row per value this halves the file and is several times faster to read, while one
probe, one array or an append still touches only its own rows.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from arrayhouse.analytics.arrays import Floats, Integers
from arrayhouse.analytics.parallel import map_on_threads
from arrayhouse.warehouse.errors import ArrayhouseError
from arrayhouse.warehouse.storage.arrow import Cells, list_floats, to_table
from arrayhouse.warehouse.storage.catalog import Experiment
from arrayhouse.warehouse.storage.session import Session

TILE_WIDTH = 64
_CELLS_PER_INSERT = 1 << 25
_BATCH_ROWS = 8192


def write_values(session: Session, experiment_id: int, values: Floats, first_sample: int) -> None:
    probes, samples = values.shape
    tiles = -(-samples // TILE_WIDTH)
    edges = np.linspace(0, samples, tiles + 1).astype(int)

    def batches(tile: int) -> list[pa.RecordBatch]:
        start, stop = edges[tile : tile + 2]
        columns: dict[str, Cells] = {
            "first_sample": np.full(probes, first_sample + start, np.int32),
            "probe_index": np.arange(probes, dtype=np.int32),
            "cells": values[:, start:stop],
        }
        return list(to_table(columns).to_batches(_BATCH_ROWS))

    per_insert = max(1, _CELLS_PER_INSERT // (probes * TILE_WIDTH))
    for first in range(0, tiles, per_insert):
        group = map_on_threads(batches, range(first, min(first + per_insert, tiles)))
        table = pa.Table.from_batches([batch for tile in group for batch in tile])
        session.connection.register("incoming", table)
        session.execute("INSERT INTO _store.tiles SELECT ?, * FROM incoming", experiment_id)
        session.connection.unregister("incoming")


def read_values(session: Session, experiment: Experiment, samples: Sequence[int]) -> Floats:
    """Every probe's values for the arrays at those positions, in that order."""
    wanted = np.asarray(samples, dtype=np.int64)
    firsts = np.array(
        session.column(
            "SELECT first_sample FROM _store.tiles WHERE experiment_id = ? AND probe_index = 0 "
            "ORDER BY 1",
            experiment.experiment_id,
        )
    )
    tile_of = np.searchsorted(firsts, wanted, side="right") - 1
    values = np.empty((experiment.probes, len(wanted)))

    def read_tile(tile: int) -> int:
        """Copy one group of arrays into place, and count the cells."""
        targets = np.flatnonzero(tile_of == tile)
        sources = _as_slice(wanted[targets] - firsts[tile])
        copied = 0
        with session.connection.cursor() as cursor:
            query = (
                "SELECT probe_index, cells FROM warehouse._store.tiles "
                f"WHERE experiment_id = {experiment.experiment_id} "
                f"AND first_sample = {firsts[tile]}"
            )
            for batch in cursor.sql(query).to_arrow_reader(_BATCH_ROWS):
                cells = list_floats(batch["cells"]).reshape(len(batch), -1)
                rows = _as_slice(np.from_dlpack(batch["probe_index"]).astype(np.int64))
                if isinstance(rows, slice):
                    values[rows, _as_slice(targets)] = cells[:, sources]
                else:
                    values[np.ix_(rows, targets)] = cells[:, sources]
                copied += len(batch) * len(targets)
        return copied

    tiles = np.unique(tile_of[tile_of >= 0]).tolist()
    if sum(map_on_threads(read_tile, tiles)) != values.size:
        raise ArrayhouseError(
            f"Some stored values of {experiment.name} are gone; ingest it again with --replace."
        )
    return values


def _as_slice(indexes: Integers) -> slice | Integers:
    """Consecutive indexes as a slice, which copies several times faster."""
    if (np.diff(indexes) == 1).all():
        return slice(int(indexes[0]), int(indexes[-1]) + 1)
    return indexes
