"""Bringing traces in."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support.user import User, planted

ROWS = [
    {"trace_id": "007", "input": 'Größe, "quoted"', "output": "N/A"},
    {"trace_id": "7", "input": "two\nlines", "output": "1.10"},
    {"trace_id": "1e3", "input": "null", "output": ""},
]


def write(user, suffix, rows):
    name = f"traces.{suffix}"
    match suffix:
        case "parquet":
            pq.write_table(pa.Table.from_pylist(rows), user.folder / name)
        case "json":
            user.write(name, json.dumps(rows).encode())
        case "jsonl":
            user.jsonl(name, rows)
        case "csv":
            user.csv(name, [list(rows[0]), *(row.values() for row in rows)])
    return name


def test_every_format_holds_the_same_text(user):
    assert user.json("ingest", write(user, "csv", ROWS))["added"] == 3
    for suffix in ("csv", "json", "jsonl", "parquet"):
        again = user.json("ingest", write(user, suffix, ROWS))
        assert (again["added"], again["unchanged"]) == (0, 3)
    assert user.sql("select trace_id, input, output from traces order by length(output) = 0, trace_id") == ROWS


@settings(max_examples=6, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text(), min_size=10, max_size=30), st.sampled_from(["jsonl", "parquet"]))
def test_any_text_comes_back_unchanged(tmp_path_factory, outputs, suffix):
    user = User(tmp_path_factory.mktemp("any-text"))
    user.run("init")
    user.run("ingest", write(user, suffix, [{"trace_id": f"{i:02}", "output": text} for i, text in enumerate(outputs)]))
    assert user.column("select output from traces order by trace_id") == outputs


def test_openai_and_anthropic_messages_give_the_same_steps(user):
    ask, reply = {"role": "user", "content": "Weather?"}, {"role": "assistant", "content": "Rain."}
    call = {"id": "c1", "type": "function", "function": {"name": "look", "arguments": '{"city":"Oslo"}'}}
    use = {"type": "tool_use", "id": "c1", "name": "look", "input": {"city": "Oslo"}}
    result = {"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": "wet"}]}
    shapes = {
        "openai": [
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "c1", "content": "wet"},
        ],
        "anthropic": [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}],
    }
    user.ingest([{"trace_id": name, "messages": [ask, *middle, reply]} for name, middle in shapes.items()])
    for name in shapes:
        columns = "role, content, tool_name, tool_arguments"
        steps = user.sql(f"select {columns} from steps where trace_id = '{name}' order by step")
        assert [tuple(step.values()) for step in steps] == [
            ("user", "Weather?", None, None),
            ("assistant", None, "look", '{"city":"Oslo"}'),
            ("tool", "wet", None, None),
            ("assistant", "Rain.", None, None),
        ]
    assert user.sql("select distinct input, output from traces") == [{"input": "Weather?", "output": "Rain."}]


def test_mapping_references_and_metadata(user):
    rows = [{"ID": 1, "answer": "x", "gold": ["x", "y"], "model": "m", "metadata": {"lang": "nb"}}]
    assert "--map output=answer --map reference=gold" in user.refused("ingest", user.jsonl("t.jsonl", rows))
    assert 'Did you mean "answer"?' in user.refused("ingest t.jsonl --map trace_id=id --map output=anser")
    user.run("ingest t.jsonl --map trace_id=id --map output=answer --map reference=gold --dataset prod")
    assert user.sql("select trace_id, dataset, reference, metadata from traces") == [
        {"trace_id": "1", "dataset": "prod", "reference": ["x", "y"], "metadata": {"lang": "nb", "model": "m"}}
    ]


def test_bad_rows_are_all_listed_and_nothing_is_stored(user):
    lines = [
        '{"trace_id": "a", "output": "x"}',
        '{"output": "x"}',
        "",
        "{broken",
        '{"trace_id": "a", "output": "y"}',
        '{"trace_id": "b", "messages": "hello"}',
        '{"trace_id": "c", "output": "x", "time": "03/04/2026"}',
    ]
    said = user.refused("ingest", user.write("t.jsonl", "\n".join(lines)))
    for row, problem in {2: "it has no trace_id", 4: "it is not JSON", 5: "trace a", 6: "messages", 7: "time"}.items():
        assert f"row {row}: {problem}" in said
    assert user.sql("from traces") == []


def test_replacing_a_trace_sets_its_labels_and_verdicts_aside(certified):
    [trace_id] = certified.column("select min(trace_id) from verdicts")
    changed = [{"trace_id": trace_id, "output": "Something else."}]
    assert "--replace" in certified.refused("ingest", certified.jsonl("new.jsonl", changed))
    assert certified.ingest(changed, "--replace")["replaced"] == 1
    for view, rows in {"traces": 1, "labels": 0, "verdicts": 0, "label_history": 1, "verdict_history": 1}.items():
        assert certified.column(f"select count(*) from {view} where trace_id = '{trace_id}'") == [rows]


def test_times_in_any_plain_spelling(user):
    spellings = [
        "2026-03-31T14:05:00Z",
        "2026-03-31 16:05+02:00",
        "31/03/2026 14:05",
        "Mar 31, 2026 2:05 PM",
        1774965900,
    ]
    user.ingest([{**planted(f"t{i}", "pass"), "time": time} for i, time in enumerate(spellings)])
    assert user.column('select distinct "time" from traces') == ["2026-03-31T14:05:00Z"]


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("t.parquet", b"not parquet", "is damaged"),
        ("t.csv", b"", "has no rows"),
        ("t.json", b"[{", "not valid JSON"),
        ("t.docx", b"x", "has no rows"),
        ("t.csv", b'trace_id,output\na,"open', "quotes do not pair up"),
    ],
)
def test_unreadable_files(user, name, content, complaint):
    assert complaint in user.refused("ingest", user.write(name, content))


def test_tool_calls_as_loggers_write_them(user):
    call = {"id": "c1", "function": {"name": "delete_user", "arguments": "{}"}}
    shapes = [{"tool_calls": call}, {"tool_calls": json.dumps([call])}, {"toolCalls": [{"toolName": "delete_user"}]}]
    user.ingest([{"trace_id": str(i), "messages": [{"role": "assistant", **shape}]} for i, shape in enumerate(shapes)])
    assert user.column("select tool_name from steps") == ["delete_user"] * 3
    broken = [{"trace_id": "x", "messages": [{"role": "assistant", "tool_calls": "delete_user()"}]}]
    assert user.ingest(broken)["not_understood"][0]["example"] == '{"tool_call":"delete_user()"}'


def test_a_system_column_beside_plain_answers_reaches_a_judge_only_when_mapped(user):
    user.ingest([{"trace_id": "a", "system": "model-7", "input": "Hi", "output": "Hello"}])
    user.ingest([{"trace_id": "b", "system": "Be brief.", "input": "Hi", "output": "Hello"}], "--map system=system")
    assert "model-7" not in user.json("show a")["transcript"]
    assert user.json("show b")["transcript"].startswith("[1] system: Be brief.\n[2] input: Hi")


def test_odd_keys_footers_and_conflicts(user):
    user.ingest([{"trace_id": "a", "output": "x", "k\ud83d": 1}])
    assert user.json("show a")["metadata"] == {"k?": 1}
    assert "different content (metadata)" in user.refused("ingest", user.write("t.csv", "trace_id,output\na,x\n"))
    footer = user.write("t.csv", "trace_id,input,output\nb,q,x\nTotal,,\n")
    assert "row 3: it has an id and nothing to grade" in user.refused("ingest", footer)


def test_a_row_nested_too_deep_is_refused_beside_allowed_files(user):
    user.write("deep.jsonl", '{"output": "a", "metadata": {"a": ' + "[" * 300 + "]" * 300 + "}}\n")

    assert "levels deep" in user.refused("ingest deep.jsonl --allow-files .")
