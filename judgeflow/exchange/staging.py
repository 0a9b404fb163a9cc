"""A file's rows in the shape of the traces table, each with its problem if it has one."""

import json
import re
from collections.abc import Collection, Mapping

import numpy as np
import pyarrow as pa

from judgeflow.exchange.reading.column import Column
from judgeflow.exchange.reading.files import LARGEST_TRACE
from judgeflow.exchange.reading.mapping import likely, map_columns
from judgeflow.exchange.reading.records import TOO_DEEP, TOO_LARGE, spelling
from judgeflow.exchange.reading.table import Table
from judgeflow.exchange.reading.times import time_in_sql
from judgeflow.exchange.sheet import ROUNDED_ID
from judgeflow.json_text import DEEPEST_NESTING
from judgeflow.schemas.columns import Redact
from judgeflow.schemas.layout import columns_of
from judgeflow.schemas.rows import TraceRow
from judgeflow.sql import Connection, in_python, literal
from judgeflow.store.redaction import Redactor
from judgeflow.traces.messages.columns import read_in_sql
from judgeflow.traces.messages.typed import read_typed, widened

PAIR_FIELDS = ("output_1", "output_2", "system_1", "system_2")
TRACE_FIELDS = (
    "trace_id", "time", "group", "input", "output", "reference", "messages", "system", "state", "attachments",
    *PAIR_FIELDS,
)  # fmt: skip
CONTENT_FIELDS = ("output", "input", "messages", "state", "output_1")

