"""File readers, storage, runs, figures and reports, behind the `Warehouse` class."""

from typing import TYPE_CHECKING, Any

from arrayhouse.warehouse.errors import ArrayhouseError

if TYPE_CHECKING:
    from arrayhouse.warehouse.api import Warehouse

__all__ = ["ArrayhouseError", "Warehouse"]


def __getattr__(name: str) -> Any:
    # On first use, so that importing a reader or asking for --help does not load DuckDB.
    if name == "Warehouse":
        from arrayhouse.warehouse.api import Warehouse

        return Warehouse
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
