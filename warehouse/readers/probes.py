"""Reads probe maps, recognising each file's format by its content."""

from pathlib import Path
from typing import Any

from arrayhouse.warehouse.readers.dialect import open_delimited
from arrayhouse.warehouse.readers.frames import frame_table
from arrayhouse.warehouse.readers.model import ProbeMap
from arrayhouse.warehouse.readers.opening import open_text
from arrayhouse.warehouse.readers.probe_columns import probe_map_from_table
from arrayhouse.warehouse.readers.sources import open_source


def read_probe_map(path: Path) -> ProbeMap:
    """The genes of each probe."""
    with open_source(path) as source:
        return probe_map_from_table(open_delimited(open_text(source, "probe|annot|platform")))


def probe_map_from_frame(frame: Any) -> ProbeMap:
    """The probe map in a pandas frame, whose probes are in its index or in a column."""
    return probe_map_from_table(frame_table(frame))
