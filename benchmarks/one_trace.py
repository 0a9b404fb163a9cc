"""An evaluator on one trace against the least that the work can cost, and its memory over many calls."""

import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import anthropic
import duckdb
from _timing import row
from _traces import start_project, write_traces

from judgeflow import Project
from judgeflow.sql import literal
from support.model_server import KEY
from support.user import User

BARE = """
    SELECT contains(output, 'refund'), NOT contains(output, 'idiot'), regexp_matches(output, 'ORD-[0-9]{6}'),
        length(output) < 2000, NOT list_contains(t, 'delete_user'), len(t) <= 14,
        coalesce(list_position(t, 'verify_identity') < list_position(t, 'issue_refund'), true)
    FROM (SELECT $1::VARCHAR AS output, $2::VARCHAR ->> '$[*].tool_calls[*].function.name' AS t)
"""
MODEL = """
import time
from support.model_server import ModelServer, verdict
server = ModelServer()
server.answer = lambda request: time.sleep(0.2) or verdict("pass")
print(server.url, flush=True)
input()
"""


def side_by_side(traces, **ways):
    """Each way's median, in milliseconds. They take turns, so that a busy moment falls on all."""
    took = {name: [] for name in ways}
    for start in range(0, len(traces), 10):
        for name, way in ways.items():
            for trace in traces[start : start + 10]:
                started = time.perf_counter()
                way(trace)
                took[name].append(1000 * (time.perf_counter() - started))
    return {name: median(own) for name, own in took.items()}


def checks(project, traces, called):
    database = duckdb.connect(config={"threads": 1})
    database.execute(f"PREPARE bare AS {BARE}; PREPARE nothing AS SELECT $1::VARCHAR")

    def values(trace):
        return trace.get("output", "No output."), json.dumps(trace["messages"])

    took = side_by_side(
        traces,
        ours=project.evaluator("all"),
        bare=lambda trace: database.execute(f"EXECUTE bare({', '.join(map(literal, values(trace)))})").fetchall(),
        bound=lambda trace: database.execute(BARE, values(trace)).fetchall(),
        nothing=lambda trace: database.execute("EXECUTE nothing('')").fetchall(),
    )
    for name, floor in [
        ("bare", "the same checks as a bare prepared query"),
        ("bound", "that query with bound values"),
    ]:
        measured = f"{took['ours']:.2f} ms against {took[name]:.2f} ms"
        row(f"Seven checks on {called}, against {floor}", measured, took["ours"] / took[name], 5)
    print(f"A prepared query that does nothing takes {took['nothing']:.2f} ms.")


def judge(user, traces):
    with subprocess.Popen(
        [sys.executable, "-c", MODEL], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as model:
        os.environ.update(ANTHROPIC_BASE_URL=model.stdout.readline().strip(), ANTHROPIC_API_KEY=KEY)
        user.add_judge()
        project, client = Project(user.folder), anthropic.Anthropic()

        def bare(trace):
            client.messages.create(model="m", max_tokens=99, messages=[{"role": "user", "content": json.dumps(trace)}])

        with project.evaluator("j", allow_untrusted=True, record=True, budget=100) as recording:
            took = side_by_side(
                traces, bare=bare, ours=project.evaluator("j", allow_untrusted=True), recording=recording
            )
        model.communicate("\n")
    for name, work in [
        ("ours", "A judge, against a bare SDK call of 200 ms"),
        ("recording", "The same with `record=True`"),
    ]:
        row(work, f"{took[name]:.1f} ms against {took['bare']:.1f} ms", took[name] / took["bare"], 1.05)


def memory(project, trace, **options):
    def megabytes():
        return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20

    with project.evaluator("all", **options) as evaluator:
        seen = []
        for number in range(100_000):
            evaluator({**trace, "trace_id": f"m{number}"})
            if number % 1000 == 0:
                seen.append(megabytes())
    early, late = median(seen[10:30]), median(seen[80:])
    work = f"Memory over 100,000 calls{' with `record=True`' if options else ''}, late against early"
    row(work, f"{late:.0f} MB against {early:.0f} MB", late / early, 1.1)


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        start_project(user := User(temporary))
        synthetic = duckdb.read_parquet(str(write_traces(user.folder / "t.parquet", 3000))).to_arrow_table().to_pylist()
        checks(Project(temporary), synthetic, "a synthetic trace")
        if data := os.environ.get("JUDGEFLOW_TEST_DATA"):
            lines = (Path(data) / "tau-airline/traces.jsonl").read_text(encoding="utf-8").splitlines()
            checks(Project(temporary), [json.loads(line) for line in lines] * 5, "a tau-bench transcript")
        judge(user, synthetic[:100])
        memory(Project(temporary), synthetic[1])
        memory(Project(temporary), synthetic[1], record=True)
