"""Where the tests find the reference results and real files, which are not in the repository."""

import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from arrayhouse.warehouse import ArrayhouseError

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
COMMAND = [sys.executable, "-m", "arrayhouse.cli"]

needs_shared = pytest.mark.skipif(
    not (SHARED / "reference").is_dir(), reason="needs the reference data in ../shared"
)


def column(warehouse, query, *parameters):
    return warehouse.sql(query, list(parameters)).iloc[:, 0].tolist()


def stale_runs(warehouse):
    return column(warehouse, "SELECT run FROM runs WHERE is_stale ORDER BY run")


@contextmanager
def refused(warehouse, match):
    """The block must fail with that message, and leave the file's bytes as they were."""
    before = warehouse.path.read_bytes() if warehouse.path.exists() else None
    with pytest.raises(ArrayhouseError, match=match):
        yield
    assert (warehouse.path.read_bytes() if warehouse.path.exists() else None) == before
