"""What passes between the three stages of a run."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from arrayhouse.warehouse.context import Context
from arrayhouse.warehouse.storage.arrow import Cells
from arrayhouse.warehouse.storage.catalog import Inputs
from arrayhouse.warehouse.storage.session import Record


@dataclass(frozen=True)
class Rows:
    """Rows for a stored table: whole `columns`, and `constants` that every row shares."""

    table: str
    columns: Mapping[str, Cells]
    constants: Record = field(default_factory=dict)


@dataclass(frozen=True)
class RunResult:
    experiment: str | None
    parameters: Record
    details: Record
    rows: Iterable[Rows]
    samples: Mapping[str, str | None] = field(default_factory=dict)  # to why it was dropped
    seed: int | None = None


class Job(Protocol):
    """Everything that a run needs, read from the warehouse, so that it computes without it."""

    @property
    def inputs(self) -> Inputs: ...

    def compute(self, context: Context) -> RunResult: ...
