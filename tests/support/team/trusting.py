"""Certificates and alarms, by judgeflow's own rules on plain values."""

from dataclasses import replace
from types import SimpleNamespace

from judgeflow.labels.items import as_estimate, is_right, rate_of, repeats_effect
from judgeflow.labels.weights import Footing
from judgeflow.schemas.config import Criterion, TrustPolicy
from judgeflow.trust.assessment import Material, assess
from judgeflow.trust.doubts import Doubter
from judgeflow.trust.drift.detecting import Detectors, where_it_errs
from judgeflow.trust.gate import compare
from judgeflow.trust.history import History, Identity, Measurement, window_of
from judgeflow.trust.looks import Look
from judgeflow.trust.windows import Alarm, LabelWindow
from support.team.answers import Certificate, limits

CRITERION, POLICY = Criterion(rule="It holds."), TrustPolicy()


class Trusting:
    def __init__(self, lists):
        self.lists, self.grader, self.version = lists, "r", None
        self.measurements, self.looks, self.alarms = [], [], []
        self.shown, self.tuned_on, self.watches = {"r": set(), "s": set()}, set(), {}

    def use(self, grader, version):
        """An outside judge can only have been tuned on its own calibrations."""
        if version != self.version:
            self.grader, self.version, self.tuned_on = grader, version, self.shown["r"] | self.shown[grader]

    def history(self):
        own = [one for one in self.measurements if one.result.grader == self.grader]
        passed_at = [one.result.created_at for one in own if one.result.gate == "pass"]
        alarms = [replace(alarm, is_open=not any(at > alarm.moment for at in passed_at)) for alarm in self.alarms]
        return History(Identity(self.grader, self.version, "overall", ""), own, alarms)

    def _assess(self, split, window):
        lists = self.lists
        lists.split()
        traffic, choices = lists.census(self.version, lists.traces)
        material = Material(
            self.version, CRITERION, POLICY, lists.items(self.version), choices, traffic, lists.tasks(), self.grader
        )
        return assess(material, split, window, self.looks)

    def calibrate(self):
        self.shown[self.grader] |= {item.trace_id for item in self._assess("dev", LabelWindow()).comparison.items}
        return [item.trace_id for item in self.lists.items(self.version) if item.split == "dev" and not is_right(item)]

    def certify(self):
        now = self.lists.now()
        window = window_of(self.history(), POLICY, now, renew=False)
        found = self._assess("test", window)
        comparison, items = found.comparison, found.comparison.items
        gate, footing = comparison.decide().gate, comparison.footing
        result = SimpleNamespace(grader=self.grader, version=self.version, criterion="overall", split="test", gate=gate)
        result.created_at, result.valid_from, result.labels_since = now, window.valid_from or now, window.since
        result.items = items
        result.could_not_confirm = comparison.evidence != "confirmed" and bool(footing.hand_picked or footing.skipped)
        self.measurements.append(Measurement(result, "", POLICY))
        if items:
            self.looks.append(Look(self.version, "test", gate, frozenset(item.trace_id for item in items)))
        tpr, tnr = (
            limits(as_estimate(rate_of(items, label), repeats_effect(items, footing.tasks, label)))
            for label in ("pass", "fail")
        )
        covers = {one.dataset: (one.since, one.until) for one in found.covers}
        return Certificate(gate, comparison.evidence, tpr, tnr, bool(found.caveats), covers)

    def standing(self):
        """`trusted`, `warned` or `untrusted`."""
        lists, history = self.lists, self.history()
        certificate = history.certificate()
        if not certificate or certificate.result.gate != "pass":
            return "untrusted"
        then, seen = certificate.result.items, lists.seen
        items = [replace(item, label_outcome=seen[item.trace_id].label) for item in then if seen[item.trace_id].label]
        footing = Footing(tasks=lists.tasks(), is_partial=certificate.result.could_not_confirm)
        if items != then and compare(items, CRITERION, POLICY, footing).decide().gate != "pass":
            return "untrusted"
        passed_at = (one.result.created_at for one in self.measurements if one.result.gate == "pass")
        since, choices = next(at for at in passed_at if not history.alarm or at > history.alarm.moment), lists.choices()
        later = [item for item in lists.items(self.version) if choices[item.trace_id].at > since]
        recent = [item for item in later if choices[item.trace_id].at > (certificate.result.labels_since or since)]
        doubter = Doubter(choices, CRITERION, POLICY, lists.tasks)
        doubt = doubter.among_drawn(recent) or doubter.among_picked(later, lambda d: lists.undrawn(d.dataset, d.since))
        return "warned" if doubt else "trusted"

    def drift(self, dataset):
        self.lists.split()
        history, choices = self.history(), self.lists.choices()
        start = history.watched_since()
        if history.alarm and not start:
            return "alarm"
        if not (start and history.trusted_since()):
            return None
        watch = (self.version, history.lapsed_at)
        detectors, used = self.watches.get(watch, (Detectors.of(POLICY, {}), set()))
        drawn = [
            item
            for item in self.lists.items(self.version)
            if (choice := choices[item.trace_id]).shows_error_rates and choice.at > start
            if choice.place.dataset == dataset
        ]
        fresh = [item for item in drawn if item.trace_id not in used]
        detectors = detectors.after(fresh, choices, self.lists.tasks())
        self.watches[watch] = detectors, used | {item.trace_id for item in fresh}
        if not fresh or detectors.value < detectors.limit(52):
            return None
        self.alarms.append(Alarm(self.lists.now(), "", self.grader, dataset, *where_it_errs(drawn, choices, POLICY)))
        return "alarm"

    def has_untried_labels(self):
        history = self.history()
        tried = history.of_this_version("test")
        last_tried = tried[-1].result.created_at if tried else history.alarm.moment
        return any(
            choice.labelled_at and choice.labelled_at > last_tried and history.alarm.admits(choice)
            for choice in self.lists.choices().values()
        )
