"""The sizes beyond which a file is refused, so that a mistake cannot exhaust the machine."""

from arrayhouse.warehouse.errors import ArrayhouseError

PROBES = 20_000_000
ARRAYS = 100_000
VALUES = 2_000_000_000
STREAMED_BYTES = 64 << 30  # after decompression, as are the sizes below
LOADED_BYTES = 4 << 30  # for formats that cannot be read piece by piece
LINE_BYTES = 64 << 20
# Measurements compress about threefold, so a file that swells this much is not data.
EXPANSION = 500
EXPANSION_FREE_BYTES = 8 << 20
NESTED_ARCHIVES = 4


def check_shape(source: str, probes: int, arrays: int) -> None:
    """Refuse a matrix of this shape if it is too large."""
    _check_count(source, probes, PROBES, "probes")
    _check_count(source, arrays, ARRAYS, "arrays")
    check_cells(source, probes * arrays)


def check_cells(source: str, cells: int) -> None:
    """Refuse a table of this many cells, whichever way it lies, if they are too many."""
    _check_count(source, cells, VALUES, "values")


def _check_count(source: str, count: int, limit: int, what: str) -> None:
    if count > limit:
        raise ArrayhouseError(f"{source} holds more than the limit of {limit:,} {what}.")


def check_size(source: str, size: int, packed_size: int, limit: int) -> None:
    """Refuse `size` bytes that came from `packed_size` bytes on disk if they are too many."""
    if size > limit:
        raise ArrayhouseError(
            f"{source} is larger than the limit of {limit / 2**30:g} GiB after decompression."
        )
    if size > max(EXPANSION_FREE_BYTES, EXPANSION * packed_size):
        raise ArrayhouseError(
            f"{source} grows more than the limit of {EXPANSION} times when decompressed; "
            "if it does hold data, decompress it first."
        )
