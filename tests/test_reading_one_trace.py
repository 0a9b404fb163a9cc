"""The short cuts that an evaluator takes must read a trace as `ingest` does."""

import json
from pathlib import Path
from threading import Lock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judgeflow.engine.prepared import RowScan
from judgeflow.exchange.in_memory import TraceReader
from judgeflow.project.folder import ProjectFolder
from judgeflow.schemas.layout import arrow_schema
from judgeflow.schemas.records import Step
from judgeflow.schemas.rows import TraceRow
from judgeflow.sql import open_duckdb, sql_type
from judgeflow.store.redaction import Redactor

AWKWARD = [
    "'",
    '"',
    "\\",
    "\0",
    "\x1b",
    "\n",
    " ",
    "\xa0",
    "NULL",
    "[",
    "}",
    ",",
    "é",
    "😀",
    "4.0",
    "a@b.co",
    "\\u001b",
]
TEXT = st.lists(st.sampled_from(AWKWARD), max_size=5).map("".join)
SCALAR = TEXT | st.sampled_from([None, True, 0, -7, 2**70, 0.5, 4.0, 1e-7, 1e22, float("nan")])
VALUE = st.recursive(SCALAR, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3))
MESSAGES = st.lists(st.fixed_dictionaries({"role": st.sampled_from(["user", "assistant"]), "content": TEXT}))
TIMES = ["2026-03-01", "2026-03-01T10:00:00.123456789+01:00", "1 March 2026 3:05 pm", 1767225600, 1767225600.25]
RECORDS = st.fixed_dictionaries(
    {"input": VALUE.filter(lambda value: value not in (None, "") and value == value)},
    optional={
        **dict.fromkeys(("output", "reference", "system", "Tag", "output_1"), VALUE),
        **dict.fromkeys(("state", "metadata"), st.dictionaries(TEXT, VALUE, max_size=3)),
        "group": SCALAR,
        "messages": MESSAGES,
        "attachments": TEXT,
        "time": st.sampled_from(TIMES),
    },
)
KEYS = (
    "input",
    "output",
    "reference",
    "system",
    "state",
    "metadata",
    "Tag",
    "output_1",
    "group",
    "attachments",
    "time",
)


def reader_of(folder, settings=""):
    (folder / "judgeflow.yaml").write_text(settings)
    return TraceReader({}, "default", Redactor(ProjectFolder(folder)))


def read_both_ways(reader, records, folder):
    (folder / "all.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return reader.records(records), reader.table(folder / "all.jsonl")


@pytest.mark.parametrize("redaction", ["", "redact: {emails: true}"])
@settings(max_examples=4)
@given(st.lists(RECORDS, min_size=25, max_size=25), st.booleans())
def test_a_record_gives_the_row_that_its_file_would(tmp_path_factory, redaction, records, have_messages):
    folder = tmp_path_factory.mktemp("records")
    # A file's rows share their columns.
    whole = [{"id": number, **dict.fromkeys((*KEYS, "messages")), **one} for number, one in enumerate(records)]
    whole = [{key: one[key] for key in one if have_messages or key != "messages"} for one in whole]
    one_by_one, from_the_file = read_both_ways(reader_of(folder, redaction), whole, folder)
    assert one_by_one == from_the_file


def test_so_does_every_shape_of_message(tmp_path):
    samples = [json.loads(path.read_text()) for path in sorted(Path("tests/samples/messages").glob("*.json"))]
    records = [
        {"id": number, "system": None, **(one if isinstance(one, dict) else {"messages": one})}
        for number, one in enumerate(samples)
    ]
    one_by_one, from_the_file = read_both_ways(reader_of(tmp_path), records, tmp_path)
    assert one_by_one == from_the_file and all(row.steps for row in one_by_one)


@pytest.fixture(scope="module")
def echo():
    types = {name: sql_type(arrow_schema(TraceRow).field(name).type) for name in ("output", "reference", "steps")}
    return RowScan(open_duckdb(), types).prepare(list(types), Lock())


MAYBE = TEXT | st.none()


@given(
    MAYBE, st.lists(TEXT), st.lists(st.builds(Step, TEXT, st.just("text"), MAYBE, MAYBE, MAYBE, MAYBE, st.booleans()))
)
def test_any_text_reaches_the_prepared_query_as_it_is(echo, output, reference, steps):
    row = TraceRow(trace_id="t", content_hash="", output=output, reference=reference, steps=steps)
    assert echo(row) == (output, reference, list(map(vars, steps)))
