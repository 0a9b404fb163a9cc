"""Random histories of commands, against a plain model of what the store must hold."""

import os
import random
from collections import Counter

import pytest

import judgeflow
from support.store import held

JUDGE = """
def answer(request):
    return {"evidence": "It reads: " + request.message, "outcome": "pass" if "right" in request.message else "fail"}
"""
SEEDS = range(3 if os.environ.get("JUDGEFLOW_TEST_SERVICES") else 1)
STEPS = 24


class History:
    """Each method runs a command, and changes the model as the command must change the store."""

    def __init__(self, user, seed):
        self.user, self.chance, self.project = user, random.Random(seed), judgeflow.Project(user.folder)
        self.traces, self.old, self.forgotten = {}, set(), set()
        self.labels, self.given, self.sheets = {}, Counter(), []
        self.verdicts, self.splits, self.version = {}, {}, 0
        user.write("judgeflow.yaml", "{retention: 30d, trust: {min_labels: 2, min_per_class: 1, max_test_looks: 99}}")
        user.write("graders/f.py", JUDGE)
        self.edit()
        self.ingest()

    @property
    def live(self):
        return sorted(self.traces.keys() - self.forgotten)

    def ingest(self):
        new = {f"t{len(self.traces) + n}": self.chance.choice(["right", "wrong"]) for n in range(6)}
        self.old |= {name for name in new if self.chance.random() < 0.2}
        self.traces |= new
        rows = [
            {
                "trace_id": name,
                "output": f"Secret-{name}- is {said}.",
                "time": "2020-01-01" if name in self.old else None,
            }
            for name, said in self.traces.items()
        ]
        assert self.user.ingest(rows)["added"] == len(new)

    def label(self):
        names = self.chance.sample(self.live, min(5, len(self.live)))
        self._import({name: self.chance.choice(["pass", "fail"]) for name in names})

    def import_an_old_sheet(self):
        if self.sheets:
            self._import(self.chance.choice(self.sheets))

    def _import(self, sheet):
        rows = [(name, said, f"Secret-{name}- noted", f"Secret-{name}- kind") for name, said in sheet.items()]
        self.user.run("labels import", self.user.csv("l.csv", [("trace_id", "outcome", "note", "category"), *rows]))
        changes = {
            name: said for name, said in sheet.items() if name not in self.forgotten and self.labels.get(name) != said
        }
        if changes and sheet not in self.sheets:
            self.labels |= changes
            self.given.update(changes.keys())
            self.sheets.append(sheet)

    def edit(self):
        self.version += 1
        self.user.write("graders/j.md", f"Decide, take {self.version}.")
        self.user.write("graders/j.yaml", "{kind: judge, provider: python, model: 'f.py:answer', prompt: j.md}")

    def grade(self):
        self._graded(self.project.grade("j").version, self.live)

    def certify(self):
        result = self.project.certify("j")
        splits = {row["trace_id"]: row["split"] for row in self.project.sql("from splits")}
        assert self.splits.items() <= splits.items()
        self.splits = splits
        in_test = [name for name in self.live if name in self.labels and splits[name] == "test"]
        self._graded(result.version, in_test)
        right = sum((self.traces[name] == "right") == (self.labels[name] == "pass") for name in in_test)
        assert (result.n, result.n - result.wrong) == (len(in_test), right)

    def _graded(self, version, names):
        self.verdicts |= {(version, name): "pass" if self.traces[name] == "right" else "fail" for name in names}

    def forget(self):
        if len(self.live) > 3:
            name = self.chance.choice(self.live)
            self.project.forget(name)
            self.forgotten.add(name)

    def maintain(self):
        expired = self.old - self.labels.keys() - self.forgotten
        assert self.project.maintain().forgotten == len(expired)
        self.forgotten |= expired

    def check(self):
        [found] = self.project.sql(
            """select
                (select list(trace_id) from traces) as traces,
                (select list([trace_id, outcome]) from labels) as labels,
                (select list(trace_id) from label_history) as given,
                (select list([version, trace_id, outcome]) from verdict_history) as verdicts
            """
        )
        assert sorted(found["traces"] or ()) == self.live
        assert sorted(found["labels"] or ()) == [[name, self.labels[name]] for name in self.live if name in self.labels]
        assert Counter(found["given"]) == self.given
        assert sorted(found["verdicts"] or ()) == sorted([*key, said] for key, said in self.verdicts.items())
        everything = held(self.user)
        assert [name for name in sorted(self.traces) if f"Secret-{name}-" in everything] == self.live


@pytest.mark.parametrize("seed", SEEDS)
def test_no_label_or_verdict_is_lost_or_doubled_and_no_forgotten_text_remains(user, seed):
    history = History(user, seed)
    commands = ["ingest", "label", "label", "import_an_old_sheet", "edit", "grade", "certify", "forget", "maintain"]
    for command in history.chance.sample(commands * 3, STEPS):
        getattr(history, command)()
        history.check()
    assert history.forgotten and history.verdicts and history.labels
    assert history.project.doctor().status == "ok"
