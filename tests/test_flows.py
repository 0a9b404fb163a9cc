"""The flows on a real Prefect server, and the main job on real input."""

import json
import subprocess
import sys

import pytest

from support import guidelines, nq301
from support.model_server import message, user_text, verdict
from support.user import counts, wait_for

pytestmark = pytest.mark.xdist_group("prefect")


def assert_gpt4_on_nq301(result):
    assert (counts(result), result["errors"], result["gate"]) == ((679, 137, 89, 583), 2, "fail")
    assert round(result["kappa"]["value"], 4) == 0.6953


def test_nq301_recorded_verdicts(user, data):
    items = nq301.load(user, data)
    user.run("verdicts import --grader gpt4 --map trace_id=item_id --map outcome=gpt4", items)
    assert_gpt4_on_nq301(user.json("calibrate gpt4 --split all"))


@pytest.mark.service
def test_nq301_through_the_sdk_as_a_prefect_flow(user, data, api, prefect):
    recorded = {item["item_id"]: item for item in map(json.loads, nq301.load(user, data).read_text().splitlines())}
    # Two items read the same, so the replay needs their ids in the prompt.
    rows = [{**item, "key": item["item_id"]} for item in recorded.values()]
    user.ingest(rows, f"{nq301.FIELDS} --map group=question_id --replace")
    user.run("labels import traces.jsonl --map trace_id=item_id --map outcome=human")
    user.add_judge()
    user.write("graders/j.md", "{{ metadata.key }}\n{{ input }}\n{{ reference }}\n{{ output }}")

    def replay(request):
        item = recorded[user_text(request).split()[0]]
        return verdict(item["gpt4"]) if item["gpt4"] else message(item["gpt4_response"] or "")

    api.answer = replay
    out, said = user.start("calibrate j --split all --json", env=prefect.env).communicate(timeout=600)
    assert "Traceback" not in said
    assert_gpt4_on_nq301(json.loads(out))
    assert prefect.latest("flow_runs")[0]["state_type"] == "COMPLETED"
    assert "| people: fail | FP 89 | TN 583 |" in prefect.latest("artifacts")[0]["data"]


@pytest.mark.service
def test_flows_are_real_and_bad_input_fails_one_without_a_traceback(certified, prefect):
    script = (
        "from judgeflow import flows, tasks; import prefect; "
        "assert isinstance(flows.grade, prefect.Flow) and isinstance(tasks.grade_traces, prefect.Task); "
        "flows.split('.'); print(flows.grade('.', 'j').passes, flows.certify('.', 'j').trust)"
    )
    out = subprocess.check_output([sys.executable, "-c", script], cwd=certified.folder, env=prefect.env, text=True)
    assert out == "70 trusted\n"
    steps = {"assign-splits", "grade-traces", "measure-agreement"}
    wait_for(lambda: steps <= {run["name"].rpartition("-")[0] for run in prefect.latest("task_runs")})
    run = certified.start("grade nobody", env=prefect.env)
    assert run.communicate(timeout=120)[1].startswith('Error: There is no grader "nobody"')
    assert (run.returncode, prefect.latest("flow_runs")[0]["state_type"]) == (2, "FAILED")


@pytest.mark.service
def test_ingest_and_the_analyses_run_as_flows(certified, prefect):
    certified.jsonl("more.jsonl", [{"trace_id": "new", "output": "Answer new is right."}])
    script = (
        "from judgeflow import Project; project = Project('.', prefect=True); "
        "print(project.ingest('more.jsonl').added); project.grade('j'); "
        "project.failures('j', markdown='out/failures.md')"
    )
    out = subprocess.check_output([sys.executable, "-c", script], cwd=certified.folder, env=prefect.env, text=True)
    assert (out, certified.read("out/failures.md")[0]) == ("1\n", "#")
    wait_for(lambda: "ingest-files" in {run["name"].rpartition("-")[0] for run in prefect.latest("task_runs")})


@pytest.mark.service
def test_improving_runs_as_flows(user, api, prefect):
    api.answer = guidelines.answer
    guidelines.set_up(user)
    script = (
        "from judgeflow import flows; found = flows.improve('.', 'j', rounds=1, examples=0, budget=5); "
        "print(found.conclusion, found.cost_usd > 1, flows.themes('.', method='words').texts)"
    )
    out = subprocess.check_output([sys.executable, "-c", script], cwd=user.folder, env=prefect.env, text=True)
    assert out == "proposed True 37\n"
    wait_for(
        lambda: {"search", "propose-themes"} <= {run["name"].rpartition("-")[0] for run in prefect.latest("task_runs")}
    )
