"""A user at a terminal, in a project folder."""

import csv
import io
import json
import shlex
import subprocess
import sys
import time
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent
from unittest.mock import patch

from judgeflow.cli import main

JUDGE = "kind: judge\nmodel: claude-opus-5-5\nprompt: j.md\n"


@dataclass
class Output:
    code: int
    out: str
    err: str


class User:
    def __init__(self, folder):
        self.folder = Path(folder)

    def run(self, command, *more, code=0):
        """Run the program's own `main` in this process, which saves a second of imports each time."""
        out, err = io.StringIO(), io.StringIO()
        argv = ["judgeflow", *shlex.split(command), *map(str, more)]
        with chdir(self.folder), patch.object(sys, "argv", argv), redirect_stdout(out), redirect_stderr(err):
            try:
                main()
            except SystemExit as stop:
                result = Output(stop.code or 0, out.getvalue(), err.getvalue())
        assert code in (None, result.code), result.out + result.err
        return result

    def json(self, command, *more, code=0):
        return json.loads(self.run(command, *more, "--json", code=code).out)

    def refused(self, command, *more):
        return self.run(command, *more, code=2).err

    def start(self, command, **options):
        """Run it as a process of its own."""
        argv = [sys.executable, "-m", "judgeflow", *shlex.split(command)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.Popen(argv, cwd=self.folder, text=True, **pipes)

    def sql(self, query):
        return self.json("sql", query)

    def column(self, query):
        return [next(iter(row.values())) for row in self.sql(query)]

    def status(self, grader):
        return next(status for status in self.json("status") if status["grader"] == grader)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else dedent(text).encode())
        return name

    def read(self, name):
        return (self.folder / name).read_text(encoding="utf-8")

    def jsonl(self, name, rows):
        return self.write(name, "".join(json.dumps(row) + "\n" for row in rows).encode())

    def csv(self, name, rows):
        text = io.StringIO()
        csv.writer(text).writerows(rows)
        return self.write(name, text.getvalue().encode())

    def ingest(self, rows, options=""):
        return self.json(f"ingest {self.jsonl('traces.jsonl', rows)} {options}")

    def label(self, outcomes, options=""):
        sheet = self.csv("labels.csv", [("trace_id", "outcome"), *outcomes.items()])
        return self.json(f"labels import {sheet} {options}")

    def add_labelled(self, passes, fails, prefix="t", dataset="default"):
        """Synthetic traces whose output says which label was planted on them."""
        outcomes = {f"{prefix}{i:03}": "pass" if i < passes else "fail" for i in range(passes + fails)}
        self.ingest([planted(trace_id, outcome) for trace_id, outcome in outcomes.items()], f"--dataset {dataset}")
        self.label(outcomes)
        return outcomes

    def label_sample(self, passes, fails, prefix, options=""):
        """New production traces, drawn as a sample and labelled as they were planted."""
        outcomes = {f"{prefix}{i:03}": "pass" if i < passes else "fail" for i in range(passes + fails)}
        self.ingest([planted(*pair) for pair in outcomes.items()], "--dataset production")
        drawn = self.json(f"sample --dataset production --size {len(outcomes)} {options}")["trace_ids"]
        self.label({trace_id: outcomes[trace_id] for trace_id in drawn})

    def verdicts(self, settings, name="g"):
        """Grade every trace with a grader written as YAML or as a dict."""
        self.write(f"graders/{name}.yaml", settings if isinstance(settings, str) else json.dumps(settings))
        version = self.json("grade", name)["version"]
        found = self.sql(f"from verdicts where grader = '{name}' and version = '{version}' order by trace_id")
        return {row["trace_id"]: row for row in found}

    def states(self, settings, name="g"):
        return [row["outcome"] or row["status"] for row in self.verdicts(settings, name).values()]

    def add_outputs(self, *cases):
        """Each case is an output, or an output and its reference."""
        pairs = [case if isinstance(case, tuple) else (case, None) for case in cases]
        self.ingest([{"trace_id": f"{i:04}", "output": out, "reference": ref} for i, (out, ref) in enumerate(pairs)])

    def add_judge(self, settings=""):
        self.write("graders/j.yaml", JUDGE + settings)
        self.write("graders/j.md", "Decide whether the answer holds.\n")


def planted(trace_id, outcome):
    truth = "right" if outcome == "pass" else "wrong"
    return {"trace_id": trace_id, "input": f"Question {trace_id}?", "output": f"Answer {trace_id} is {truth}."}


def counts(result):
    return tuple(result[key] for key in ("tp", "fn", "fp", "tn"))


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.2)
    return found


def add_cells(user, cells, sampling, dataset="default", prefix="t", grader="r", columns=lambda number: {}):
    """`cells` counts traces by (label, recorded verdict). A label of None leaves them unlabelled."""
    kinds = [kind for kind, count in cells.items() for _ in range(count)]
    rows = [(f"{prefix}{number:05}", *kind) for number, kind in enumerate(kinds)]
    user.ingest([planted(row[0], row[1]) | columns(n) for n, row in enumerate(rows)], f"--dataset {dataset}")
    user.run(f"verdicts import --grader {grader}", user.csv("v.csv", [("trace_id", "label", "outcome"), *rows]))
    if labels := {trace_id: label for trace_id, label, _ in rows if label}:
        user.label(labels, f"--sampling {sampling}")


def confusion(tp, fp, fn, tn, passes=0, fails=0):
    labelled = {("pass", "pass"): tp, ("fail", "pass"): fp, ("pass", "fail"): fn, ("fail", "fail"): tn}
    return labelled | {(None, "pass"): passes, (None, "fail"): fails}


def figures(estimate):
    return tuple(round(estimate[key], 4) for key in ("value", "low", "high"))
