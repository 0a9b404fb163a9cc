"""The SQL views over the tables' present files: in memory, and in the catalog file."""

import re
from collections.abc import Sequence
from importlib.resources import files

import pyarrow as pa
from pydantic_core import to_json

from judgeflow.schemas.tables import CURRENT_RULES, CURRENT_TRUST, TABLES
from judgeflow.store.sql import Connection, Row, literal, open_duckdb, rows, sql_type
from judgeflow.store.tables import Store

CATALOG = "judgeflow.duckdb"
_VIEW_HEAD = re.compile(r"^CREATE VIEW [\w.]+", re.MULTILINE)


def define(connection: Connection, store: Store, rules: Sequence[Row]) -> None:
    """A snapshot of the store. `rules` are the criteria as the project's files have them now."""
    # A command reads a few of the views, and binding them all would double the cost of a connection.
    script = _script(store, rules, trust=())
    connection.execute(_VIEW_HEAD.sub(r"\g<0> WITH (DEFER_BINDING)", script))


def set_trust(connection: Connection, trust: Sequence[Row]) -> None:
    """Fill the `trust` view and `is_current`, which are themselves worked out from the other views."""
    connection.execute(f"CREATE OR REPLACE VIEW files.trust AS {_constant(CURRENT_TRUST, trust)}")


def point_at(connection: Connection, table: str, paths: Sequence[str]) -> None:
    """Let a connection see these files of a table, in place of its snapshot."""
    connection.execute(f"CREATE OR REPLACE VIEW stored.{table} AS {from_files(table, paths)}")


def narrow_traces(connection: Connection, store: Store, wanted: str) -> None:
    """Leave out the files that hold none of the `wanted` trace ids, so that a few new traces cost a short scan."""
    if len(paths := store.files("traces")) > 1:
        query = (
            f"SELECT DISTINCT filename {from_files('traces', paths)} WHERE trace_id IN (SELECT trace_id FROM {wanted})"
        )
        point_at(connection, "traces", [row["filename"] for row in rows(connection, query)])


def write_catalog(store: Store, rules: Sequence[Row], trust: Sequence[Row]) -> None:
    """Replace the catalog by renaming, which works while a client holds the old one open."""
    with store.scratch() as scratch, store.lock("catalog"):
        with open_duckdb() as connection:
            # This storage version is the one that DuckDB 1.x clients can open too.
            connection.execute(f"ATTACH {literal(scratch / CATALOG)} (STORAGE_VERSION 'v1.0.0'); USE judgeflow")
            connection.execute(_script(store, rules, trust))
        (scratch / CATALOG).replace(store.folder / CATALOG)


def _script(store: Store, rules: Sequence[Row], trust: Sequence[Row]) -> str:
    sources = {
        "files.rules": _constant(CURRENT_RULES, rules),
        "files.trust": _constant(CURRENT_TRUST, trust),
    }
    # Listed last to first, so that no row is seen before the rows that it refers to.
    sources |= {f"stored.{table}": from_files(table, store.files(table)) for table in reversed(TABLES)}
    statements = [
        "BEGIN; CREATE SCHEMA stored; CREATE SCHEMA files; CREATE SCHEMA resolved",
        *(f"CREATE VIEW {name} AS {query}" for name, query in sources.items()),
        files("judgeflow.schemas").joinpath("views.sql").read_text(encoding="utf-8"),
        "COMMIT",
    ]
    return ";\n".join(statements)


def from_files(table: str, paths: Sequence[str]) -> str:
    if paths:
        return f"FROM read_parquet([{', '.join(map(literal, paths))}], hive_partitioning = false)"
    return _constant(TABLES[table], [])


def _constant(schema: pa.Schema, rows: Sequence[Row]) -> str:
    """A query that gives these rows with the schema's types, from no table."""
    structure = to_json([sql_type(pa.struct(schema))]).decode()
    return f"SELECT unnest(from_json({literal(to_json(rows).decode())}, {literal(structure)}), max_depth := 2)"
