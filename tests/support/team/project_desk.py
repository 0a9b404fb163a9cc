"""A team's requests, put to a real project through the public API."""

import json
import shlex

import judgeflow
from support.team.answers import Answer, Certificate, limits
from support.user import User

STACK = "{kind: stack, stages: [{name: form, checks: [whole]}, {name: judge, checks: [r]}]}"


class ProjectDesk:
    def __init__(self, folder):
        self.user, self.grader, self.printed = User(folder), "r", None
        self.user.run("init")
        self.project = judgeflow.Project(folder)

    def file(self, rows):
        return self.user.folder / self.user.jsonl("rows.jsonl", rows)

    def ingest(self, traces):
        rows = [
            {"trace_id": one.trace_id, "time": one.time.isoformat(), "group": one.task, "input": f"Task {one.task}"}
            | {"output": f"Answer {one.output} is {'cut off' if one.is_broken else 'whole'}."}
            for one in traces
        ]
        self.project.ingest(self.file(rows), dataset=traces[0].dataset)

    def give_verdicts(self, revision, verdicts):
        rows = [{"trace_id": one, "outcome": outcome} for one, outcome in verdicts.items()]
        self.project.import_verdicts(self.file(rows), grader="r", revision=str(revision))
        if self.grader == "s":
            self.project.grade("s")

    def stack(self):
        self.user.write("graders/whole.yaml", "{kind: contains, value: is whole}")
        self.user.write("graders/s.yaml", STACK)
        self.grader = "s"
        self.project.grade("s")

    def label(self, labels, annotator, sampling):
        rows = [{"trace_id": one, "outcome": outcome} for one, outcome in labels.items()]
        self.project.import_labels(self.file(rows), by=annotator, **({"sampling": sampling} if sampling else {}))

    def sample(self, dataset, draw, seed):
        window = {name: at.isoformat() for name, at in (("since", draw.since), ("until", draw.until)) if at}
        design = {"by_verdict": self.grader if draw.by_verdict else None, "for_certificate": draw.for_certificate}
        return self.project.sample(dataset=dataset, size=draw.size, seed=seed, **window, **design).trace_ids

    def sample_pairs(self, size, seed):
        return self.project.sample(compare=["main", "new"], grader=self.grader, size=size, seed=seed).trace_ids

    def advice(self, printed):
        self.printed = printed
        command = shlex.split(printed or "judgeflow nothing")[1]
        return command if command in ("sample", "review") else None

    def follow(self, seed):
        if self.advice(self.printed) == "sample":
            return self.user.json(f"{self.printed.removeprefix('judgeflow')} --seed {seed}")["trace_ids"]
        self.user.run(f"labels export sheet.json --sample {self.printed.split()[-1]} --force")
        labelled = {row["trace_id"] for row in self.project.sql("select trace_id from label_history")}
        return [row["trace_id"] for row in json.loads(self.user.read("sheet.json")) if row["trace_id"] not in labelled]

    def calibrate(self):
        return sorted(one.trace_id for one in self.project.calibrate(self.grader).disagreements)

    def certify(self):
        found = self.project.certify(self.grader)
        covers = {one.dataset: (one.since, one.until) for one in found.covers}
        return Certificate(
            found.gate, found.evidence, limits(found.tpr), limits(found.tnr), bool(found.caveats), covers
        )

    def drift(self, dataset):
        found = self.project.drift(self.grader, dataset=dataset)
        self.printed = found.next
        return "alarm" if found.agreement.status == "alarm" else None

    def advice_on_alarm(self):
        return self.advice(self.printed)

    def estimate(self, dataset):
        found = self.project.estimate(self.grader, dataset=dataset)
        advice = None if found.warning else self.advice(found.next)
        return Answer(limits(found.pass_rate), found.assumptions_unchecked, advice=advice)

    def gate_minimum(self, dataset, least):
        found = self.project.gate_runs(dataset, grader=self.grader, min_rate=least)
        if found.estimate is None:
            return Answer(None, False, "untrusted")
        is_marked = found.checks[0].assumptions_unchecked
        return Answer(limits(found.estimate.pass_rate), is_marked, found.gate, self.advice(found.next))

    def gate_regression(self, margin):
        found = self.project.gate_runs("main", "new", grader=self.grader, margin=margin)
        if found.comparison is None:
            return Answer(None, False, "untrusted")
        return Answer(None, found.checks[0].assumptions_unchecked, found.gate, self.advice(found.next))

    def compare(self):
        found = self.project.compare_runs("main", "new", grader=self.grader)
        return Answer(limits(found.corrected_difference), found.assumptions_unchecked)
