"""A file's rows in the shape of the traces table, each with its problem if it has one."""

import json
import re
from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from judgeflow.exchange.reading.files import DEEPEST_NESTING, LARGEST_TRACE
from judgeflow.exchange.reading.records import TOO_DEEP, TOO_LARGE, spelling
from judgeflow.exchange.reading.table import Column, Table
from judgeflow.exchange.sheet import ROUNDED_ID
from judgeflow.schemas.columns import Redact
from judgeflow.schemas.layout import columns_of
from judgeflow.schemas.rows import TraceRow
from judgeflow.sql import Connection, in_python, literal
from judgeflow.store.redaction import Redactor

PAIR_FIELDS = ("output_1", "output_2", "system_1", "system_2")
TRACE_FIELDS = (
    "trace_id", "time", "group", "input", "output", "reference", "messages", "system", "state", "attachments",
    *PAIR_FIELDS,
)  # fmt: skip

_NESTING = ("messages", "system_prompt", "state", "metadata")
_TEXTS = ("input", "output", "output_1", "output_2", *_NESTING)
_ALL_BUT_BRACKETS = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?|[^"\[\]{}]+')
_NO_COLUMN = Column("NULL", "VARCHAR")
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_NAMED_MONTHS = ("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y")


def metadata_columns(table: Table, mapped: Mapping[str, str]) -> list[str]:
    # `system` may name the system under test, so it stays in the metadata as well.
    used = {column for field, column in mapped.items() if field != "system"}
    return sorted(table.columns.keys() - used - table.nested)


def staging_query(
    table: Table, mapped: Mapping[str, str], files: str, connection: Connection, redactor: Redactor
) -> str:
    """`files` is SQL for the content of the files that a row names."""
    pair = ", ".join(PAIR_FIELDS)
    column = {field: table.columns[mapped[field]] if field in mapped else _NO_COLUMN for field in TRACE_FIELDS}
    too_deep = " OR ".join(_too_deep(connection, name) for name in _NESTING)
    emptied = ", ".join(f"CASE WHEN excess IS NULL THEN {name} END AS {name}" for name in _NESTING)
    return rf"""
        WITH given AS (
            SELECT row,
                {_trimmed(column["trace_id"])} AS trace_id,
                {_trimmed(column["group"])} AS "group",
                {_trimmed(column["time"])} AS time_text,
                {column["input"].text} AS input,
                {column["output"].text} AS output,
                {_references(column["reference"])} AS reference,
                {column["messages"].filled.text} AS messages,
                {column["system"].filled.json}::VARCHAR AS system_prompt,
                {column["state"].filled.text} AS state,
                {_references(column["attachments"])}::VARCHAR[] AS attachments,
                {", ".join(f"{column[field].text} AS {field}" for field in PAIR_FIELDS)},
                {_metadata(table, metadata_columns(table, mapped))} AS metadata
            FROM {table.sql}
        ), measured AS (
            SELECT *, CASE
                WHEN {" + ".join(f"coalesce(strlen({name}), 0)" for name in _TEXTS)} > {LARGEST_TRACE} THEN
                    '{TOO_LARGE}'
                WHEN {too_deep} THEN '{TOO_DEEP}'
            END AS excess FROM given
        ), opened AS (
            SELECT *, {files} AS files FROM (SELECT * REPLACE ({emptied}) FROM measured)
        ), cleaned AS (
            SELECT * REPLACE ({_redacted(connection, redactor)}) FROM opened
        ), parsed AS (
            SELECT *,
                CASE WHEN messages IS NOT NULL AND json_valid(messages) AND json_type(messages) = 'ARRAY'
                    THEN steps_by_message(messages) END AS by_message,
                {_parse_time("%d/%m/%Y")} AS day_first,
                {_parse_time("%m/%d/%Y")} AS month_first
            FROM cleaned
        ), shaped AS (
            SELECT * REPLACE (
                    coalesce({_unless_blank("input", column)}, said_by('user', by_message)[1], input) AS input,
                    coalesce({_unless_blank("output", column)}, said_by('assistant', by_message)[-1], output)
                        AS output,
                    CASE WHEN json_valid(state) THEN state ELSE to_json(state)::VARCHAR END AS state
                ),
                CASE WHEN system_prompt IS NULL THEN flatten(by_message)
                    ELSE list_prepend(make_step('system', 'text', result_text(system_prompt::JSON)),
                        flatten(by_message))
                END AS steps,
                coalesce(day_first, month_first) AS "time"
            FROM parsed
        )
        SELECT row, trace_id, "time", "group", input, output, reference, messages, steps, state, metadata,
            {pair}, attachments, files, time_text,
            md5(concat(
                json_array(input, reference, state, metadata), strlen(output), ':', output, strlen(messages), ':',
                    messages,
                CASE WHEN coalesce({pair}, attachments[1], files) IS NOT NULL
                    THEN json_array({pair}, attachments, files) END
            )) AS content_hash,
            CASE
                WHEN excess IS NOT NULL THEN excess
                WHEN {"trace_id" in mapped} AND trace_id IS NULL THEN 'it has no trace_id'
                WHEN {column["trace_id"].type == "CELL"} AND regexp_full_match(trace_id, {literal(ROUNDED_ID)})
                    THEN 'trace_id ' || trace_id || ' is a number that a spreadsheet rounded; format ids as text'
                WHEN {"input" in mapped} AND concat(input, output, output_1, messages, state, attachments[1]) = ''
                    THEN 'it has an id and nothing to grade; remove it if it is a total or a footer'
                WHEN messages IS NOT NULL AND by_message IS NULL THEN 'messages is not a JSON list'
                WHEN steps_problem(steps) IS NOT NULL THEN steps_problem(steps)
                WHEN time_text IS NOT NULL AND "time" IS NULL
                    THEN 'time "' || time_text[:40] || '" is not a date; write it as 2026-03-31 14:05, '
                        || 'or pass --map time= if the column means something else'
                WHEN day_first <> month_first
                    THEN 'time "' || time_text || '" could be day or month first; write it as 2026-03-31'
                WHEN {column["reference"].type == "CELL"} AND regexp_full_match(reference[1], '\[''.*''\]')
                    THEN 'reference looks like a Python list; write it as JSON, as in ["a", "b"]'
            END AS problem
        FROM shaped
    """


def _too_deep(connection: Connection, name: str) -> str:
    """Only text with enough brackets is worth measuring."""

    def is_too_deep(text: str | None) -> bool:
        brackets = np.frombuffer(_ALL_BUT_BRACKETS.sub("", text or "").encode(), np.uint8)
        return bool(np.where(np.isin(brackets, list(b"[{")), 1, -1).cumsum().max(initial=0) > DEEPEST_NESTING)

    enough = f"strlen({name}) - strlen(replace(replace({name}, '{{', ''), '[', '')) > {DEEPEST_NESTING}"
    return f"CASE WHEN {enough} THEN {in_python(connection, is_too_deep, pa.bool_(), name)} END"


def _redacted(connection: Connection, redactor: Redactor) -> str:
    """Before the content is hashed, and before the steps are made from the messages."""
    texts = [column for column in columns_of(TraceRow) if column.holds.redact is not Redact.NEVER]
    given = {column.name: column for column in texts if column.name != "source"}  # which is added last
    given["system_prompt"] = given["messages"]  # which it joins
    return ", ".join(
        f'{redactor.sql(connection, column, json.dumps(name))} AS "{name}"' for name, column in given.items()
    )


def _trimmed(column: Column) -> str:
    return f"nullif(trim({column.text}, ' ' || chr(9) || chr(10) || chr(13) || chr(160)), '')"


def _unless_blank(field: str, column: Mapping[str, Column]) -> str:
    """A sheet cannot tell an empty cell from none, so there the messages fill it in."""
    return Column(field, column[field].type).filled.sql


def _references(column: Column) -> str:
    """A list is several references. So is text that spells a JSON list of strings, which is how a sheet holds one."""
    text = column.filled.text
    if column.type == "JSON":
        is_list = f"{column.sql} ^@ '['"
    elif column.type.endswith("]"):
        is_list = "true"
    else:
        is_list = rf"""regexp_matches({text}, '^\[\s*["\]]') AND json_valid({text})"""
    several = f"""list_filter(from_json({text}, '["VARCHAR"]'), lambda r: r IS NOT NULL)"""
    return f"CASE WHEN {is_list} THEN nullif({several}, []) WHEN {text} IS NOT NULL THEN [{text}] END"


def _metadata(table: Table, names: list[str]) -> str:
    """A JSON object without its nulls, so that a column added to a file changes no earlier row's hash."""
    nested = next((name for name in names if spelling(name) == "metadata"), None)

    def as_object(columns: list[str]) -> str:
        pairs = (f"{literal(json.dumps(name) + ':')} || {table.columns[name].filled.json}" for name in columns)
        return f"""'{{' || concat_ws(',', {", ".join(["NULL", *pairs])}) || '}}'"""

    if nested is None:
        return as_object(names)
    text, others = table.columns[nested].text, as_object([name for name in names if name != nested])
    return f"""CASE WHEN {text} ^@ '{{' AND json_valid({text}) THEN json_merge_patch({text}, {others})::VARCHAR
        ELSE {as_object(names)} END"""


def _parse_time(numeric_date: str) -> str:
    """ISO 8601, Unix time, a named month, or a numeric date in the given order. No zone means UTC."""
    dates = (*_NAMED_MONTHS, *(numeric_date.replace("/", separator) for separator in "/.-"))
    formats = ", ".join(literal(date + clock) for date in dates for clock in _CLOCKS)
    return rf"""CASE
        WHEN time_text IS NULL THEN NULL
        WHEN regexp_matches(time_text, '^\d{{4}}[-/]') THEN try_cast(time_text AS TIMESTAMPTZ)
        WHEN regexp_full_match(time_text, '\d{{10}}(\.\d+)?') THEN to_timestamp(time_text::DOUBLE)
        WHEN regexp_full_match(time_text, '\d{{13}}|\d{{16}}|\d{{19}}')
            THEN make_timestamptz(rpad(time_text[:16], 16, '0')::BIGINT)
        WHEN regexp_matches(time_text, '\b\d{{4}}\b') THEN try_strptime(time_text, [{formats}])::TIMESTAMPTZ
    END"""
