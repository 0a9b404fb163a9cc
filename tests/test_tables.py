"""Tables as libraries and jobs really save them."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

import judgeflow
from support.user import counts

TABLES = Path(__file__).parent / "samples" / "tables"
COLUMNS = {"id": ["a", "b", "c"], "output": ["x", "y", "z"], "human": ["pass", "fail", None]}
STORED = "select [trace_id, output, outcome] from traces left join labels using (trace_id) order by 1"
AS_GIVEN = [["a", "x", "pass"], ["b", "y", "fail"], ["c", "z", None]]


def parquet(user, name, columns):
    (user.folder / name).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), user.folder / name)
    return name


@pytest.mark.parametrize("path", sorted(TABLES.iterdir()), ids=lambda path: path.name)
def test_what_pandas_and_hugging_face_save(user, path):
    user.run("ingest --human human", path)
    assert user.column(STORED) == AS_GIVEN
    if path.name.startswith("datasets"):
        assert user.json("show a")["metadata"]["votes"] == ["pass", "fail"]


def test_a_dict_of_lists_is_a_table_and_one_trace_is_not(user):
    user.run("ingest --human human", user.write("columns.json", json.dumps(COLUMNS)))
    assert user.column(STORED) == AS_GIVEN
    one = {"messages": [{"role": "user", "content": "Hi"}], "reference": ["Hello"]}
    assert user.json("ingest", user.write("one.json", json.dumps(one)))["added"] == 1
    uneven = user.write("uneven.json", json.dumps({"id": ["d", "e"], "output": ["x"]}))
    assert "trace_id is a list or an object" in user.refused("ingest", uneven)


def test_a_delta_table_has_only_its_present_rows(user):
    write_deltalake(user.folder / "lake/runs", pa.table({key: [*cells, "gone"] for key, cells in COLUMNS.items()}))
    DeltaTable(user.folder / "lake/runs").delete("id = 'gone'")
    user.run("ingest lake --human human")
    assert user.column(STORED) == AS_GIVEN


def test_partitions_are_columns_and_empty_parts_are_left_out(user):
    parquet(user, "runs/group=a%2Fb/day=1/part-0.parquet", {"id": ["1"], "output": ["x"]})
    parquet(user, "runs/group=__HIVE_DEFAULT_PARTITION__/day=1/part-0.parquet", {"id": ["2"], "output": ["x"]})
    user.jsonl("runs/group=c/day=2/part-0.jsonl", [{"id": "3", "output": "x"}])
    for name, text in {"part-1.jsonl": "", "part-2.parquet": "", "part-3.csv": "id,output\n", "_SUCCESS": ""}.items():
        user.write(f"runs/group=c/day=2/{name}", text)
    assert "having no rows: 3 files" in user.run("ingest runs").err
    found = user.column("""select ["group", metadata ->> 'day'] from traces order by trace_id""")
    assert found == [["a/b", "1"], [None, "1"], ["c", "2"]]
    assert user.json("ingest 'runs/*/*/part-0.*'")["unchanged"] == 3


def test_files_that_are_read_together_keep_their_own_names_and_rows(user):
    for number in range(3):
        user.jsonl(f"runs/{number}.jsonl", [{"id": number, "output": "x", f"only{number}": 1}])
    user.run("ingest runs")
    assert user.sql("select source, metadata from traces order by 1")[2] == {
        "source": "2.jsonl",
        "metadata": {"only2": 1},
    }
    assert user.json("ingest runs/1.jsonl")["unchanged"] == 1
    user.jsonl("runs/3.jsonl", [{"id": 3, "output": "x"}, {"id": 0, "output": "y"}])
    assert "row 2: trace 0 is also in row 1 of runs/0.jsonl" in user.refused("ingest runs")


def test_whole_numbers_held_as_floats_and_text_held_as_bytes(user):
    columns = {"id": [1.0, 2.0], "input": ["café".encode()] * 2, "output": ["4", "4.5"], "reference": [4.0, 4.5]}
    user.run("ingest", parquet(user, "t.parquet", columns))
    user.ingest([{"id": 3.0, "input": "café", "output": 7.0, "reference": [7.0, "7.0"]}])
    assert user.column("select distinct input from traces") == ["café"]
    assert {name: one["outcome"] for name, one in user.verdicts("kind: exact").items()} == dict.fromkeys("123", "pass")
    assert user.label({"1": "pass", "2.0": "fail"})["added"] == 2
    assert "too large to be exact" in user.refused(
        "ingest", parquet(user, "a.parquet", {"id": [2.0**60], "output": ["x"]})
    )
    assert "not UTF-8" in user.refused("ingest", parquet(user, "b.parquet", {"output": ["é".encode("cp1252")]}))


def test_a_float_still_matches_text_that_spells_it_with_its_point(user):
    pairs = [(4.0, "4.0"), ("4.0", 4.0), ("4.0", [4.0]), (4.0, ["x", "4.0"]), (4.0, "4"), ("4", 4.0), (4.0, 4)]
    user.ingest([{"id": n, "output": output, "reference": reference} for n, (output, reference) in enumerate(pairs)])
    user.run("ingest", parquet(user, "t.parquet", {"output": ["4.0", "4"], "reference": [4.0, 4.0]}))
    assert user.states("kind: exact") == ["pass"] * 9


def test_a_sheet_whose_references_were_floats_says_how_to_read_them(user):
    sheet = user.csv("t.csv", [("id", "output", "reference"), ("a", "4", "4.0"), ("b", "4.5", "4.5")])
    [note] = user.json("ingest", sheet)["notes"]
    user.run("ingest t.csv " + note.partition(", add ")[2].removesuffix("."))
    assert user.states("kind: exact") == ["pass", "pass"]


RATED = [
    ("id", "output", "r1", "r2", "r3", "j1", "j2"),
    ("a", "x", "pass", "pass", "fail", "pass", "fail"),
    ("b", "y", "fail", "fail", "pass", "pass", "fail"),
    ("c", "z", "pass", "fail", "nan", "pass", "fail"),
]
EVERYONE = "--human r1 --human r2 --human r3 --judge j1 --judge j2"


def test_every_human_and_every_judge_counts(user):
    checked = user.json(f"check {user.csv('t.csv', RATED)} {EVERYONE}")
    assert (counts(checked), counts(checked["other_judges"][0])) == ((1, 0, 1, 0), (0, 1, 0, 1))
    assert (checked["annotators"]["ties"], EVERYONE in checked["next"]) == (["c"], True)
    result = user.json(f"ingest t.csv {EVERYONE}")
    assert (result["labels"], result["graders"], result["metadata"]) == (8, {"j1": 3, "j2": 3}, [])
    assert user.column("select annotators from labels order by trace_id") == [["r1", "r2"], ["r1", "r2"]]


@pytest.mark.parametrize(
    "command",
    [
        *("ingest t.csv --dataset a --dataset b", "grade g --where a --where=b", "-C . -C . status"),
        *("sample --compare a b --compare c d", "verdicts import t.csv --grader a --grader b"),
    ],
)
def test_a_repeated_flag_that_takes_one_value_is_refused(user, command):
    assert "is given more than once" in user.refused(command)


def test_repeated_values_add_up(user):
    sheet = user.csv("t.csv", [("h", "j"), (5, 4), (1, 2)])
    assert counts(user.json(f"check {sheet} --human h --judge j --pass 4 --pass 5 --fail 1,2")) == (1, 0, 0, 1)
    assert "two numbers" in user.refused("ingest t.csv --threshold a=1 --threshold a=2")


@pytest.mark.parametrize(("key", "who"), [("id", "annotator"), ("id", "Rater"), ("topic", "annotator")])
def test_a_row_for_each_annotation(user, key, who):
    votes = [("a", "p", "pass"), ("a", "q", "pass"), ("a", "r", "fail"), ("b", "p", "fail"), ("b", "q", "NaN")]
    rows = [(name, name, person, label, f"by {person}", "pass") for name, person, label in votes]
    user.csv("t.csv", [(key, "output", who, "label", "note", "gpt"), *rows])
    result = user.json("ingest t.csv --human label --judge gpt")
    assert (result["added"], result["unchanged"], result["labels"], result["graders"]) == (2, 0, 4, {"gpt": 2})
    assert user.column("select outcome from labels join traces using (trace_id) order by output") == ["pass", "fail"]
    user.csv("t.csv", [(key, "output", who, "label", "note", "gpt"), ("b", "b", "r", "fail", "", "pass"), *rows[::-1]])
    again = user.json("ingest t.csv --human label --judge gpt")
    assert (again["added"], again["unchanged"], again["labels"]) == (0, 2, 1)
    if key == "id":
        assert counts(user.json("check t.csv --human label --judge gpt")) == (1, 0, 1, 0)


VOTES = "select list([annotator, outcome] order by annotator) from label_history where trace_id = 'a'"


def test_a_sheet_that_gains_a_second_rater_gives_nobody_two_votes(user):
    rows = [("id", "output", "rater", "label"), ("a", "x", "p", "pass"), ("a", "x", "q", "fail")]
    user.run("ingest --human label", user.csv("monday.csv", rows[:2]))
    user.run("ingest --human label", user.csv("tuesday.csv", rows))
    assert user.column(VOTES) == [[["p", "pass"], ["q", "fail"]]]


def test_labels_that_were_stored_with_no_name_are_not_given_again_under_one(user):
    rows = [("id", "output", "rater", "label"), ("a", "x", "p", "pass"), ("a", "x", "q", "fail")]
    user.run("ingest --human label --map annotator=", user.csv("t.csv", rows[:2]))
    assert user.json("labels import --map outcome=label", user.csv("copy.csv", rows[:2]))["unchanged"] == 1
    user.run("ingest --human label", user.csv("t.csv", [rows[0], rows[2], rows[1]]))
    assert user.column(VOTES) == [[["anonymous", "pass"], ["q", "fail"]]]


def test_naming_more_columns_later_gives_nobody_two_votes(user):
    user.run("ingest --human r3", user.csv("t.csv", RATED))
    result = user.json(f"ingest t.csv {EVERYONE}")
    assert (result["unchanged"], result["labels"], "The column r3" in result["notes"][0]) == (3, 6, True)
    assert user.json(f"ingest t.csv {EVERYONE}")["labels"] == 0
    user.run("ingest --human r1", user.csv("t.csv", [row[:3] for row in RATED]), "--replace")
    assert "anonymous" not in user.column("select unnest(annotators) from labels")
    assert "goes with one --human" in user.refused("ingest t.csv --human r1 --human output --map note=id")


@pytest.mark.parametrize(
    ("command", "rows"),
    [
        ("ingest --human p --human q", [("id", "output", "p", "q"), ("a", "x", "pass", "fail")]),
        ("labels import", [("id", "rater", "outcome"), ("a", "p", "pass"), ("a", "q", "fail")]),
    ],
)
def test_a_sheet_that_grew_under_another_name_gives_nobody_two_votes(user, command, rows):
    user.run("ingest --human p", user.csv("v1.csv", [("id", "output", "p"), ("a", "x", "pass")]))
    user.run(command, user.csv("v2.csv", rows))
    assert user.column(VOTES) == [[["anonymous", "pass"], ["q", "fail"]]]


def test_other_peoples_sheet_leaves_labels_with_no_name_alone(user):
    user.run("ingest --human p", user.csv("v1.csv", [("id", "output", "p"), ("a", "x", "pass")]))
    user.run("labels import", user.csv("others.csv", [("id", "rater", "outcome"), "aq0", "ar0"]))
    assert user.column(VOTES) == [[["anonymous", "pass"], ["q", "fail"], ["r", "fail"]]]


def test_labels_with_no_name_stay_one_persons_where_two_agree(user):
    user.run("ingest --human label", user.csv("t.csv", [("id", "output", "label"), "ax0", "by1"]))
    rows = [("id", "output", "rater", "label"), "axq0", "axp0", "byp1", "byq0"]
    user.run("ingest --human label", user.csv("t.csv", rows))
    assert user.column(VOTES) == [[["anonymous", "fail"], ["q", "fail"]]]


def test_a_column_in_another_letter_case_is_the_same_person(user):
    user.run("ingest --human p --human q", user.csv("t.csv", [("id", "output", "p", "q"), "ax10"]))
    user.run("ingest t.csv --human P --human q")
    user.run("ingest --human Q", user.csv("t.csv", [("id", "output", "Q"), "ax0"]))
    assert user.column(VOTES) == [[["p", "pass"], ["q", "fail"]]]


def test_replacing_a_trace_with_tied_votes_is_not_called_free(user):
    user.run("ingest --human p --human q", user.csv("t.csv", [("id", "output", "p", "q"), "ax10"]))
    assert "1 label and 0 verdicts" in user.refused("ingest", user.csv("t.csv", [("id", "output"), "ay"]))


def test_ingest_says_when_it_corrects_labels_or_joins_rows(user):
    user.run("ingest --human p", user.csv("p.csv", [("id", "output", "p"), ("a", "x", "pass")]))
    assert "corrected: 1" in user.run("ingest --human q", user.csv("q.csv", [("id", "output", "q"), "ax0"])).out
    assert "twice" in user.refused("ingest q.csv --human q --human Q")
    rows = [("output", "customer", "rater", "label"), ("y", "gold", "p", "pass"), ("y", "new", "q", "fail")]
    assert "the same trace: 1" in user.run("ingest --human label", user.csv("t.csv", rows)).out


def test_a_class_label_that_became_a_partition_keeps_its_names(user):
    features = {"info": {"features": {"human": {"_type": "ClassLabel", "names": ["pass", "fail"]}}}}
    table = pa.table(COLUMNS | {"human": [0, 1, -1]}, metadata={"huggingface": json.dumps(features)})
    pq.write_to_dataset(table, user.folder / "runs", partition_cols=["human"])
    user.run("ingest runs --human human")
    assert user.column(STORED) == AS_GIVEN


def test_a_query_reads_a_mixed_column_as_text_and_drops_no_column(user):
    rows = user.jsonl("t.jsonl", [{"id": 1, "output": "a", "k": "keep"}, {"id": 2, "output": "b", "k": 3}])
    assert "two columns named output" in user.refused("ingest --query", "select *, 'x' as output from file", rows)
    user.run("ingest --query", "select id, output || k as output from file where k <> 'drop'", rows)
    assert user.column("select output from traces order by 1") == ["akeep", "b3"]


def test_a_changed_row_of_the_same_annotator_is_refused(user):
    rows = [("id", "output", "annotator", "topic", "label"), ("a", "x", "p", "cats", "pass")]
    user.run("ingest --human label", user.csv("t.csv", rows))
    user.csv("t.csv", [rows[0], ("a", "x", "p", "dogs", "pass")])
    assert "different content (metadata)" in user.refused("ingest t.csv --human label")
    assert (
        user.json("ingest --human label", user.csv("q.csv", [rows[0], ("a", "x", "q", "cats", "pass")]))["labels"] == 1
    )


def test_a_time_in_the_hour_that_the_clocks_repeat_is_refused(user):
    sheet = user.csv("t.csv", [("output", "time"), ("x", "2026-10-25 01:30 Europe/London")])
    assert "when the clocks change" in user.refused("ingest", sheet)
    assert "or Unix time" in user.refused("ingest", user.csv("t.csv", [("output", "time"), ("x", "2026030405.0")]))


def test_only_a_column_that_says_id_is_taken_for_one(user):
    assert user.json("ingest", user.csv("t.csv", [("input", "output", "valid", "paid"), "abcd"]))["derived_ids"]
    assert "--map trace_id=runId" in user.refused("ingest", user.csv("t.csv", [("runId", "output"), "ab"]))


def test_frames_and_lists_in_python(user):
    polars, project = pytest.importorskip("polars"), judgeflow.Project(user.folder)
    uses = [{"type": "tool_use", "id": "c", "name": "f", "input": given} for given in ({"a": 1}, {"b": 2})]
    runs = [[{"role": "assistant", "content": [use]}] for use in uses]
    frame = polars.from_arrow(pa.table({"id": ["a", "b"], "messages": runs}))
    assert project.ingest(frame).partly_unread == 0
    assert user.column("select tool_arguments from steps order by 1") == ['{"a":1}', '{"b":2}']
    answers = polars.DataFrame({"id": ["a", "b"], "outcome": [True, False]})
    assert (project.import_labels(answers).added, project.import_verdicts(answers.lazy(), grader="r").added) == (2, 2)
    mixed = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": [uses[0]]}]
    project.ingest([{"id": "c", "output": "x"}, {"id": "d", "messages": mixed}])
    project.ingest([{"id": "e", "output": "x"}, {"id": "f", "output": "y", "reference": "z"}])
    assert user.sql("select count(messages) as runs, count(reference) as known from traces") == [
        {"runs": 3, "known": 1}
    ]
    with pytest.raises(judgeflow.JudgeflowError, match="not a path, or a table"):
        project.import_labels(5)


def test_check_and_the_imports_take_a_glob(user):
    user.ingest([{"id": name, "output": "x"} for name in "ab"])
    for name, outcome in {"a": "pass", "b": "fail"}.items():
        user.csv(f"parts/{name}.csv", [("id", "outcome", "gpt"), (name, outcome, "pass")])
    assert counts(user.json("check 'parts/*.csv' --human outcome --judge gpt")) == (1, 0, 1, 0)
    assert (user.json("labels import parts")["added"], user.json("verdicts import parts --grader r")["added"]) == (2, 2)


def test_times_as_loggers_write_them(user):
    spellings = [
        *("2026-03-04 1:06:07 PM", "2026-03-04 05:06:07 -0800", "2026-03-04 13:06:07,000", "20260304130607"),
        *("Wed, 04 Mar 2026 05:06:07 -0800", "Wed, 4 Mar 2026 13:06:07 GMT", "Wed Mar  4 13:06:07 2026"),
        *("2026-03-04 14:06:07 Europe/Paris", "2026-03-04 08:06:07 EST", "04/Mar/2026:14:06:07 +0100"),
        *("Wed Mar 04 2026 05:06:07 GMT-0800 (Pacific Standard Time)", "2026-03-04T18:36:07+05:30"),
        *(1772629567000.0, "1772629567000.0", 1772629567.0, 1772629567000000000, "2026/3/4 13:06:07"),
    ]
    user.ingest([{"id": f"t{number}", "output": "x", "time": time} for number, time in enumerate(spellings)])
    assert user.column('select distinct "time" from traces') == ["2026-03-04T13:06:07Z"]
    unclear = {
        "2026-03-04 05:06 BST": "has the zone BST, which is ambiguous",
        "2026030405": "could be a date with an hour, or Unix time",
        "2026-03-04 13:06 PM": "is not a date",
        "2026-02-30": "is not a date",
        "5:06:07 PM": "is not a date",
    }
    said = user.refused("ingest", user.jsonl("bad.jsonl", [{"output": "x", "time": time} for time in unclear]))
    for time, why in unclear.items():
        assert f'time "{time}" {why}' in said


NESTED = [
    {"q": "007", "gold": "one/1", "answers": [{"text": "1", "ok": True}, {"text": "2", "ok": False, "why": "Off."}]},
    {"q": "skip", "gold": "", "answers": [{"text": "3", "ok": True}]},
]
FLAT = """
    select q || '-' || a.text as trace_id, q as input, a.text as output, string_split(gold, '/') as reference,
        a.ok as outcome, a.text = '1' as gpt
    from (select *, unnest(answers) as a from file) where gold <> ''; -- one for each answer
