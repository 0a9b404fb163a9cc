"""Which column of a file holds which field."""

import shlex
from collections.abc import Mapping, Sequence

from judgeflow.errors import JudgeflowError, suggest
from judgeflow.ingest.records import spelling
from judgeflow.ingest.table import Table


def map_columns(table: Table, fields: Sequence[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """Field to column. A column named like its field needs no choosing, and an empty choice leaves it out."""
    for field in chosen:
        if field not in fields:
            raise JudgeflowError(f'--map {field}=...: there is no field "{field}". {suggest(field, fields)}')
    mapped = {}
    for field, name in chosen.items():
        if column := name and _find(table, name):
            mapped[field] = column
        elif name:
            raise JudgeflowError(f'{table.path} has no column "{name}". {suggest(name, table.columns)}')
    for field in fields:
        if field not in chosen and (column := _find(table, field)) and column not in mapped.values():
            mapped[field] = column
    return {field: mapped[field] for field in fields if field in mapped}


def require(table: Table, mapped: Mapping[str, str], *alternatives: str) -> None:
    if mapped.keys() & alternatives:
        return
    field = alternatives[0]
    likely = [name for name in table.columns if field == "trace_id" and spelling(name).endswith("id")]
    raise JudgeflowError(
        f"{table.path} has no {' or '.join(alternatives)} column. Its columns are: {', '.join(table.columns)}.\n"
        f"Say which holds it, as in --map {field}={shlex.quote(likely[0]) if likely else 'COLUMN'}."
    )


def _find(table: Table, name: str) -> str | None:
    if name in table.columns:
        return name
    alike = [column for column in table.columns if spelling(column) == spelling(name)]
    if len(alike) > 1:
        raise JudgeflowError(f"{table.path}: {' and '.join(alike)} could both be {name}. Choose one with --map.")
    return alike[0] if alike else None
