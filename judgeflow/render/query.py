"""A user's SQL over the views."""

import json
from collections.abc import Sequence

import duckdb

from judgeflow.errors import JudgeflowError, counted, shorten
from judgeflow.project.workspace import Workspace
from judgeflow.render.terminal import Block, bold, table
from judgeflow.sql import Connection, Row, rows
from judgeflow.trust.catalog import connect

MOST_ROWS_SHOWN = 200
_MOST_COLUMNS_IN_A_TABLE = 10
_CELL_WIDTH = 300


def run_query(workspace: Workspace, query: str, limit: int | None = None) -> list[Row]:
    """Rows as dicts, with JSON columns parsed. The store is not open for writing."""
    with connect(workspace) as connection:
        try:
            relation = connection.sql(query)
            if relation is None:
                return []
            relation = relation.select("*")  # gives repeated column names a suffix
            as_json = [name for name, kind in zip(relation.columns, relation.types, strict=True) if str(kind) == "JSON"]
            names = relation.columns
            values = (relation if limit is None else relation.limit(limit)).fetchall()
        except duckdb.Error as error:
            raise JudgeflowError(f"{error}\nThe views are: {_view_names(connection)}.") from error
    found = [dict(zip(names, row, strict=True)) for row in values]
    return [row | {name: json.loads(row[name] or "null") for name in as_json} for row in found]


def query_result(found: Sequence[Row]) -> list[Block]:
    if not found:
        return ["No rows."]
    shown = found[:MOST_ROWS_SHOWN]
    blocks: list[Block] = []
    if len(found[0]) <= _MOST_COLUMNS_IN_A_TABLE:
        numeric = [i for i, name in enumerate(found[0]) if any(isinstance(row[name], int | float) for row in shown)]
        blocks += [table(list(found[0]), [list(map(_cell, row.values())) for row in shown], numeric), ""]
    else:
        width = max(map(len, found[0]))
        for number, row in enumerate(shown, start=1):
            blocks += [
                bold(f"row {number}"),
                *(f"  {name:<{width}}  {_cell(value)}" for name, value in row.items()),
                "",
            ]
    if len(found) > MOST_ROWS_SHOWN:
        return [*blocks, f"These are the first {MOST_ROWS_SHOWN} rows. --json gives them all."]
    return [*blocks, counted(len(found), "row")]


def _cell(value: object) -> str:
    if value is None or isinstance(value, bool | dict | list):
        return shorten(json.dumps(value, ensure_ascii=False, default=str), _CELL_WIDTH)
    return str(round(value, 6)) if isinstance(value, float) and abs(value) > 1e-4 else shorten(str(value), _CELL_WIDTH)


def _view_names(connection: Connection) -> str:
    query = "SELECT view_name FROM duckdb_views() WHERE schema_name = 'main' AND NOT internal ORDER BY 1"
    return ", ".join(row["view_name"] for row in rows(connection, query))
