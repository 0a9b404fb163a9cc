"""Sheets as people save them, and `check`."""

import gzip
import io
import shlex
from datetime import datetime

import openpyxl
import pyarrow as pa
import pytest

import judgeflow
from support.user import User, counts, planted


def workbook(*sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()


def test_check_needs_no_project_and_its_advice_works(tmp_path, data):
    user = User(tmp_path)
    result = user.json("check --human human --judge gpt4", data / "nq301" / "items.jsonl")
    assert (counts(result), result["errors"], result["trust"]) == ((679, 137, 89, 583), 2, "unvalidated")
    assert list(tmp_path.iterdir()) == []
    for command in result["next"].split(" && "):
        user.run("", *shlex.split(command)[1:])
    assert counts(user.json("calibrate gpt4 --split all")) == (679, 137, 89, 583)


def test_a_scale_needs_a_mapping_and_then_one_is_no_pass(user):
    user.write("s.csv", "Weekly review\n\nHuman ; Judge\n5;pass\n1;PASS\n4.0;fail\n2;\n;pass\n")
    assert "--pass 4,5" in user.refused("check s.csv --human human --judge judge")
    result = user.json("check s.csv --human human --judge judge --pass 4,5 --fail 1,2,3 --report r.html")
    assert (counts(result), result["errors"], "<svg" in user.read("r.html")) == ((1, 1, 1, 0), 1, True)


def test_a_workbook_gives_what_a_clean_file_does(user):
    user.write(
        "t.xlsx",
        workbook([["Runs"], [], ["ID", "Output", "time"], [7, "a", datetime.fromisoformat("2026-03-04")], [8, "b"]]),
    )
    user.run("ingest t.xlsx")
    user.write(
        "l.xlsx",
        workbook([["Read me"]], [["Labels"], [" Trace ID", "OUTCOME", "Notes"], [7.0, True, "x\ny"], [], ["8", 0]]),
    )
    user.run("labels import l.xlsx")
    assert user.column(
        "select [trace_id, outcome, note, time::date::text] from labels join traces using (trace_id) order by 1"
    ) == [
        ["7", "pass", "x\ny", "2026-03-04"],
        ["8", "fail", None, None],
    ]
    sheet = [["trace_id", "outcome"], [1234567890123456789, "pass"]]
    assert "row 2: the id 1.23456789012346E+18 is a number that a spreadsheet rounded" in user.refused(
        "labels import", user.write("r.xlsx", workbook(sheet))
    )
    assert "could both be meant" in user.refused("labels import", user.write("two.xlsx", workbook(sheet, sheet)))


def test_a_sample_goes_out_as_a_workbook_and_comes_back(user):
    user.write("criteria/tone.yaml", "{rule: Polite., categories: {fine: pass, '=rude': fail}}")
    outputs = {"007": "=1+1\x07", "=A1": "😀" * 20_000, "1e5": "plain"}
    user.ingest([{"trace_id": name, "output": text, "human": "SECRET"} for name, text in outputs.items()])
    name = user.json("sample --dataset default --size 3 --criterion tone")["sample"]
    user.run(f"labels export s.xlsx --sample {name}")
    book = openpyxl.load_workbook(user.folder / "s.xlsx")
    cells = [cell for sheet in book for row in sheet for cell in row if cell.value]
    assert {cell.data_type for cell in cells} == {"s"} and not any("SECRET" in cell.value for cell in cells)
    assert sum("[CUT" in cell.value for cell in cells) == 1 and len(book["Labels"].data_validations) == 2
    for row in book["Labels"]:
        row[2].value = {"007": "pass", "=A1": "fail"}.get(row[0].value, row[2].value)
    book.save(user.folder / "s.xlsx")
    assert "--criterion tone" in user.refused("labels import s.xlsx")
    assert user.json("labels import s.xlsx --criterion tone")["blank"] == 1
    assert user.column("select trace_id from labels order by 1") == ["007", "=A1"]


def test_another_code_page(user):
    user.write("t.csv", "id,output\n1,Łódź\n".encode("cp1250"))
    user.run("ingest t.csv --encoding cp1250")
    assert user.column("select output from traces") == ["Łódź"]


def test_folders_globs_compression_and_standard_input(user):
    user.write("logs/a.jsonl.gz", gzip.compress(b'{"id": 1, "output": "a"}\n'))
    user.write("logs/in/b.csv.zst", pa.compress(b"id,output\n2,b\n", "zstd", asbytes=True))
    user.write("logs/README.md", "Not traces.")
    assert (user.json("ingest 'logs/*.gz'")["added"], user.json("ingest logs")["added"]) == (1, 1)
    with user.start("ingest -", stdin=-1) as piped:
        assert "Added 1 trace" in piped.communicate('{"id": 3, "output": "c"}')[0]


@pytest.mark.parametrize(("library", "name"), [("pyarrow", "table"), ("pandas", "DataFrame"), ("polars", "DataFrame")])
def test_tables_in_memory(user, library, name):
    table = getattr(pytest.importorskip(library), name)
    assert judgeflow.Project(user.folder).ingest(table({"id": [1, 2], "output": ["a", "b"]})).added == 2


def test_nested_fields_derived_ids_and_a_dry_run(user):
    user.jsonl("t.jsonl", [{"reply": {"choices": [{"text": "Yes."}]}}] * 2)
    assert "Its columns are: reply" in user.refused("ingest t.jsonl")
    assert "no row has a value" in user.refused("ingest t.jsonl --map output=reply.text")
    command = "ingest t.jsonl --map output=reply.choices[0].text"
    assert "[1] output: Yes." in user.run(f"{command} --dry-run").out and user.sql("from traces") == []
    assert "derived" in user.run(command).out
    assert user.json(command)["unchanged"] == 2


@pytest.mark.parametrize("suffix", ["parquet", "csv", "jsonl"])
def test_exported_verdicts_import_again(user, suffix):
    user.ingest([planted("a", "pass"), planted("b", "fail"), {"trace_id": "c", "input": "?"}])
    states = user.states("{kind: contains, value: right}")
    user.run(f"verdicts export v.{suffix} --grader g")
    user.run(f"verdicts import v.{suffix} --grader again")
    assert (
        user.column("select coalesce(outcome, status) from verdicts where grader = 'again' order by trace_id") == states
    )
