"""The rows of a user's query."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from judgeflow.errors import counted, shorten
from judgeflow.render.terminal import Block, bold, table

MOST_ROWS_SHOWN = 200
_MOST_COLUMNS_IN_A_TABLE = 10
_CELL_WIDTH = 300


def query_result(found: Sequence[Mapping[str, Any]]) -> list[Block]:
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
