"""Commands that read the warehouse."""

import sys
from typing import Annotated

from arrayhouse.cli import options as o
from arrayhouse.cli.printing import table_text
from arrayhouse.warehouse.errors import ArrayhouseError
from arrayhouse.warehouse.requests import DEFAULT_MIN_SIZE

MOST_TABLE_ROWS = 1000


def sql(
    query: Annotated[
        str, o.argument("A read-only query; - reads it from standard input.", "QUERY")
    ],
    format: Annotated[
        str | None,
        o.option(
            "By default table, or the ending of --output (also xlsx, parquet).",
            "table|csv|tsv|json",
        ),
    ] = None,
    output: Annotated[str | None, o.option("Write the rows to this file.", "FILE")] = None,
    db: o.Db = None,
) -> None:
    """Query the warehouse."""
    text = sys.stdin.read() if query == "-" else query
    if not text.strip():
        raise ArrayhouseError("The query is empty; try 'SHOW TABLES'.")
    with o.opened(db) as warehouse:
        if output and format == "table":
            warehouse.save_text(table_text(warehouse.sql(text), digits=6), output)
        elif output:
            warehouse.sql_to_file(text, output, format)
        elif format not in (None, "table"):
            warehouse.sql_to_stream(text, sys.stdout.buffer, format or "")
        else:
            table = warehouse.sql(text, MOST_TABLE_ROWS)
            print(table_text(table, digits=6))


def list_(db: o.Db = None) -> None:
    """List the experiments, collections and runs."""
    o.call("list", locals())


def show(name: o.AnyName, db: o.Db = None) -> None:
    """Describe an experiment, collection or run."""
    o.call("show", locals())


def search(
    name: Annotated[str, o.argument("A gene's symbol or id, a probe, a band or a set.", "NAME")],
    db: o.Db = None,
) -> None:
    """Show where a gene, band or set changes, over all runs."""
    o.call("search", locals())


def similar(
    run: Annotated[str, o.argument("A fit, set test or pick.", "RUN")],
    term: o.Term = None,
    top: Annotated[int, o.option("How many to show.", "N")] = 20,
    db: o.Db = None,
) -> None:
    """Find the stored runs that look like this one."""
    o.call("similar", locals())


def sums(
    pick: Annotated[str, o.argument("Name of the pick.", "PICK")],
    sets: o.Sets = "bands",
    min_size: o.MinSize = DEFAULT_MIN_SIZE,
    db: o.Db = None,
) -> None:
    """Sum a pick's scores by band or set."""
    o.call("sums", locals())


def export(
    dir: Annotated[str, o.argument("A new folder; with --run, a .csv, .tsv or .xlsx file.", "DIR")],
    run: Annotated[str | None, o.option("Write only this run's results.", "NAME")] = None,
    replace: Annotated[
        bool, o.flag("--replace", "Replace an earlier export, or the file.")
    ] = False,
    db: o.Db = None,
) -> None:
    """Write every view as Parquet, or one run as a table."""
    o.call("export", locals())
