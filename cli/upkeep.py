"""Commands that look after the file."""

import sys
from typing import Annotated

import typer

from arrayhouse.cli import options as o
from arrayhouse.cli.printing import table_text


def drop(
    name: o.AnyName,
    yes: Annotated[bool, o.flag("--yes", "Do not ask before dropping dependent runs.")] = False,
    dry_run: Annotated[bool, o.flag("--dry-run", "Only list what would be dropped.")] = False,
    db: o.Db = None,
) -> None:
    """Delete a name, and every run computed from it."""
    if not (yes or dry_run) and sys.stdin.isatty() and sys.stderr.isatty():
        with o.opened(db) as warehouse:
            (affected,) = warehouse.drop(name, dry_run=True).tables
        if len(affected.rows) > 1:
            print(table_text(affected, digits=4), file=sys.stderr)
            typer.confirm("Drop all of these?", abort=True, err=True)
    o.call("drop", {"name": name, "dry_run": dry_run, "db": db})


def compact(db: o.Db = None) -> None:
    """Return the space of dropped data to the disk."""
    o.call("compact", locals())


def check(db: o.Db = None) -> None:
    """Verify the warehouse's integrity."""
    o.call("check", locals())
