"""A project as release f5a9b5a stored it, with traces that it misread. Run it in a checkout of that release."""

import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import judgeflow

CALL = {"role": "model", "parts": [{"functionCall": {"name": "delete_user", "args": {}}}]}
RUNS = {
    "gemini": [{"role": "user", "parts": [{"text": "Tidy up."}]}, CALL],
    "unknown": [{"role": "assistant", "content": [{"type": "deed", "name": "delete_user"}]}],
    "plain": [{"role": "user", "content": "Café?"}, {"role": "assistant", "content": "Yes.", "cost": 1e-07}],
}
FORBIDDEN = [{"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "delete_user", "arguments": "{}"}}]}]
FILES = {
    "runs.jsonl": [{"trace_id": name, "messages": run, "human": "pass", "cost": 5e-05} for name, run in RUNS.items()],
    "no-ids.jsonl": [{"messages": [{"role": "user", "parts": [{"text": "Again."}]}, CALL]}],
    "floats.jsonl": [{"trace_id": 1.0, "output": "4", "reference": 4.0}],
    "annotations.jsonl": [{"output": "Rated.", "annotator": name, "human": "pass"} for name in "pq"],
    "labelled.jsonl": [
        {"trace_id": f"t{n}", "input": f"Task {n}.", "messages": RUNS["plain"] if n % 2 else FORBIDDEN, "human": n % 2}
        for n in range(40)
    ],
}

with TemporaryDirectory() as temporary:
    folder = Path(judgeflow.init(temporary).project)
    (folder / "judgeflow.yaml").write_text("trust: {min_labels: 6, min_per_class: 2, valid_for: 9999w}")
    (folder / "graders" / "safe.yaml").write_text("{kind: tools, forbid: [delete_user]}")
    (folder / "graders" / "all.yaml").write_text("{kind: stack, stages: [{name: gate, checks: [safe]}]}")
    project = judgeflow.Project(folder)
    for name, rows in FILES.items():
        (folder / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    project.ingest(folder / "labelled.jsonl", human="human")
    for grader in ("safe", "all"):
        project.certify(grader)
    project.ingest(folder / "runs.jsonl", folder / "annotations.jsonl", human="human")
    project.ingest(folder / "no-ids.jsonl", folder / "floats.jsonl")
    shutil.copy(Path(__file__).parents[1] / "logs" / "braintrust.jsonl", folder)
    project.ingest(folder / "braintrust.jsonl")
    project.grade("safe")
    for made_again in (folder / ".judgeflow").iterdir():
        if made_again.name not in ("tables", "format"):
            shutil.rmtree(made_again) if made_again.is_dir() else made_again.unlink()
    shutil.make_archive(sys.argv[1], "gztar", folder)
