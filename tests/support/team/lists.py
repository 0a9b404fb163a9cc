"""Traces, verdicts, samples and labels, kept in lists where a project has its store."""

from collections import Counter, defaultdict
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from hashlib import md5
from itertools import count

import numpy as np

from judgeflow.labels.choices import Seen, choices_of, in_order, still_wanted
from judgeflow.labels.evidence import BY_VERDICT, HAND_PICKED, RANDOM, Place
from judgeflow.labels.samples import sizes_by_verdict
from judgeflow.labels.sheets import Listing, microseconds, with_parts
from judgeflow.labels.splits import extend_splits
from judgeflow.schemas.config import SplitShares
from judgeflow.schemas.rows import Drawn, Item, SampleRow


class Lists:
    def __init__(self):
        self._clock = (datetime(2026, 6, 1, tzinfo=UTC) + timedelta(seconds=n) for n in count())
        self.traces, self.places, self.samples, self.splits = {}, {}, [], {}
        self.verdicts, self.votes, self.seen, self.listings = defaultdict(dict), defaultdict(dict), {}, {}

    def now(self):
        return next(self._clock)

    def ingest(self, traces):
        at = self.now()
        self.traces |= {one.trace_id: one for one in traces}
        self.places |= {one.trace_id: Place(one.dataset, at, one.time) for one in traces}
        self.listings |= {dataset: self._listing(dataset) for dataset in {one.dataset for one in traces}}

    def _listing(self, dataset):
        places = {one: place for one, place in self.places.items() if place.dataset == dataset}
        moments = np.array([(microseconds(place.arrived), microseconds(place.time)) for place in places.values()])
        return Listing(*moments.T, {one: row for row, one in enumerate(places)})

    def label(self, labels, annotator, sampling):
        at = self.now()
        for one, outcome in labels.items():
            self.votes[one][annotator] = outcome
            outcomes = set(self.votes[one].values())
            seen = self.seen.get(one) or Seen(one, self.places[one])
            if not seen.first_at:
                seen = replace(seen, first_at=at, sampling=sampling or HAND_PICKED)
            label = outcome if len(outcomes) == 1 else None
            self.seen[one] = replace(seen, label=label, labelled_at=at if label else None)

    def undrawn(self, dataset, since=None, until=None):
        return [
            one
            for one, trace in self.traces.items()
            if trace.dataset == dataset and one not in self.seen and (since or trace.time) <= trace.time
            if until is None or trace.time < until
        ]

    def sample(self, dataset, draw, seed, version):
        strata = defaultdict(list)
        free = self.undrawn(dataset, draw.since, draw.until)
        for one in sorted(free, key=lambda one: md5(f"{seed}:{one}".encode()).hexdigest()):
            strata[self.verdicts[version][one] if draw.by_verdict else "all"].append(one)
        sizes = sizes_by_verdict({name: len(own) for name, own in strata.items()}, min(draw.size, len(free)))
        drawn = [
            Drawn(trace_id=one, stratum=name, probability=size / len(strata[name]))
            for name, size in sizes.items()
            for one in strata[name][:size]
        ]
        design = {"method": BY_VERDICT, "version": version} if draw.by_verdict else {"method": RANDOM}
        window = {"since": draw.since, "until": draw.until, "for_certificate": draw.for_certificate}
        return self.add_sample(dataset, drawn, **design, **window)

    def add_sample(self, dataset, drawn, **design):
        named = {"sample": str(len(self.samples)), "criterion": "overall", "seed": 0, "population": 0}
        self.samples.append(SampleRow(dataset=dataset, traces=drawn, drawn_at=self.now(), **named, **design))
        for one in drawn:
            self.seen.setdefault(one.trace_id, Seen(one.trace_id, self.places[one.trace_id]))
        return still_wanted(self.samples[-1], self.seen)

    def waiting(self, dataset, drawn_after=None):
        """The traces that the dataset's last sample still waits for, unless it is as good as done."""
        own = [
            one for one in self.samples if one.dataset == dataset and (not drawn_after or one.drawn_at > drawn_after)
        ]
        wanted = still_wanted(own[-1], self.seen) if own else []
        return wanted if own and len(wanted) > 0.05 * len(in_order(own[-1])) else []

    def split(self):
        labelled = [one for one in self.seen.values() if one.label]
        if any(one.trace_id not in self.splits for one in labelled):
            groups = defaultdict(list)
            for one in sorted(self.votes):
                groups[self.traces[one].task].append(one)
            labels = [{"trace_id": one.trace_id, "criterion": "overall", "outcome": one.label} for one in labelled]
            for_certificate = {one.trace_id for row in self.samples if row.for_certificate for one in row.traces}
            extend_splits(self.splits, labels, groups, SplitShares(), for_certificate)

    def items(self, version):
        verdicts = self.verdicts[version]
        return [
            Item(trace_id=one, split=self.splits.get(one, ""), label_outcome=seen.label, outcome=verdicts[one])
            for one, seen in sorted(self.seen.items())
            if seen.label
        ]

    def choices(self):
        choices = choices_of(dict(sorted(self.seen.items())), self.samples)
        return with_parts(choices, self.listings)

    def tasks(self):
        return {one: self.traces[one].task for one in self.seen}

    def census(self, version, trace_ids):
        """The traffic of these traces, and the choices among them."""
        choices = self.choices()
        drawn_by = {choice.frame.by for choice in choices.values() if choice.is_drawn} - {None}
        verdicts = [(name, self.verdicts[name]) for name in sorted(drawn_by)]
        places = {}
        for one in trace_ids:
            place, traits = self.places[one], frozenset((name, own[one]) for name, own in verdicts if one in own)
            places[one] = Place(place.dataset, place.arrived, place.time, traits, self.verdicts[version][one])
        chosen = {one: replace(choices[one], place=places[one]) for one in sorted(choices) if one in places}
        return Counter(places.values()), chosen
