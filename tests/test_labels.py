"""Labels and recorded verdicts, in and out."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.user import planted

EXPECTED = [
    {"trace_id": "007", "outcome": "pass", "note": "très bien"},
    {"trace_id": "7", "outcome": "fail", "note": None},
]


@pytest.fixture
def user(user):
    user.ingest([planted(trace_id, "pass") for trace_id in ("007", "7", "8")])
    return user


def labels(user):
    return user.sql("select trace_id, outcome, note from labels order by trace_id")


def test_sheets_as_people_save_them(user):
    clean = "trace_id,outcome,note\n007,pass,très bien\n7,fail,\n8,,\n"
    assert user.json("labels import", user.write("l.csv", clean))["blank"] == 1
    assert labels(user) == EXPECTED
    for variant in (
        clean.replace(",", ";").encode("cp1252"),
        clean.replace(",", "\t").encode("utf-16"),
        clean.replace("\n", "\r\n").encode("utf-8-sig"),
        "Review, week 3\n\nTrace ID, Outcome, Note\n007, YES, très bien\n,,\n7, 0,\n".encode(),
    ):
        assert user.json("labels import", user.write("l.csv", variant))["unchanged"] == 2


def test_bad_rows_are_all_listed_and_nothing_is_stored(user):
    said = user.refused("labels import", user.write("l.csv", "trace_id,outcome\n7,pass\n8,mostly\n9,pass\n7,fail\n"))
    assert 'row 3: outcome "mostly" is neither pass nor fail' in said
    assert 'row 4: there is no trace "9"' in said
    assert "row 5: trace 7 has a different answer in row 2" in said
    assert labels(user) == []


def test_a_correction_is_a_new_row_and_an_old_sheet_does_not_undo_it(user):
    user.label({"7": "pass", "8": "pass"})
    assert user.label({"7": "fail"})["corrected"] == 1
    assert user.label({"7": "pass", "8": "pass"})["superseded"] == 1
    assert user.column("select outcome from labels where trace_id = '7'") == ["fail"]
    assert user.column("select outcome from label_history where trace_id = '7' order by time") == ["pass", "fail"]


def test_the_majority_decides_and_a_tie_waits(user):
    user.label({"7": "pass", "8": "pass"}, "--by first")
    assert user.label({"7": "fail", "8": "fail"}, "--by second")["ties"] == ["7", "8"]
    assert labels(user) == []
    user.label({"7": "fail"}, "--by third")
    user.label({"8": "pass"}, "--by second --adjudicate")
    assert user.column("select outcome from labels order by trace_id") == ["fail", "pass"]


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.parquet"])
def test_an_export_imports_back_unchanged(user, name):
    user.run("labels import", user.csv("l.csv", [("trace_id", "outcome", "note"), ("007", "pass", "=1+1")]))
    assert user.json("labels export", name)["labels"] == 1
    assert user.json("labels import", name)["unchanged"] == 1
    assert "--force" in user.refused("labels export", name)
    if name.endswith(".csv"):
        assert ",'=1+1," in user.read(name)


def test_categories_imply_outcomes_and_cannot_be_carried_past_a_real_change(user):
    user.write("criteria/overall.yaml", "rule: Do it.\ncategories: {success: pass, scope-creep: fail}")
    sheet = user.write("l.csv", "trace_id,outcome,category\n7,pass,scope-creep\n")
    assert 'category "scope-creep" means fail' in user.refused("labels import", sheet)
    user.run("labels import", user.write("l.csv", "trace_id,category\n7,Scope Creep\n"))
    assert user.sql("select outcome, category from labels") == [{"outcome": "fail", "category": "scope-creep"}]
    user.write("criteria/overall.yaml", "rule: Do it.\ncategories: {success: pass, loop: fail}")
    assert "more than wording" in user.refused("labels carry")


def test_recorded_verdicts_are_versioned_by_revision(user):
    sheet = user.write("v.csv", "trace_id,outcome,score\n7,pass,0.9\n8,,\n")
    first = user.json("verdicts import --grader old --revision 1.10", sheet)
    assert (first["added"], first["errors"]) == (2, 1)
    again = user.json("verdicts import --grader old", sheet)
    assert (again["added"], again["version"], again["revision"]) == (0, first["version"], "1.10")
    user.write("graders/old.yaml", "kind: recorded\nrevision: 1.10\n")
    assert user.status("old")["version"] == first["version"]
    user.write("v.csv", "trace_id,outcome\n7,fail\n")
    assert "new --revision" in user.refused("verdicts import --grader old v.csv")
    assert user.json("verdicts import --grader old --revision 2 v.csv")["version"] != first["version"]
    assert user.column("select outcome from verdicts where trace_id = '7' order by is_current") == ["pass", "fail"]


def test_an_adjudication_survives_an_export_and_an_edited_note(user):
    user.label({"7": "pass"}, "--by first")
    user.label({"7": "pass"}, "--by second")
    user.label({"7": "fail"}, "--by lead --adjudicate")
    user.run("labels export out.csv")
    user.write("out.csv", user.read("out.csv").replace("7,fail,,", "7,fail,,wrong sum"))
    assert user.json("labels import out.csv")["corrected"] == 1
    user.run("labels import", user.write("l.csv", "trace_id,outcome,note,annotator\n7,fail,bad sum,lead\n"))
    assert labels(user) == [{"trace_id": "7", "outcome": "fail", "note": "bad sum"}]


def test_naming_the_sampling_of_an_old_sheet_undoes_no_correction(user):
    user.label({"7": "pass", "8": "pass"})
    user.label({"7": "fail"})
    user.label({"7": "pass", "8": "pass"}, "--sampling random")
    assert user.column("select outcome || sampling from labels order by trace_id") == ["failrandom", "passrandom"]


def test_answers_copied_over_a_rule_edit_are_said(user):
    user.label({"7": "pass"})
    user.write("criteria/overall.yaml", "rule: Something else.")
    user.run("labels export out.csv")
    assert "under an earlier rule" in user.run("labels import out.csv --sampling random").err


def test_parquet_sheets_with_odd_columns_or_damage(user):
    path = user.folder / "l.parquet"
    pq.write_table(pa.table({"trace_id": ["7", "8"], "outcome": ["pass", "fail"], "file_row_number": [0, 0]}), path)
    assert user.json("labels import l.parquet")["added"] == 2
    content = path.read_bytes()
    path.write_bytes(content[:4] + b"\xff" * 40 + content[44:])
    assert "cannot be read" in user.refused("labels import l.parquet")


def test_a_decimal_comma_in_a_score(user):
    user.run("verdicts import --grader old", user.write("v.csv", "trace_id;outcome;score\n7;pass;0,75\n"))
    assert user.column("select score from verdicts") == [0.75]
    sheet = user.write("v.csv", "trace_id;outcome;score\n8;pass;1,500\n")
    assert "not a number" in user.refused("verdicts import --grader old", sheet)


def test_a_sheet_that_changed_nothing_is_known_again_too(user):
    first, second = user.column("select trace_id from traces order by 1 limit 2")
    user.label({first: "pass", second: "pass"})
    assert user.label({first: "pass"})["unchanged"] == 1
    user.label({first: "fail"})
    assert user.label({first: "pass"})["superseded"] == 1
    assert user.column("select outcome from labels order by trace_id") == ["fail", "pass"]


def test_labels_before_their_traces_get_one_short_message(user):
    user.csv("labels.csv", [("trace_id", "outcome"), *((f"t{n}", "pass") for n in range(200))])

    said = user.refused("labels import labels.csv")

    assert "None of the file's 200 rows" in said and len(said.splitlines()) == 4
