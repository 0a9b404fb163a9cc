"""Logs that the installed Inspect AI, Scout and promptfoo write, each with a pass, a fail and a grader's error."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from _peers import PROMPTFOO, PYTHON, isolate
from _timing import timed

from support.user import User

GRADER = """module.exports = class {
    id() { return "grader"; }
    async callApi(text) { return text.includes("gamma") ? {error: "Down."} : {output: `{"pass":
        ${text.includes("alpha")}}`}; }
}"""
CONFIG = {
    "prompts": ["{{word}}"],
    "providers": ["echo"],
    "defaultTest": {"assert": [{"type": "llm-rubric", "value": "It is first.", "provider": "file://grader.js"}]},
    "tests": [{"vars": {"word": word}} for word in ("alpha", "beta", "gamma")],
}

isolate()
with TemporaryDirectory() as folder:
    user = User(folder)
    user.run("init")
    user.write("grader.js", GRADER)
    user.write("promptfooconfig.json", json.dumps(CONFIG))
    timed(PROMPTFOO, "eval", "--no-cache", "-o", "promptfoo.json", cwd=folder, codes=(100,))
    timed(PYTHON, Path(__file__).resolve().with_name("_inspect_log.py"), cwd=folder)
    for log, grader in {
        "eval": "model_graded_fact",
        "json": "model_graded_fact",
        "promptfoo.json": "llm-rubric",
    }.items():
        assert user.json(f"ingest {log} --dataset {log}")["added"] == 3
        query = f"select coalesce(outcome, status) from verdicts join traces using (trace_id) where dataset = '{log}'"
        assert user.column(f"{query} and grader = '{grader}' order by 1") == ["error", "fail", "pass"]
    assert user.json("ingest scout")["added"] == 3
print("The logs of Inspect AI, Scout and promptfoo are read as they were written.")
