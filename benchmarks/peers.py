"""Code checks and judge calls beside promptfoo, Inspect AI and a bare SDK loop."""

import json
import os
import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
from _peers import PROMPTFOO, PYTHON, isolate
from _timing import REPEATS, judgeflow, medians, python, row, timed
from _traces import start_project, write_traces

from support.model_server import KEY, ModelServer, message, verdict
from support.user import User

CALLS, AT_ONCE, FEW, MANY, MILLION = 5000, 64, 500, 2500, 1_000_000
INSPECT = """
import json, re, sys
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, accuracy, scorer
from inspect_ai.solver import solver

@solver
def recorded():
    async def solve(state, generate):
        return state
    return solve

def check(name, holds):
    @scorer(metrics=[accuracy()], name=name)
    def make():
        async def score(state, target):
            return Score(value=bool(holds(state.input_text)))
        return score
    return make()

checks = [check("a", lambda t: "refund" in t), check("b", lambda t: "idiot" not in t), check("c",
    re.compile("ORD-[0-9]{6}").search)]
samples = [Sample(input=text) for text in json.load(open("outputs.json"))[: int(sys.argv[1])]]
assert eval(Task(dataset=samples, solver=recorded(), scorer=checks), model="mockllm/model",
    display="none")[0].status == "success"
"""
BARE = f"""
import asyncio, json, anthropic

async def main(client, request, left):
    async def work():
        for _ in left:
            await client.messages.create(**request)
    await asyncio.gather(*(work() for _ in range({AT_ONCE})))

asyncio.run(main(anthropic.AsyncAnthropic(), json.load(open("request.json")), iter(range({CALLS}))))
"""
ASSERTIONS = [
    {"type": "contains", "value": "refund"},
    {"type": "not-contains", "value": "idiot"},
    {"type": "regex", "value": "ORD-[0-9]{6}"},
]
RUBRIC = {"type": "llm-rubric", "value": "It is polite.", "provider": "anthropic:messages:claude-opus-5-5"}


class Lenient(ModelServer):
    """promptfoo sends no schema, so this server's rules are off for it."""

    def problem(self, request):
        return None


def promptfoo(folder, outputs, assertions):
    tests = [{"vars": {"text": text}} for text in outputs]
    config = {"prompts": ["{{text}}"], "providers": ["echo"], "defaultTest": {"assert": assertions}, "tests": tests}
    (folder / "promptfooconfig.json").write_text(json.dumps(config))
    shutil.rmtree(Path.home() / ".promptfoo", ignore_errors=True)
    return timed(
        PROMPTFOO, "eval", "--no-cache", "--no-table", "--no-progress-bar", "-j", AT_ONCE, cwd=folder, codes=(0, 100)
    )


def one_round(folder, server, outputs):
    def fresh(traces):
        shutil.rmtree(project, ignore_errors=True)
        project.mkdir()
        start_project(User(project), ("mentions", "polite", "order"))
        User(project).add_judge()
        judgeflow(project, "ingest", f"../{traces}.parquet")

    def judged(run):
        server.requests.clear()
        took = run()
        assert len(server.requests) == CALLS, len(server.requests)
        return took

    project, found = folder / "project", {}
    for size in (FEW, MANY):
        found["promptfoo", size] = promptfoo(folder, outputs[:size], ASSERTIONS)
        found["Inspect AI", size] = timed(PYTHON, "-c", INSPECT, size, cwd=folder)
    fresh(MILLION)
    found["checks"] = judgeflow(project, "grade", "all")
    fresh(CALLS)
    found["judge"] = judged(lambda: judgeflow(project, "grade", "j", "--concurrency", AT_ONCE))
    (folder / "request.json").write_text(json.dumps(server.requests[0]))
    found["a bare SDK loop"] = judged(lambda: python(BARE, folder))
    found["promptfoo"] = judged(lambda: promptfoo(folder, outputs, [RUBRIC]))
    return found


def answer(request):
    time.sleep(0.2)
    return message(verdict("pass") if "output_config" in request else {"pass": True, "score": 1, "reason": "Polite."})


isolate()
with TemporaryDirectory() as temporary:
    folder, server = Path(temporary), Lenient()
    server.answer = answer
    os.environ.update(ANTHROPIC_BASE_URL=server.url, ANTHROPIC_API_KEY=KEY)
    files = [write_traces(folder / f"{count}.parquet", count) for count in (CALLS, MILLION)]
    outputs = [text for (text,) in duckdb.sql(f"SELECT output FROM '{files[0]}'").fetchall()]
    (folder / "outputs.json").write_text(json.dumps(outputs))
    took = medians([one_round(folder, server, outputs) for _ in range(REPEATS)])

ours = MILLION / took["checks"].seconds
for peer in ("promptfoo", "Inspect AI"):
    theirs = (MANY - FEW) / (took[peer, MANY].seconds - took[peer, FEW].seconds)  # so that start-up does not count
    row(
        f"Three checks, traces a second, against {peer}",
        f"{ours:,.0f} against {theirs:,.0f}",
        ours / theirs,
        500,
        at_least=True,
    )
ours = CALLS / took["judge"].seconds
for peer, target in (("a bare SDK loop", 0.85), ("promptfoo", 2.5)):
    theirs = CALLS / took[peer].seconds
    row(
        f"5,000 judge calls, calls a second, against {peer}",
        f"{ours:.0f} against {theirs:.0f}",
        ours / theirs,
        target,
        at_least=True,
    )
