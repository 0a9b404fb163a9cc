"""Pull and push: against a real MLflow server, and through Langfuse's SDK against a stand-in."""

import json
import os
import shutil
import subprocess
import sys
from datetime import timedelta

import pytest

from judgeflow.clock import now
from judgeflow.flows.unattended import scheduled
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.options import ScheduledOptions
from judgeflow.tasks import pulling
from support.langfuse_server import PUBLIC_KEY, SECRET_KEY, LangfuseServer
from support.mlflow_server import running_mlflow
from support.model_server import message, user_text
from support.user import planted

CHECK = "{kind: sql, expression: \"nullif(output, 'Refuse') LIKE '%right%'\"}"


@pytest.fixture
def langfuse(monkeypatch):
    pytest.importorskip("langfuse")
    server = LangfuseServer()
    for name, value in {"BASE_URL": server.url, "PUBLIC_KEY": PUBLIC_KEY, "SECRET_KEY": SECRET_KEY}.items():
        monkeypatch.setenv(f"LANGFUSE_{name}", value)
    yield server
    server.shutdown()


def counts(result):
    return tuple(result[key] for key in ("pushed", "unchanged", "held_back", "not_found"))


def test_a_pull_pages_resumes_after_a_fault_and_finds_what_came_late(user, langfuse, monkeypatch):
    monkeypatch.setattr(pulling, "_TRACES_AT_ONCE", 60)
    user.write("judgeflow.yaml", "sources: {lf: {pull: Langfuse, dataset: production, since: 30d}}")
    for number in range(160):
        langfuse.add_trace(f"t{number:03}", now() - timedelta(hours=2 * (160 - number)), "Why?", f"Answer {number}")
    langfuse.add_trace("too-old", now() - timedelta(days=31), "Why?", "So.")
    limited = iter([429])
    langfuse.fault = lambda path, query: 403 if "t130" in query.get("filter", "") else next(limited, None)
    assert "the next pull goes on from there" in user.run("ingest --source lf", code=3).err
    assert user.column("select count(*) from traces") == [120]

    langfuse.fault, langfuse.fetched = lambda path, query: None, []
    assert user.json("ingest --source lf")["added"] == 40
    assert min(langfuse.fetched) == "t119"
    langfuse.add_trace("late", now() - timedelta(minutes=30), "Why?", "Late.")
    assert [user.json("ingest --source lf")["added"] for _ in range(2)] == [1, 0]
    assert user.sql("select input, output from traces where trace_id = 't007'") == [
        {"input": "Why?", "output": "Answer 7"}
    ]

    monkeypatch.setenv("LANGFUSE_SECRET_KEY", "sk-lf-some-other-key")
    assert "401" in user.run("ingest --source lf", code=3).err
    monkeypatch.delenv("LANGFUSE_BASE_URL")
    assert "set LANGFUSE_BASE_URL" in user.refused("ingest --source lf")


