"""The options that several commands share, and the one way in which they call the warehouse."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from arrayhouse.cli.printing import print_summary, progress_bar

if TYPE_CHECKING:
    from arrayhouse.warehouse.terminal import TerminalWarehouse


def option(help: str, metavar: str | None = None) -> Any:
    return typer.Option(help=help, metavar=metavar)


def flag(name: str, help: str) -> Any:
    return typer.Option(name, help=help)


def argument(help: str, metavar: str) -> Any:
    return typer.Argument(help=help, metavar=metavar)


Many = list[str] | None

Db = Annotated[
    str | None, option("The warehouse; else $ARRAYHOUSE_DB, else arrayhouse.duckdb.", "FILE")
]
Experiment = Annotated[str, argument("Name of the experiment.", "EXPERIMENT")]
Fit = Annotated[str, argument("Name of the fit.", "FIT")]
AnyName = Annotated[str, argument("An experiment, collection or run.", "NAME")]
RunName = Annotated[str, option("Name for the run.", "RUN")]
Replace = Annotated[bool, flag("--replace", "Replace what has that name.")]
Where = Annotated[str | None, option("SQL condition on sample and its variables.", "SQL")]
Ref = Annotated[Many, option("Reference level; repeatable.", "VAR=LEVEL")]
Term = Annotated[str | None, option("The model term; by default the first.", "VAR")]
Level = Annotated[str | None, option("Only this level of the term.", "NAME")]
SETS_HELP = "bands, bands:leaves, bands:chromosomes or a collection."
Sets = Annotated[str, option(SETS_HELP, "CHOICE")]
MinSize = Annotated[int, option("Fewest genes in a set.", "N")]
Seed = Annotated[int, option("Seed of the permutations.", "N")]
Organism = Annotated[str | None, option("Such as human, mouse or 'Danio rerio'.", "NAME")]


@contextmanager
def opened(db: str | None) -> Iterator["TerminalWarehouse"]:
    from arrayhouse.warehouse.terminal import TerminalWarehouse

    with progress_bar() as progress:
        yield TerminalWarehouse(db, progress=progress)


def call(method: str, arguments: dict[str, Any]) -> None:
    """Call the warehouse's method with a command's arguments, and print the outcome."""
    with opened(arguments["db"]) as warehouse:
        summary = getattr(warehouse, method)(**{k: v for k, v in arguments.items() if k != "db"})
    print_summary(summary)