_CONVERSATIONS = ("conversations", "conversation", "contents")  # as ShareGPT and Gemini name them
_NESTING = ("messages", "system_prompt", "state", "metadata")
_TEXTS = ("input", "output", "output_1", "output_2", *_NESTING)
_ALL_BUT_BRACKETS = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?|[^"\[\]{}]+')
_RARER_FIELDS = f"""CASE WHEN coalesce({", ".join(PAIR_FIELDS)}, attachments[1], files) IS NOT NULL
    THEN json_array({", ".join(PAIR_FIELDS)}, attachments, files) END"""
_NO_COLUMN = Column("NULL", "VARCHAR")


def fields_in(table: Table, named: Mapping[str, str]) -> dict[str, str]:
    """The column of each field of a trace that the table has."""
    mapped = map_columns(table, TRACE_FIELDS, named)
    conversation = next((name for name in _CONVERSATIONS if name in table.columns), None)
    if conversation and not mapped.keys() & CONTENT_FIELDS and "messages" not in named:
        mapped["messages"] = conversation
    if "messages" not in mapped and "system" not in named:
        mapped.pop("system", None)  # beside plain answers it often names the model, which would bias a judge
    return mapped


def has_content(table: Table, mapped: Mapping[str, str], named: Mapping[str, str]) -> bool:
    """A recording may be all that there is, unless a column beside it looks like a question that wants mapping."""
    has_unmapped_text = any(likely(table, field) for field in ("input", "output", "messages"))
    are_files_enough = "attachments" in mapped and ("attachments" in named or not has_unmapped_text)
    return bool(mapped.keys() & CONTENT_FIELDS) or are_files_enough


def metadata_columns(table: Table, mapped: Mapping[str, str], answers: Collection[str]) -> list[str]:
    # `system` may name the system under test, so it stays in the metadata as well, as an annotator's name does.
    used = {column for field, column in mapped.items() if field not in ("system", "annotator")}
    return sorted(table.columns.keys() - used - set(answers) - table.nested)


def staging_query(
    table: Table,
    mapped: Mapping[str, str],
    metadata: list[str],
    files: str,
    connection: Connection,
    redactor: Redactor,
    *,
    needs_ids: bool = True,
) -> str:
    """`files` is SQL for the content of the files that a row names. `run_hash` leaves the metadata out."""
    pair = ", ".join(PAIR_FIELDS)
    column = {
        field: table.columns[mapped[field]] if field in mapped else _NO_COLUMN for field in (*TRACE_FIELDS, "annotator")
    }
    # Measuring is slow, and the reader of messages stops at the same depth.
    too_deep = " OR ".join(_too_deep(connection, name) for name in _NESTING if name != "messages")
    emptied = ", ".join(f"CASE WHEN excess IS NULL THEN {name} END AS {name}" for name in _NESTING)
    messages = column["messages"]
    read = read_in_sql(connection, "messages", "system_prompt", padded=messages.is_nested)
    typed = None if redactor or "system" in mapped else widened(messages.sql, messages.type)
    if typed:
        read = read_typed("typed_messages", otherwise=read)
    rows = table.rows(connection, unhashed=mapped.get("messages"))
    # A float keeps its ".0" where the text that it is compared with has it too.
    output = column["output"].without_point_zero(
        unless=f"list_contains({_references(column['reference'])}::VARCHAR[], {column['output'].text})"
    )
    run = f"strlen(hashed_output), ':', hashed_output, strlen(messages), ':', messages, {_RARER_FIELDS}"
    return rf"""
        WITH given AS (
            SELECT part, row,
                {_trimmed(column["trace_id"].without_point_zero())} AS trace_id,
                {_trimmed(column["trace_id"].text)} AS id_as_given,
                {_trimmed(column["group"].without_point_zero())} AS "group",
                {_trimmed(column["time"].without_point_zero())} AS time_text,
                md5({column["annotator"].filled.text}) AS annotator,
                {column["input"].without_point_zero()} AS input,
                {output} AS output,
                {_references(column["reference"], column["output"])} AS reference,
                {messages.filled.text} AS messages,
                {typed or "NULL"} AS typed_messages,
                {column["system"].filled.json}::VARCHAR AS system_prompt,
                {column["state"].filled.text} AS state,
                {_references(column["attachments"])}::VARCHAR[] AS attachments,
                {", ".join(f"{column[field].without_point_zero()} AS {field}" for field in PAIR_FIELDS)},
                {_metadata(table, metadata)} AS metadata,
                {_bad_value(column)} AS bad_value
            FROM {rows}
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
            SELECT *, {read} AS _read, {time_in_sql(connection, "time_text")} AS _time FROM cleaned
        ), shaped AS (
            SELECT * REPLACE (
                coalesce({_unless_blank("input", column)}, _read.input, input) AS input,
                coalesce({_unless_blank("output", column)}, _read.output, output) AS output,
                CASE WHEN json_valid(state) THEN state ELSE to_json(state)::VARCHAR END AS state
            ),
                coalesce({_unless_blank("input", column)}, _read.hashed_input, input) AS hashed_input,
                coalesce({_unless_blank("output", column)}, _read.hashed_output, output) AS hashed_output
            FROM parsed
        )
        SELECT part, row, trace_id, _time.time AS "time", "group", input, output, reference, messages,
            _read.steps AS steps, state, metadata, {pair}, attachments, files, time_text, id_as_given, annotator,
            coalesce(_read.is_partly_unread, false) AS is_partly_unread,
            md5(concat(json_array(hashed_input, reference, state, metadata), {run})) AS content_hash,
            CASE WHEN annotator NOT NULL THEN md5(concat(json_array(hashed_input, reference, state), {run})) END
                AS run_hash,
            CASE
                WHEN excess IS NOT NULL THEN excess
                WHEN bad_value IS NOT NULL THEN bad_value
                WHEN {needs_ids and "trace_id" in mapped} AND trace_id IS NULL THEN 'it has no trace_id'
                WHEN {column["trace_id"].type == "CELL"} AND regexp_full_match(trace_id, {literal(ROUNDED_ID)})
                    THEN 'trace_id ' || trace_id || ' is a number that a spreadsheet rounded; format ids as text'
                WHEN {"input" in mapped} AND messages IS NULL
                    AND concat(input, output, output_1, state, attachments[1]) = ''
                    THEN 'it has an id and nothing to grade; remove it if it is a total or a footer'
                WHEN messages IS NOT NULL AND NOT _read.is_list THEN
                    CASE WHEN {_too_deep(connection, "messages")} THEN '{TOO_DEEP}'
                        ELSE 'messages is not a JSON list' END
                WHEN _time.problem IS NOT NULL THEN _time.problem
                WHEN {column["reference"].type == "CELL"} AND regexp_full_match(reference[1], '\[''.*''\]')
                    THEN 'reference looks like a Python list; write it as JSON, as in ["a", "b"]'
            END AS problem
        FROM shaped
    """


def _bad_value(column: Mapping[str, Column]) -> str:
    binary = (
        f"WHEN {column[field].is_binary} THEN '{field} holds bytes that are not UTF-8 text; decode them with --query'"
        for field in ("trace_id", "input", "output", "reference", "messages", "output_1", "output_2")
    )
    return f"""CASE
        WHEN {column["trace_id"].is_structure}
            THEN 'trace_id is a list or an object; if the row holds several traces, take it apart with --query'
        WHEN {column["trace_id"].is_inexact} THEN 'trace_id is a float too large to be exact; save ids as text'
        {" ".join(binary)}
    END"""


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


def _trimmed(text: str) -> str:
    return f"nullif(trim({text}, ' ' || chr(9) || chr(10) || chr(13) || chr(160)), '')"


def _unless_blank(field: str, column: Mapping[str, Column]) -> str:
    """A sheet cannot tell an empty cell from none, so there the messages fill it in."""
    return Column(field, column[field].type).filled.sql


def _references(column: Column, output: Column = _NO_COLUMN) -> str:
    """A list is several references. So is text that spells a JSON list of strings, which is how a sheet holds one."""
    text = column.filled.text
    if column.type == "JSON":
        is_list = f"{column.sql} ^@ '['"
    elif column.type.endswith("]"):
        is_list = "true"
    else:
        is_list = rf"""regexp_matches({text}, '^\[\s*["\]]') AND json_valid({text})"""

    def spelt(one: Column) -> str:
        return one.without_point_zero(unless=f"{one.text} = {output.without_point_zero()}")

    each = f"""[{spelt(Column("one", "JSON"))} FOR one IN from_json({text}, '["JSON"]')]"""
    several = f"list_filter({each}, lambda one: one IS NOT NULL)"
    return f"CASE WHEN {is_list} THEN nullif({several}, []) WHEN {text} IS NOT NULL THEN [{spelt(column.filled)}] END"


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
