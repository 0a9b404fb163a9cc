"""The plugin, in real pytest processes."""

import subprocess
import sys
from xml.etree import ElementTree

import pytest

from support.model_server import message, user_text

SUITE = """
import os
import pytest

@pytest.mark.parametrize("number", range(6))
def test_answers(assert_passes, number):
    is_right = number < int(os.environ.get("RIGHT", 5))
    run = {"input": f"Question {number}?", "output": f"Answer {number} is {'right' if is_right else 'wrong'}."}
    assert assert_passes("j", {**run, "took": os.getpid()}).trust == "trusted"

@pytest.mark.xfail
def test_refused(assert_passes):
    assert_passes("j", {"input": "Refuse.", "output": "No."})

def test_crashes(assert_passes):
    assert_passes("j", {"input": "First turn.", "output": "It is right."})
    if "RIGHT" not in os.environ:
        os._exit(1)
    raise TimeoutError
"""


def run_pytest(user, *arguments):
    command = [sys.executable, "-m", "pytest", "-q", "--junitxml=junit.xml", *arguments]
    return subprocess.run(command, cwd=user.folder, capture_output=True, text=True, timeout=300)


def outcomes(user):
    cases = ElementTree.parse(user.folder / "junit.xml").iter("testcase")
    return {case.get("name"): tag for case in cases if (tag := [one.tag for one in case])}


def test_failures_errors_the_cache_and_a_recorded_session_under_xdist(certified, api, monkeypatch):
    answer = api.answer
    api.answer = lambda request: message("", "refusal") if "Refuse." in user_text(request) else answer(request)
    certified.write("test_agent.py", SUITE)
    first = run_pytest(certified, "-n2", "--judgeflow-record=main")
    assert "2 failed, 5 passed, 1 error" in first.stdout, first.stdout + first.stderr
    assert "j failed this trace. Line [2] holds the answer" in first.stdout and "refused to answer" in first.stdout
    expected = {"test_answers[5]": ["failure"], "test_crashes": ["error"], "test_refused": ["error"]}
    assert (outcomes(certified), len(api.requests)) == (expected, 8)

    monkeypatch.setenv("RIGHT", "4")
    run_pytest(certified, "--judgeflow-record=branch")
    assert len(api.requests) == 10  # the changed answer, and the error
    query = "select dataset, count(*) as n from traces join calls using (trace_id) where dataset <> 'default'"
    assert certified.sql(f"{query} group by 1 order by 1") == [
        {"dataset": "branch", "n": 2},
        {"dataset": "main", "n": 8},
    ]
    compared = certified.json("compare runs main branch --grader j")
    assert (compared["paired"], compared["tasks"], compared["b"]["errors"]) == (True, 8, 2)
    assert compared["a"]["errors"] == 2
    assert compared["difference"]["value"] == pytest.approx(-1 / 7)
    assert certified.json("gate runs main branch --grader j --margin 0.5", code=3)["gate"] == "inconclusive"
    assert "exists already" in run_pytest(certified, "--judgeflow-record=main").stderr

    certified.write("graders/j.md", "Decide with care.")
    lapsed = run_pytest(certified, "-k", "answers")
    assert "6 errors" in lapsed.stdout and "--judgeflow-allow-untrusted" in lapsed.stdout
    assert len(api.requests) == 10


def test_it_loads_nothing_in_a_project_that_does_not_use_it(user):
    check = "assert [name for name in sorted(sys.modules) if name.startswith(('judgeflow.', 'duckdb', 'pydantic'))] == "
    user.write("test_other.py", f"import sys\ndef test(): {check}['judgeflow.errors', 'judgeflow.pytest_plugin']")
    done = run_pytest(user, "--disable-plugin-autoload", "-p", "judgeflow")
    assert done.returncode == 0, done.stdout
