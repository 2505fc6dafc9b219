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


def creation(release: str) -> list[str]:
    dialect = Dialect()
    tables = [
        str(CreateTable(table).compile(dialect=dialect)) for table in metadata.tables.values()
    ]
    return [f"CREATE SCHEMA {STORE}", *tables, *_views(), _stamp(FORMAT_VERSION, release)]


def migration(version: int, release: str) -> list[str]:
    statements: list[str] = []
    for older in range(version, FORMAT_VERSION):
        statements += [*MIGRATIONS[older], _stamp(older + 1, release)]
    return statements + _views()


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


def _stamp(version: int, release: str) -> str:
    return f"INSERT INTO {STORE}.file_format VALUES ({version}, {_literal(release)})"


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