def test_a_push_holds_back_what_must_stay_blind_and_replaces_its_own_scores(certified, langfuse, api):
    user, answer = certified, api.answer
    splits = {row["trace_id"]: row["split"] for row in user.sql("from splits")}
    for trace_id in splits:
        langfuse.add_trace(trace_id, now() - timedelta(days=20), "Why?", "So.")
    for trace in [planted(f"p{number}", "pass" if number % 2 else "fail") for number in range(10)]:
        langfuse.add_trace(trace["trace_id"], now(), trace["input"], trace["output"])
    schedule = "{run: push, grader: j, to: langfuse, interval: 1h}"
    user.write(
        "judgeflow.yaml", f"{{sources: {{lf: {{pull: langfuse, dataset: production}}}}, schedules: [{schedule}]}}"
    )
    user.run("ingest --source lf")
    user.ingest([planted("elsewhere", "pass")])
    drawn = user.json("sample --dataset production --size 3 --seed 1")["trace_ids"]
    broken, shown, *_ = (name for number in range(10) if (name := f"p{number}") not in drawn)
    api.answer = lambda request: (
        message("", "refusal") if f"Answer {broken} " in user_text(request) else answer(request)
    )
    user.run("grade j")

    def scores():
        found = {score["traceId"]: score for score in langfuse.scores.values() if score["source"] == "API"}
        assert len(found) == sum(score["source"] == "API" for score in langfuse.scores.values())
        return found

    hidden = {*drawn, *(name for name, split in splits.items() if split == "test")}
    open_to_view = 130 - len(hidden)
    assert (counts(user.json("verdicts push j --to langfuse --dry-run")), scores()) == (
        (open_to_view, 0, len(hidden), 1),
        {},
    )
    assert counts(user.json("verdicts push j --to langfuse")) == (open_to_view, 0, len(hidden), 1)
    assert counts(user.json("verdicts push j --to langfuse")) == (0, open_to_view, len(hidden), 1)
    assert (len(scores()), scores().keys() & hidden) == (open_to_view, set())
    assert (scores()[broken]["name"], scores()[broken]["dataType"]) == ("j.error", "TEXT")
    assert (scores()[shown]["value"], scores()[shown]["comment"][:8]) == (int(shown[1]) % 2 == 1, "Line [2]")
    assert scores()[shown]["metadata"]["judgeflow.version"] == user.status("j")["version"]

    # An error is mended, trust lapses, and a schedule pushes.
    api.answer = answer
    user.run("grade j --retry-errors")
    user.write("judgeflow.yaml", user.read("judgeflow.yaml")[:-1] + ", report: null, trust: {min_labels: 999}}")
    scheduled(Workspace(user.folder), ScheduledOptions("push-j-langfuse"))
    assert {(one["name"], one["metadata"]["judgeflow.trust"]) for one in scores().values()} == {("j", "lapsed")}

    # They do not come back as a grader, and a label given beside one is marked.
    for name in (shown, drawn[0]):
        label = {"id": name, "traceId": name, "name": "overall", "value": 1, "dataType": "BOOLEAN"}
        langfuse.add_score(label | {"timestamp": now().isoformat(), "source": "ANNOTATION", "authorUserId": "u1"})
    pulled = user.json("ingest --source lf")
    assert (pulled["labels"], pulled["graders"], pulled["notes"]) == (2, {}, [])
    assert user.column("select trace_id from labels where saw_verdict") == [shown]


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("{dataset: a}", "either path, or pull"),
        ("{pull: mlflow}", "needs experiment"),
        ("{pull: langfuse, experiment: 1}", "does not take experiment"),
        ("{pull: langfuse, url: 'http://me:secret@127.0.0.1'}", "environment variables"),
    ],
)
def test_a_source_that_cannot_be_pulled_is_refused(user, source, said):
    user.write("judgeflow.yaml", f"sources: {{s: {source}}}")
    assert said in user.refused("ingest --source s")


APPLICATION = """
import json, mlflow
mlflow.set_experiment("support")

@mlflow.trace(span_type="LLM")
def agent(messages, answer):
    return {"role": "assistant", "content": answer}

names = []
for answer in ["It is right.", "No.", "Refuse"] * 2:
    agent([{"role": "user", "content": "Why?"}], answer)
    names.append(mlflow.get_last_active_trace_id())
mlflow.flush_trace_async_logging()
print(json.dumps(names))
"""


@pytest.mark.service
def test_mlflow(user, tmp_path_factory, monkeypatch):
    if not (libraries := os.environ.get("JUDGEFLOW_TEST_MLFLOW")):
        pytest.skip("JUDGEFLOW_TEST_MLFLOW does not name the libraries of MLflow's server")
    from judgeflow.exchange.tracing import mlflow

    monkeypatch.setattr(mlflow, "_PAGE", 4)
    user.write("judgeflow.yaml", "sources: {ml: {pull: mlflow, experiment: support}}")
    with running_mlflow(tmp_path_factory.mktemp("mlflow"), libraries) as url:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", url)
        assert 'no experiment "support"' in user.refused("ingest --source ml")
        names = json.loads(subprocess.check_output([sys.executable, "-c", APPLICATION], cwd=user.folder))

        def assessments():
            infos = mlflow.MlflowTool(url).found(names)
            return [
                [(one.feedback.value, bool(one.feedback.error)) for one in infos[name].assessments] for name in names
            ]

        assert user.json("ingest --source ml")["added"] == 6
        user.ingest([{"trace_id": "0" * 31 + "1", "output": "Not from MLflow."}])
        user.verdicts(CHECK)
        assert counts(user.json("verdicts push g --to mlflow")) == (6, 0, 0, 1)
        assert assessments() == [[(True, False)], [(False, False)], [(None, True)]] * 2
        # As after a kill between sending and noting it, or from another clone.
        for path in (user.folder / ".judgeflow").glob("*/pushes*"):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        assert counts(user.json("verdicts push g --to mlflow"))[0] == 6
        assert list(map(len, assessments())) == [1] * 6
        tool = mlflow.MlflowTool(url)
        [edited] = tool.found(names[3:4])[names[3]].assessments
        tool._client.update_assessment(names[3], edited.assessment_id, mlflow.Feedback(name="g", value="corrected"))
        user.verdicts("{kind: contains, value: 'No', when: \"output <> 'Refuse'\"}")
        user.run("verdicts push g --to mlflow")
        found = assessments()
        assert (found[:3], set(found[3])) == (
            [[(False, False)], [(True, False)], []],
            {("corrected", False), (False, False)},
        )
        again = user.json("ingest --source ml")
        assert (again["added"], again["unchanged"], again["graders"], again["notes"]) == (0, 6, {}, [])
