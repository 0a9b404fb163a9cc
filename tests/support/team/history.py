"""One team's weeks of work. It knows the truth, and asks a desk: either judgeflow's rules on values, or a project."""

import random
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from statistics import fmean

from judgeflow.schemas.decisions import Draw
from support.team.answers import Trace

KINDS = ("pass rate of these traces", "pass rate behind them", "difference", "TPR and TNR")
HABITS = (
    "windows and designs",
    "hand-picking",
    "skips",
    "repeated trials",
    "corrections",
    "second annotators",
    "edits",
    "stacks",
    "following advice",
    "comparing runs",
)
OTHER = {"pass": "fail", "fail": "pass"}
START = datetime(2026, 1, 5, tzinfo=UTC)
MARGIN = 0.05


@dataclass
class Record:
    """`intervals` are (kind, limits, is marked, truth), and `gates` (outcome, is marked, is beyond its limit).

    `certificates` are (evidence, whether the judge truly misses a threshold). `answers` has all that the desk said.
    """

    habits: set
    intervals: list = field(default_factory=list)
    gates: list = field(default_factory=list)
    certificates: list = field(default_factory=list)
    answers: list = field(default_factory=list)


def play(seed, desk):
    return _Team(seed, desk).play()


class _Team:
    def __init__(self, seed, desk):
        self.chance, self.desk = random.Random(seed), desk
        habits = {HABITS[seed % len(HABITS)], *(habit for habit in HABITS if self.chance.random() < 0.2)}
        self.record, self.habits = Record(habits), habits
        self.traces, self.truth, self.judged, self.given, self.slips = {}, {}, {}, {}, []
        self.revision, self.is_stacked, self.chances = 1, False, []
        self.trials = self.chance.choice((3, 5, 10)) if "repeated trials" in habits else 1

    def play(self):
        chance = self.chance
        rate, tpr, tnr = chance.uniform(0.5, 0.9), chance.uniform(0.88, 0.99), chance.uniform(0.8, 1)
        for week in range(chance.randint(2, 4)):
            if week and chance.random() < 0.6:
                rate = chance.uniform(0.4, 0.95)
            if week and chance.random() < 0.35:
                tpr, tnr = chance.uniform(0.75, 0.99), chance.uniform(0.35, 0.99)
            self.work_a_week(week, self.arrive(week, rate, tpr, tnr))
        if "comparing runs" in self.habits:
            self.release(rate, tpr, tnr)
        return self.record

    def does(self, habit, share=0.6):
        return habit in self.habits and self.chance.random() < share

    def said(self, answer):
        self.record.answers.append(answer)
        return answer

    def verdict(self, trace_id):
        return "fail" if self.is_stacked and self.traces[trace_id].is_broken else self.judged[trace_id]

    def new_trace(self, trace_id, dataset, time, task, truth, is_right):
        self.truth[trace_id], self.judged[trace_id] = truth, truth if is_right else OTHER[truth]
        is_broken = truth == "fail" and self.chance.random() < 0.3
        self.traces[trace_id] = Trace(trace_id, dataset, time, task, trace_id, is_broken)
        return trace_id

    def ingest(self, trace_ids):
        self.desk.ingest([self.traces[one] for one in trace_ids])
        self.desk.give_verdicts(self.revision, {one: self.judged[one] for one in trace_ids})
        return trace_ids

    def arrive(self, week, rate, tpr, tnr):
        """Most trials of a task share its outcome, and all share how hard it is to judge."""
        chance, new = self.chance, []
        for task in range(chance.choice((300, 600, 1000, 2000)) // self.trials):
            time, usual, hardness = START + timedelta(7 * week + task % 7), chance.random(), chance.random()
            for trial in range(self.trials):
                truth = "pass" if (usual if chance.random() < 0.8 else chance.random()) < rate else "fail"
                is_right = hardness < (tpr if truth == "pass" else tnr)
                new.append(self.new_trace(f"w{week}-{task}-{trial}", "prod", time, f"{week}-{task}", truth, is_right))
        self.chances += [rate] * len(new)
        return self.ingest(new)

    def work_a_week(self, week, new):
        self.second_thoughts()
        if self.does("hand-picking"):
            self.pick(new)
        if not week or self.chance.random() < 0.8:
            self.gather(week, new)
        if self.does("hand-picking", 0.3):
            self.pick(new)
        if week and self.said(self.desk.drift("prod")) == "alarm":
            if self.does("following advice", 1) and self.said(self.desk.advice_on_alarm()):
                self.follow()
            self.certify()
        if self.does("edits"):
            self.edit()
        elif self.does("stacks") and not self.is_stacked:
            self.is_stacked = True
            self.desk.stack()
        elif week and self.chance.random() < 0.5:
            return self.ask()
        if self.certify().gate == "insufficient" and self.chance.random() < 0.7:
            self.label_sample(self.desk.sample("prod", Draw(200, for_certificate=True), self.chance.randrange(10**6)))
            self.certify()
        return self.ask()

    def gather(self, week, new):
        chance, size = self.chance, self.chance.choice((50, 100, 200) if week else (200, 300))
        since = START + timedelta(7 * week)
        designs = ("all", "by verdict", "days", "for a certificate", "sheet", "by label", "week")
        design = chance.choice(designs) if self.does("windows and designs", 0.9) else chance.choice(("week", "all"))
        free = [one for one in new if one not in self.given]
        if design == "sheet":
            return self.label(chance.sample(free, min(size, len(free))), "random")
        if design == "by label":
            classes = ([one for one in free if self.truth[one] == outcome] for outcome in OTHER)
            return self.label(
                [one for own in classes for one in chance.sample(own, min(size // 2, len(own)))], "by-label"
            )
        draw = {
            "all": Draw(size),
            "week": Draw(size, since),
            "days": Draw(size, since + timedelta(2), since + timedelta(5)),
            "by verdict": Draw(size, chance.choice((since, None)), by_verdict=True),
            "for a certificate": Draw(size, since, for_certificate=True),
        }[design]
        return self.label_sample(self.desk.sample("prod", draw, chance.randrange(10**6)))

    def label_sample(self, drawn):
        """Some people skip what the judge finds hard too, and some stop before the end."""
        chance = self.chance
        if self.does("skips"):
            hard, easy = chance.choice((0.3, 0.8)), chance.choice((0, 0.03))
            drawn = [
                one for one in drawn if chance.random() >= (easy if self.verdict(one) == self.truth[one] else hard)
            ]
        if self.does("skips", 0.3):
            drawn = drawn[: int(len(drawn) * chance.uniform(0.4, 0.9))]
        self.label(drawn)

    def label(self, trace_ids, sampling=None):
        labels = {one: self.truth[one] for one in trace_ids}
        if labels and self.does("corrections"):
            self.slips.append(slip := self.chance.choice(trace_ids))
            labels[slip] = OTHER[labels[slip]]
        self.given |= labels
        if labels:
            self.desk.label(labels, "first", sampling)

    def pick(self, new):
        """Complaints, what the judge flagged, its misses, or its plain successes."""
        wanted = self.chance.choice(
            (
                lambda one: self.truth[one] == "fail",
                lambda one: self.verdict(one) == "fail" or self.chance.random() < 0.1,
                lambda one: self.verdict(one) != self.truth[one],
                lambda one: self.verdict(one) == self.truth[one],
            )
        )
        found = [one for one in new if one not in self.given and wanted(one)]
        self.label(self.chance.sample(found, min(len(found), self.chance.choice((10, 50, 100)))))

    def second_thoughts(self):
        if self.slips:
            self.desk.label({one: self.truth[one] for one in self.slips}, "first", self.chance.choice((None, "random")))
            self.slips = []
        if self.given and self.does("second annotators", 0.8):
            again = self.chance.sample(sorted(self.given), min(len(self.given), 80))
            labels = {one: OTHER[self.truth[one]] if self.chance.random() < 0.03 else self.truth[one] for one in again}
            self.desk.label(labels, "second", self.chance.choice((None, "random")))

    def edit(self):
        """The prompt is tuned until it gets the dev misses right, which mends little else."""
        mended, self.revision = set(self.said(self.desk.calibrate())), self.revision + 1
        for one in self.traces:
            if one in mended or self.chance.random() < 0.05:
                self.judged[one] = self.truth[one]
        self.desk.give_verdicts(self.revision, dict(self.judged))

    def follow(self):
        self.label_sample(self.said(self.desk.follow(self.chance.randrange(10**6))))

    def rate(self, dataset):
        return fmean(self.truth[one] == "pass" for one, trace in self.traces.items() if trace.dataset == dataset)

    def certify(self):
        """The truth is that of the datasets and dates which the certificate says that it covers."""
        found = self.said(self.desk.certify())
        covered = [
            one
            for one, trace in self.traces.items()
            if trace.dataset in found.covers
            and found.covers[trace.dataset][0] <= trace.time <= found.covers[trace.dataset][1]
        ]
        rates = []
        for outcome, limits in (("pass", found.tpr), ("fail", found.tnr)):
            if own := [self.verdict(one) == outcome for one in covered if self.truth[one] == outcome]:
                rates.append(fmean(own))
                decided = limits if found.gate != "insufficient" else None
                self.record.intervals.append(("TPR and TNR", decided, found.is_marked, rates[-1]))
        self.record.certificates.append((found.evidence, min(rates, default=1) < 0.85))
        return found

    def ask(self):
        truth = self.rate("prod")
        for _ in range(2):
            answer = self.said(self.desk.estimate("prod"))
            for kind, rate in (("pass rate of these traces", truth), ("pass rate behind them", fmean(self.chances))):
                self.record.intervals.append((kind, answer.limits, answer.is_marked, rate))
            if not (answer.advice and self.does("following advice", 0.3)):
                break
            self.follow()
        # Half of the runs miss their limit, most of those narrowly.
        least = round(min(0.99, truth + self.chance.choice((0.005, 0.02, 0.05, -0.03, -0.08, -0.15))), 3)
        self.until_decided(lambda: self.desk.gate_minimum("prod", least), truth < least)

    def until_decided(self, gate, is_beyond):
        for _ in range(3):
            answer = self.said(gate())
            if not (answer.gate == "inconclusive" and answer.advice and self.does("following advice", 0.7)):
                break
            self.follow()
        self.record.gates.append((answer.gate, answer.is_marked, is_beyond))

    def release(self, rate, tpr, tnr):
        """Two runs of the same tasks. The candidate may be worse, fool the judge, and lack some of the hard tasks."""
        chance, time, runs, changes = self.chance, START + timedelta(40), {"main": [], "new": []}, []
        shift, same = chance.choice((-0.2, -0.1, -0.06, 0, 0.05)), chance.choice((0, 0.3, 0.6))
        fooled, lacking = chance.choice((tnr, tnr, 0.5)), chance.choice((0, 0, 0, 0.5))
        for task in range(chance.choice((300, 600))):
            ease, old, new = chance.random(), f"main-{task}", f"new-{task}"
            truth = "pass" if ease < rate else "fail"
            is_right = chance.random() < (tpr if truth == "pass" else tnr)
            runs["main"].append(self.new_trace(old, "main", time, f"t{task}", truth, is_right))
            if truth == "fail" and chance.random() < lacking:
                continue
            if chance.random() < same:
                self.new_trace(new, "new", time, f"t{task}", truth, is_right)
                self.traces[new] = Trace(new, "new", time, f"t{task}", old, self.traces[old].is_broken)
            else:
                ease = ease if chance.random() < 0.6 else chance.random()
                truth = "pass" if ease < rate + shift / (1 - same) else "fail"
                self.new_trace(
                    new, "new", time, f"t{task}", truth, chance.random() < (tpr if truth == "pass" else fooled)
                )
            runs["new"].append(new)
            changes.append((self.truth[new] == "pass") - (self.truth[old] == "pass"))
        for trace_ids in runs.values():
            self.ingest(trace_ids)
        labelling = chance.choice(("none", "candidate", "each", "pairs"))
        for name in {"candidate": ["new"], "each": runs}.get(labelling, ()):
            self.label_sample(self.desk.sample(name, Draw(chance.choice((50, 150))), chance.randrange(10**6)))
        if labelling == "pairs":
            self.label_sample(self.said(self.desk.sample_pairs(chance.choice((100, 250)), chance.randrange(10**6))))
        self.until_decided(lambda: self.desk.gate_regression(MARGIN), fmean(changes) < -MARGIN)
        answer = self.said(self.desk.compare())
        self.record.intervals.append(("difference", answer.limits, answer.is_marked, fmean(changes)))
