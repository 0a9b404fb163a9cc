"""A team's requests, answered by judgeflow's own rules on plain values. It is a hundred times faster than a project."""

from collections import Counter, defaultdict
from dataclasses import replace

from judgeflow.analysis.correcting import Population, corrected
from judgeflow.analysis.estimate import to_sharpen, unless_useless, with_tuned_as_picked
from judgeflow.analysis.limits import differences_from, hold_difference, hold_rate, look_number, to_settle
from judgeflow.analysis.pair_samples import as_drawn, first_pairs
from judgeflow.analysis.pairs import Pair, paired_difference, shuffled, undrawn_pairs
from judgeflow.labels.error_rates import ErrorRates
from judgeflow.labels.evidence import COMPARED
from judgeflow.schemas.decisions import Draw
from judgeflow.stats.paired import mean_change
from judgeflow.stats.pass_rate import unblurred
from judgeflow.stats.tasks import clustered
from support.team.answers import Answer, limits
from support.team.lists import Lists
from support.team.trusting import Trusting


class ValuesDesk:
    def __init__(self):
        self.lists = Lists()
        self.trust, self.ingest, self.label = Trusting(self.lists), self.lists.ingest, self.lists.label
        self.calibrate, self.certify, self.drift = self.trust.calibrate, self.trust.certify, self.trust.drift
        self.revision, self.looks, self.advised = None, defaultdict(list), None

    def give_verdicts(self, revision, verdicts):
        self.revision = revision
        self.lists.verdicts[f"r{revision}"] |= verdicts
        self._grade(self.trust.grader)

    def stack(self):
        self._grade("s")

    def _grade(self, grader):
        self.trust.use(grader, f"{grader}{self.revision}")
        if grader == "s":
            judged, traces = self.lists.verdicts[f"r{self.revision}"], self.lists.traces
            self.lists.verdicts[self.trust.version] = {
                o: "fail" if traces[o].is_broken else v for o, v in judged.items()
            }

    def sample(self, dataset, draw, seed):
        return self.lists.sample(dataset, draw, seed, self.trust.version)

    def sample_pairs(self, size, seed):
        free = shuffled(undrawn_pairs(self._pairs(), self._pair_samples()), seed)
        drawn = as_drawn(first_pairs(free, size, self.lists.seen)[0], free, seed)
        return self.lists.add_sample("new", drawn, method=COMPARED, compares="main and new")

    def follow(self, seed):
        return self.advised(seed)

    def _advise(self, dataset, draw, drawn_after=None):
        if waiting := self.lists.waiting(dataset, drawn_after):
            self.advised = lambda seed: waiting
            return "review"
        room = len(self.lists.undrawn(dataset, draw.since))
        self.advised = lambda seed: self.sample(dataset, replace(draw, size=min(draw.size, room)), seed)
        return "sample" if room else None

    def advice_on_alarm(self):
        alarm = self.trust.history().alarm
        advice = self._advise(alarm.dataset, Draw(since=alarm.since, for_certificate=True), alarm.moment)
        return None if advice != "review" and self.trust.has_untried_labels() else advice

    def estimate(self, dataset):
        self.lists.split()
        found = unless_useless(self._corrected(self._population(self._of(dataset))))
        draw = to_sharpen(found, by_verdict=True)
        advice = self._advise(dataset, draw) if draw and self.trust.standing() == "trusted" else None
        return Answer(limits(found.interval), found.is_assumed, advice=advice)

    def gate_minimum(self, dataset, least):
        self.lists.split()
        if (standing := self.trust.standing()) == "untrusted":
            return Answer(None, False, standing)
        found = self._corrected(self._population(self._of(dataset)))
        look = self._look("minimum", found.labels)
        outcome = hold_rate(found.interval, least, found.labels, look).outcome
        outcome, advice = "inconclusive" if found.is_assumed and standing == "warned" else outcome, None
        if outcome == "inconclusive":
            gap = abs(found.interval.value - least) if found.interval else 0.05
            draw, _ = to_settle(found.outlook, gap, look + 1, 0 if found.is_assumed else found.labels, by_verdict=True)
            advice = self._advise(dataset, draw) if draw else None
        return Answer(limits(found.interval), found.is_assumed, outcome, advice)

    def gate_regression(self, margin):
        self.lists.split()
        if (standing := self.trust.standing()) == "untrusted":
            return Answer(None, False, standing)
        found, paired = self._differences()
        look = self._look("regression", found.labels if found.rests_on_labels else 0)
        held = hold_difference(found, -margin, look, may_assume=standing != "warned")
        is_assumed, outcome, advice = found.are_partial or not held.rests_on_labels, held.outcome, None
        lacks_tasks = len(self._of("new")) < 0.95 * len(self._of("main"))
        if outcome != "fail" and (lacks_tasks or (standing == "warned" and is_assumed)):
            outcome = "inconclusive"
        if outcome == "inconclusive" and not lacks_tasks:
            gap = abs(held.interval.value + margin) if held.interval else 0.05
            draw, _ = to_settle(paired.outlook, gap, look + found.rests_on_labels, paired.labels)
            if waiting := self.lists.waiting("main") or self.lists.waiting("new"):
                advice, self.advised = "review", lambda seed: waiting
            elif draw:
                advice, self.advised = "sample", lambda seed: self.sample_pairs(draw.size, seed)
        return Answer(None, is_assumed, outcome, advice)

    def compare(self):
        found, _ = self._differences()
        return Answer(limits(found.best), found.are_partial or not found.rests_on_labels)

    def _differences(self):
        pairs, certificate = self._pairs(), self.trust.history().certificate()
        paired = paired_difference(pairs, self._pair_samples(), self.lists.seen, self.trust.tuned_on)
        certified = certificate and ErrorRates.as_weighed(certificate.result.items, self.lists.tasks())
        assumed = certified and unblurred(mean_change([pair.change for pair in pairs]), certified.tpr, certified.tnr)
        a, b = self._population([pair.a for pair in pairs]), self._population([pair.b for pair in pairs])
        own = [ErrorRates.within(side.choices, self._items(), side.tasks) for side in (a, b)]
        on_each = [self._corrected(a, b.choices), self._corrected(b, a.choices)]
        return differences_from(assumed, on_each, own, certified, paired), paired

    def _of(self, dataset):
        return [one for one, trace in self.lists.traces.items() if trace.dataset == dataset]

    def _items(self):
        return [item for item in self.lists.items(self.trust.version) if item.trace_id not in self.trust.tuned_on]

    def _population(self, trace_ids):
        lists, version = self.lists, self.trust.version
        traffic, choices = lists.census(version, trace_ids)
        trials = Counter(lists.traces[one].task for one in trace_ids)
        passes = Counter(lists.traces[one].task for one in trace_ids if lists.verdicts[version][one] == "pass")
        independent = clustered([passes[task] for task in trials], list(trials.values())).total
        return Population(traffic, with_tuned_as_picked(choices, self.trust.tuned_on), independent, lists.tasks())

    def _corrected(self, population, without=()):
        choices, alarm = self.lists.choices(), self.trust.history().traffic_alarm
        items = [item for item in self._items() if item.trace_id not in without]
        if alarm and any(place.dataset == alarm.dataset for place in population.traffic):
            items = [item for item in items if alarm.concerns(choices[item.trace_id].place)]
        return corrected(population, ErrorRates.of(items, choices, population.tasks))

    def _look(self, check, labels):
        if not labels:
            return 1
        self.looks[check].append(labels)
        return look_number(self.looks[check], labels)

    def _pairs(self):
        lists, verdicts = self.lists, self.lists.verdicts[self.trust.version]
        main = {lists.traces[one].task: lists.traces[one] for one in self._of("main")}
        pairs = []
        for b in (lists.traces[one] for one in self._of("new")):
            a = main[b.task]
            change = (verdicts[b.trace_id] == "pass") - (verdicts[a.trace_id] == "pass")
            is_identical = a.output == b.output and not change
            pairs.append(Pair(a.trace_id, b.trace_id, a.task, change, is_identical, lists.places[b.trace_id].arrived))
        return sorted(pairs, key=lambda pair: pair.a)

    def _pair_samples(self):
        return [one for one in self.lists.samples if one.compares]
