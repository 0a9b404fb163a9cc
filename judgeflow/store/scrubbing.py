"""A Parquet file without the text about some traces. Each column's declaration says what goes."""

import json
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from judgeflow.schemas.columns import Erase
from judgeflow.schemas.layout import Declared, columns_of, holds_text
from judgeflow.schemas.names import NAME_PATTERN
from judgeflow.sql import Row
from judgeflow.store.folder import StoreFolder
from judgeflow.store.parquet import draft_path
from judgeflow.store.redaction import Privacy
from judgeflow.store.tables import RULES, TRACES, StoredTable


@dataclass(frozen=True)
class Forgetting:
    """`categories` are those that a criterion declares. `systems` are named by these traces and by no other."""

    trace_ids: pa.Array
    categories: Collection[str]
    systems: Collection[str] = ()

    @cached_property
    def id_set(self) -> set[str]:
        return set(self.trace_ids.to_pylist())


def declared_categories(folder: StoreFolder, privacy: Privacy) -> set[str]:
    """Those of every rule that labels were given under count too, since a criterion's file may be half written."""
    declared = set(privacy.categories())
    for path in folder.files(RULES):
        for text in pq.ParquetFile(path).read(["categories"])["categories"].to_pylist():
            declared.update(json.loads(text))
    return declared


def holds_users_text(table: StoredTable) -> bool:
    return any(map(holds_text, columns_of(table.row_type)))


def all_forgotten(folder: StoreFolder, privacy: Privacy, paths: Iterable[Path]) -> Forgetting:
    """`paths` are the files of the table of forgotten traces."""
    columns = [_trace_ids(path).combine_chunks() for path in paths]
    return Forgetting(pa.concat_arrays([pa.array([], pa.string()), *columns]), declared_categories(folder, privacy))


def scrubbed(table: StoredTable, path: Path, gone: Forgetting, scratch: Path) -> Path | None:
    """A draft to take the file's place, or None if it has nothing to lose. One row group is in memory at a time."""
    has_ids = "trace_id" in table.schema.names
    if has_ids and not pc.any(pc.is_in(_trace_ids(path), gone.trace_ids)).as_py():
        return None
    draft, changed = draft_path(scratch), False
    with pq.ParquetFile(path) as file, pq.ParquetWriter(draft, table.schema) as writer:
        for group in range(file.num_row_groups):
            rows = _with_every_column(file.read_row_group(group), table.schema)
            clean = _by_column(table, rows, gone) if has_ids else _by_row(table, rows, gone)
            changed = changed or not clean.equals(rows)
            writer.write_table(clean, row_group_size=table.row_group)
    return draft if changed else None


def _trace_ids(path: Path) -> pa.ChunkedArray:
    with pq.ParquetFile(path) as file:
        return file.read(["trace_id"])["trace_id"].cast(pa.string())


def _with_every_column(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    columns = [rows[name] if name in rows.column_names else pa.nulls(len(rows)) for name in schema.names]
    return pa.table(columns, schema.names).cast(schema)


def _by_column(table: StoredTable, rows: pa.Table, gone: Forgetting) -> pa.Table:
    """For a table with a row for each trace, of which retention can erase millions."""
    about = pc.is_in(rows["trace_id"], gone.trace_ids).combine_chunks()
    if table is TRACES:
        return rows.filter(pc.invert(about))
    for place, column in enumerate(columns_of(table.row_type)):
        if not holds_text(column):
            continue
        values = rows[column.name].combine_chunks()
        if column.holds.erase is Erase.ALL:
            clean = pc.if_else(about, pa.scalar(None, column.arrow), values)
        else:
            erased = [_erased(column, value, gone) for value in values.filter(about).to_pylist()]
            clean = pc.replace_with_mask(values, about, pa.array(erased, column.arrow))
        rows = rows.set_column(place, column.name, clean)
    return rows


def _by_row(table: StoredTable, rows: pa.Table, gone: Forgetting) -> pa.Table:
    return pa.Table.from_pylist([_row(table.row_type, row, gone) for row in rows.to_pylist()], table.schema)


def _row(row_type: type[Any], row: Row, gone: Forgetting) -> Row:
    """A row that names traces, itself or in a list of rows, is left alone unless one of them is forgotten."""
    columns = columns_of(row_type)
    parts = [row, *(inner for column in columns if column.inner for inner in row[column.name] or ())]
    named = {part["trace_id"] for part in parts if "trace_id" in part}
    if named and named.isdisjoint(gone.id_set):
        return row
    return {column.name: _erased(column, row[column.name], gone) for column in columns}


def _erased(column: Declared, value: Any, gone: Forgetting) -> Any:
    if value is None:
        return None
    if column.inner:
        return [_row(column.inner, inner, gone) for inner in value]
    match column.holds.erase:
        case Erase.NEVER:
            return value
        case Erase.ALL:
            return None
        case Erase.UNLESS_DECLARED:
            return _if_declared(value, gone)
        case Erase.ALL_BUT_OUTCOMES:
            return _outcomes_alone(value)
        case Erase.EXAMPLES:
            return _edited(value, _clear_examples, gone)
        case Erase.CATEGORY_COUNTS:
            return _edited(value, _clear_category_counts, gone)
        case Erase.IF_IT_RANKS_THEM:
            return None if _ranks_any(json.loads(value), gone.systems) else value


def _if_declared(category: str | None, gone: Forgetting) -> str | None:
    return category if category in gone.categories else None


def _outcomes_alone(text: str) -> str | None:
    """What each member of a stack said. A user's function may have put anything under the same key."""
    details = json.loads(text)
    checks = details.get("checks")
    is_a_stack = list(details) == ["checks"] and isinstance(checks, dict)
    states = ("pass", "fail", "error", "not_applicable", "skipped")
    if is_a_stack and all(re.fullmatch(NAME_PATTERN, name) and said in states for name, said in checks.items()):
        return text
    return None


def _edited(text: str, edit: Callable[[Row, Forgetting], None], gone: Forgetting) -> str:
    document = json.loads(text)
    edit(document, gone)
    return text if document == json.loads(text) else json.dumps(document)


def _clear_examples(definition: Row, gone: Forgetting) -> None:
    for example in definition.get("examples") or ():
        if example["trace_id"] in gone.id_set:
            example.update(note=None, category=_if_declared(example["category"], gone))


def _clear_category_counts(result: Row, gone: Forgetting) -> None:
    if result["kappa"]["on"] == "category":  # or else the counts are of the winners of pairs
        for cell in result["categories"]:
            cell.update(human=_if_declared(cell["human"], gone), grader=_if_declared(cell["grader"], gone))


def _ranks_any(finding: Row, systems: Collection[str]) -> bool:
    if not systems or "systems" not in finding:
        return False
    # A ranking that was refused names systems in its reason alone.
    return not finding["systems"] or any(one["system"] in systems for one in finding["systems"])