"""


def test_a_query_reshapes_the_file_for_every_command(user):
    user.jsonl("t.jsonl", NESTED)
    assert counts(user.json("check t.jsonl --human outcome --judge gpt --query", FLAT)) == (1, 0, 0, 1)
    user.run("ingest t.jsonl --query", FLAT)
    assert user.sql("select trace_id, reference, source from traces order by 1")[1] == {
        "trace_id": "007-2",
        "reference": ["one", "1"],
        "source": "t.jsonl",
    }
    assert user.json("labels import t.jsonl --query", FLAT)["added"] == 2
    assert user.json("verdicts import t.jsonl --grader r --query", FLAT)["added"] == 2


def test_a_query_that_only_leaves_rows_out_changes_no_trace(user):
    messages = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": None, "refusal": "No."}]
    user.jsonl("t.jsonl", [{"id": "a", "messages": messages, "n": 1}, {"id": "b", "output": "", "state": {"x": 1}}])
    user.csv("t.csv", [("id", "output", "topic"), ("007", "", ""), ("7", "x", "y")])
    for name in ("t.jsonl", "t.csv"):
        user.run("ingest", name)
        assert user.json("ingest --query", "from file where id <> 'z'", name)["unchanged"] == 2


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("select * from data", "is the table `file`, with the columns id, output"),
        ("from file where id > 3", "cells are text"),
        ("from file where false", "gives no rows"),
        ("copy file to 'x.csv'", "one SELECT statement"),
        ("select null as id, output from file", "t.csv after --query: 1 row needs attention"),
    ],
)
def test_a_bad_query_says_what_to_do(user, query, said):
    assert said in user.refused("ingest", user.csv("t.csv", [("id", "output"), "ab"]), "--query", query)
