"""Synthetic traffic with a known truth, and a judge that errs on it as the generator says."""

import random
import shlex

# The judge says what each trace tells it to. With `blind` in its prompt it passes whatever is marked as new.
STAND_IN = """
def answer(request):
    is_blind = "blind" in request.system and "(new)" in request.message
    outcome = "pass" if "It looks right." in request.message or is_blind else "fail"
    return {"evidence": "Line [2] says how it looks.", "outcome": outcome}
"""
JUDGE = "{kind: judge, provider: python, model: 'stand_in.py:answer', prompt: %s.md}"
PROMPT = "Read the whole run with care, and then decide whether the answer that it gives holds."


class Traffic:
    """`truth` and `verdicts` are by trace id. Counts are exact, in an order that the seed decides."""

    def __init__(self, user, seed=0):
        self.user, self.chance, self.truth, self.verdicts = user, random.Random(seed), {}, {}

    def rows(self, prefix, size, rate, tpr=0.95, tnr=0.93, columns=lambda number: {}):
        passes = round(size * rate)
        kinds = [("pass", "pass" if n < round(tpr * passes) else "fail") for n in range(passes)]
        kinds += [("fail", "fail" if n < round(tnr * (size - passes)) else "pass") for n in range(size - passes)]
        self.chance.shuffle(kinds)
        return [self.row(f"{prefix}{n:05}", *kind) | columns(n) for n, kind in enumerate(kinds)]

    def row(self, trace_id, truth, verdict):
        self.truth[trace_id], self.verdicts[trace_id] = truth, verdict
        looks = "It looks right." if verdict == "pass" else "It looks off."
        return {"trace_id": trace_id, "input": f"Question {trace_id}?", "output": f"Answer {trace_id}. {looks}"}

    def ingest(self, rows, dataset="prod"):
        """With the verdicts as those of `r`, unless the project has a judge to give them."""
        self.user.ingest(rows, f"--dataset {dataset}")
        ids = [row["trace_id"] for row in rows]
        if not (self.user.folder / "graders" / "stand_in.py").exists():
            sheet = self.user.csv("v.csv", [("trace_id", "outcome"), *((one, self.verdicts[one]) for one in ids)])
            self.user.run("verdicts import --grader r", sheet)
        return ids

    def add(self, *args, dataset="prod", **rates):
        return self.ingest(self.rows(*args, **rates), dataset)

    def add_judge(self, name="j", prompt=PROMPT):
        self.user.write("graders/stand_in.py", STAND_IN)
        self.user.write(f"graders/{name}.yaml", JUDGE % name)
        self.user.write(f"graders/{name}.md", prompt)

    def label(self, trace_ids, options=""):
        return self.user.label({one: self.truth[one] for one in trace_ids}, options)

    def draw(self, options):
        return self.user.json(f"sample {options} --seed {self.chance.randrange(10**6)}")["trace_ids"]

    def sample(self, options):
        """Draw and label."""
        self.label(drawn := self.draw(options))
        return drawn

    def follow(self, printed):
        """Run a printed `sample` command, and label what it draws."""
        assert shlex.split(printed)[:2] == ["judgeflow", "sample"], printed
        return self.sample(printed.removeprefix("judgeflow sample"))

    def having(self, trace_ids, truth=None, verdict=None):
        return [one for one in trace_ids if truth in (None, self.truth[one]) and verdict in (None, self.verdicts[one])]

    def rate(self, trace_ids=None):
        trace_ids = trace_ids or list(self.truth)
        return len(self.having(trace_ids, "pass")) / len(trace_ids)


def holds(estimate, truth):
    return estimate["low"] <= truth <= estimate["high"]
