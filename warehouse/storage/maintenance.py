"""Dropping what is stored under a name, and returning its space."""

import json
import shutil
from contextlib import closing
from pathlib import Path

from arrayhouse.warehouse.storage.catalog import Run, dependents, find_experiment, find_run, kind_of
from arrayhouse.warehouse.storage.database import WRITE_OPTIONS, Database
from arrayhouse.warehouse.storage.session import Session, identifier, literal


def drop(session: Session, name: str) -> list[tuple[str, str]]:
    """Delete `name` and every run computed from it. Returns their names and kinds."""
    from arrayhouse.warehouse.loading.collections import delete_collection
    from arrayhouse.warehouse.loading.probe_maps import drop_unused_maps

    kind, runs = kind_of(session, name), dependents(session, name)
    if kind == "collection":
        runs = [run for run in runs if not _diagnosis_goes_on(session, run, name)]
    dropped = [(name, kind), *((run.name, run.kind) for run in runs)]
    if kind == "experiment":
        session.delete("experiment_id", find_experiment(session, name).experiment_id)
        drop_unused_maps(session)
    elif kind == "collection":
        delete_collection(session, name)
    else:
        runs.append(find_run(session, name))
    for run in runs:
        session.delete("run_id", run.run_id)
    for owner, each in dropped:
        if each != "diagnose":
            session.delete("owner", owner)
    return dropped


def _diagnosis_goes_on(session: Session, run: Run, collection: str) -> bool:
    """Take a collection out of a diagnosis, whose other results do not depend on it."""
    if run.kind != "diagnose":
        return False
    for table in ("set_diagnostics", "set_summaries", "omitted_variables"):
        query = f"DELETE FROM _store.{table} WHERE run_id = ? AND collection = ?"
        session.execute(query, run.run_id, collection)
    session.execute(
        "DELETE FROM _store.run_inputs WHERE run_id = ? AND owner = ?", run.run_id, collection
    )
    sizes = {choice: size for choice, size in run.details["sets"].items() if choice != collection}
    others = {"sets": [choice for choice in run.request["sets"] if choice != collection]}
    session.execute(
        "UPDATE _store.runs SET request = ?, parameters = ?, details = ? WHERE run_id = ?",
        *map(json.dumps, (run.request | others, run.parameters | others, {"sets": sizes})),
        run.run_id,
    )
    return True


def compact(database: Database) -> tuple[int, int]:
    """Copy the warehouse to a fresh file, which then takes its place. Returns both sizes.

    Both files stay locked until the swap is over, so no other command can write to either.
    """
    draft = database.path.with_name(f".{database.path.name}.compacting")
    leftovers = (draft, Path(f"{draft}.wal"))
    with database.explaining_faults():
        database.lease().close()
        with closing(database.open()) as connection:
            try:
                connection.execute("CHECKPOINT warehouse")
                before = database.path.stat().st_size
                for path in leftovers:
                    path.unlink(missing_ok=True)
                connection.execute(f"ATTACH {literal(draft)} AS fresh ({WRITE_OPTIONS})")
                shutil.copymode(database.path, draft)
                connection.execute("COPY FROM DATABASE warehouse TO fresh")
                _copy_comments(Session(connection))
                connection.execute("CHECKPOINT fresh")
                after = draft.stat().st_size
                draft.replace(database.path)
                connection.execute("USE memory; DETACH warehouse")
            finally:
                for path in leftovers:
                    path.unlink(missing_ok=True)
    return before, after


def _copy_comments(session: Session) -> None:
    """COPY FROM DATABASE leaves out the comments on the columns of views."""
    for view, column, comment in session.rows(
        "SELECT table_name, column_name, comment FROM duckdb_columns() "
        "WHERE database_name = 'warehouse' AND schema_name = 'main' AND comment IS NOT NULL"
    ):
        target = f"fresh.main.{identifier(view)}.{identifier(column)}"
        session.execute(f"COMMENT ON COLUMN {target} IS {literal(comment)}")
