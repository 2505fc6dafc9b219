"""The SQL that creates a warehouse, or brings an older one to the current format."""

from collections.abc import Mapping, Sequence

from duckdb_sqlalchemy import Dialect
from sqlalchemy.schema import CreateTable

from arrayhouse.schema.columns import metadata
from arrayhouse.schema.format import FORMAT_VERSION, STORE
from arrayhouse.schema.views import public_views

# For each older format version, the statements that take its tables to the next one.
# The views are rebuilt afterwards, so a migration never touches them.
MIGRATIONS: Mapping[int, Sequence[str]] = {}


def creation() -> str:
    compiled = (CreateTable(table).compile(dialect=Dialect()) for table in metadata.tables.values())
    tables = [" ".join(str(table).split()) for table in compiled]
    heading = "-- Written by `make generated` from the declarations in this folder.\n"
    return heading + _script([f"CREATE SCHEMA {STORE}", *tables, *_views()])


def migration(version: int) -> str:
    steps = [step for older in range(version, FORMAT_VERSION) for step in MIGRATIONS[older]]
    return _script(steps + _views())


def _script(statements: list[str]) -> str:
    return "".join(f"{statement};\n" for statement in statements)


def _views() -> list[str]:
    statements = []
    for view in public_views():
        statements.append(f"CREATE OR REPLACE VIEW {view.name} AS {view.query}")
        statements.append(f"COMMENT ON VIEW {view.name} IS {_literal(view.comment)}")
        statements += [
            f'COMMENT ON COLUMN {view.name}."{column.name}" IS {_literal(column.comment or "")}'
            for column, _ in view.columns
        ]
    return statements


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
