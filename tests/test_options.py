"""Options are declared once, and bad ones are refused before any work."""

import inspect
from dataclasses import fields

import pytest

import judgeflow
from judgeflow import flows, tasks
from judgeflow.schemas.options import CalibrateOptions
from support.released import interface
from support.user import planted


def test_the_command_the_method_and_the_flow_take_the_declared_options():
    declared, present = [one.name for one in fields(CalibrateOptions)], interface()
    assert list(inspect.signature(judgeflow.Project.calibrate).parameters) == ["self", *declared]
    assert list(flows.calibrate.parameters.properties) == ["project", *declared]
    assert present["$ judgeflow calibrate"] == [*(f"--{name}" for name in declared[1:]), "--prefect", "--json"]


@pytest.mark.parametrize(
    ("name", "given", "said"),
    [
        ("grade", {"grader": "j", "concurrency": -1}, "concurrency is -1"),
        ("grade", {"grader": "j", "sample": 0}, "sample is 0"),
        ("certify", {"grader": "j", "budget": float("nan")}, "budget is nan"),
        ("calibrate", {"grader": "j", "split": "test"}, "run `judgeflow certify`"),
        ("sample", {"dataset": "default", "size": 5, "seed": -1}, "seed is -1"),
        ("drift", {"grader": "j", "dataset": "default", "size": 0}, "size is 0"),
    ],
)
def test_a_flow_refuses_what_its_command_refuses(user, name, given, said):
    typed = [value if key == "grader" else f"--{key}={value}" for key, value in given.items()]
    assert said in user.refused(name, *typed)
    with pytest.raises(judgeflow.JudgeflowError, match=said):
        getattr(judgeflow.Project(user.folder), name)(**given)
    with pytest.raises(judgeflow.JudgeflowError, match=said):
        getattr(flows, name).fn(str(user.folder), **given)


def test_a_value_of_another_type_is_not_guessed_at(user):
    project = judgeflow.Project(user.folder)
    with pytest.raises(judgeflow.JudgeflowError, match="replace is 'false'"):
        project.ingest("t.jsonl", replace="false")
    with pytest.raises(judgeflow.JudgeflowError, match="an argument of its own"):
        project.forget(["a"])


def test_so_does_a_task(user):
    with pytest.raises(judgeflow.JudgeflowError, match="concurrency is -1"):
        tasks.grade_traces.fn(str(user.folder), "j", None, -1)


def test_a_task_refuses_a_prompt_that_quotes_the_test_split(user):
    said = [
        f"The parcel {n} went to depot {7 * n} on the morning of day {n}, where clerk {n} lost it." for n in range(40)
    ]
    user.ingest([{"trace_id": f"t{n}", "output": " ".join([text] * 3)} for n, text in enumerate(said)])
    user.label({f"t{n}": ["pass", "fail"][n % 2] for n in range(40)})
    user.run("split")
    user.add_judge()
    user.write(
        "graders/j.md", user.column("select output from traces join splits using (trace_id) where split = 'test'")[0]
    )

    with pytest.raises(judgeflow.JudgeflowError, match="quotes"):
        tasks.measure_agreement.fn(str(user.folder), "j", "dev")


def test_an_error_names_the_file_as_it_is(user):
    user.write("graders/g.yml", "{kind: regex, pattern: '('}")
    user.add_outputs("a")

    assert "graders/g.yml" in user.refused("grade g")
    assert f"/elsewhere{user.folder}/a.jsonl" in user.refused(f"ingest /elsewhere{user.folder}/a.jsonl")


def test_a_misspelt_column_costs_no_call_and_no_look(certified, api):
    for command in ("calibrate j --split all --by tpyo", "audit j --model-column tpyo", "estimate j --task tpyo"):
        assert 'no column "tpyo"' in certified.refused(command)
    assert (api.requests, certified.column("select count(*) from calibrations")) == ([], [1])


@pytest.mark.parametrize("options", ["--human bad", "--human good --judge bad", "--human bad --dry-run"])
def test_one_bad_answer_in_an_ingest_stores_nothing(user, options):
    rows = [planted(name, "pass") | {"good": "pass", "bad": said} for name, said in (("a", "pass"), ("b", "mostly"))]
    assert 'row 2: outcome "mostly"' in user.refused(f"ingest {user.jsonl('t.jsonl', rows)} {options}")
    assert user.sql("select trace_id from traces union all select trace_id from labels") == []
