"""The ways that one JSON object can hold a whole table."""

from collections.abc import Callable, Iterable
from typing import Any

from judgeflow.traces.messages.reader import are_messages


def rows_in(document: dict[str, Any], is_expected: Callable[[str], bool]) -> list[Any]:
    """The object itself, if it is one row. `is_expected` tells the name of a wanted column."""
    values = list(document.values())
    if {"columns", "data"} <= document.keys() <= {"columns", "data", "index"} and _is_grid(document):
        rows = [dict(zip(map(str, document["columns"]), row, strict=True)) for row in document["data"]]
        return _with_ids(rows, document.get("index") or ())
    if _are_columns(values):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    is_named = any(map(is_expected, document))
    if _have_the_same_keys(values):
        inner = list(values[0])
        if not is_named and (_are_positions(document) or any(map(is_expected, inner))):
            return _with_ids(values, document)
        if _are_positions(inner) or (len(inner) > 1 and len(values) > 1):
            return _with_ids([{name: column[key] for name, column in document.items()} for key in inner], inner)
    lists = [value for value in values if isinstance(value, list) and all(isinstance(row, dict) for row in value)]
    if is_named or len(lists) != 1:
        return [document]
    is_one_run = are_messages(lists[0]) and not any(is_expected(key) for key in lists[0][0] if key != "id")
    return [document] if is_one_run else lists[0]


def _is_grid(document: dict[str, Any]) -> bool:
    columns, data = document["columns"], document["data"]
    are_lists = isinstance(columns, list) and isinstance(data, list)
    return are_lists and all(isinstance(row, list) and len(row) == len(columns) for row in data)


def _are_columns(values: list[Any]) -> bool:
    """Lists of one length. One trace's messages are a list too, as are the rows that an object wraps."""
    if not all(isinstance(value, list) for value in values) or len(set(map(len, values))) != 1:
        return False
    has_cells = any(not isinstance(cell, dict) for column in values for cell in column)
    return has_cells and not any(map(are_messages, values))


def _have_the_same_keys(values: list[Any]) -> bool:
    return bool(values) and all(
        isinstance(value, dict) and value and value.keys() == values[0].keys() for value in values
    )


def _are_positions(index: Iterable[object]) -> bool:
    return all(str(key).isdecimal() for key in index)


def _with_ids(rows: list[dict[str, Any]], index: Iterable[object]) -> list[dict[str, Any]]:
    """pandas leaves out the name of its index, which holds the ids unless it just counts the rows."""
    if _are_positions(index):
        return rows
    return [{"id": key, **row} for key, row in zip(index, rows, strict=False)]
