"""A SQLite file as JSON: each table's rows under their primary key, so that row order does not count."""

import hashlib
import json
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any

from judgeflow.digest import digest


def is_sqlite_name(text: str) -> bool:
    return text.lower().endswith((".sqlite", ".sqlite3", ".db"))


def dump_sqlite(path: Path) -> dict[str, Any]:
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
        names = database.execute("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'")
        return {name: _table(database, name) for (name,) in sorted(names.fetchall())}


def _table(database: sqlite3.Connection, name: str) -> dict[str, Any]:
    keys = [key for (key,) in database.execute("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", [name])]
    cursor = database.execute('SELECT * FROM "{}"'.format(name.replace('"', '""')))
    columns = [column[0] for column in cursor.description]
    rows, seen = {}, Counter[str]()
    for values in cursor:
        row = dict(zip(columns, map(_as_json, values), strict=True))
        key = ",".join(str(row[column]) for column in keys) if keys else digest(row, 8)
        seen[key] += 1
        rows[key if seen[key] == 1 else f"{key}#{seen[key]}"] = row
    return dict(sorted(rows.items()))


def _as_json(value: object) -> object:
    if isinstance(value, bytes):
        return f"sha256:{hashlib.sha256(value).hexdigest()}"
    return json.dumps(value) if value in (float("inf"), float("-inf")) else value
