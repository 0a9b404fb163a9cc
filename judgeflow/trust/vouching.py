"""The error rates that a pass rate may be corrected by: from this store's labels, or as judgeflow.lock has them."""

from collections.abc import Collection
from datetime import datetime
from fractions import Fraction
from functools import cached_property

from judgeflow.clock import now
from judgeflow.digest import digest
from judgeflow.graders.base import AnyGrader
from judgeflow.labels.error_rates import ErrorRates
from judgeflow.labels.evidence import BY_VERDICT, Choice
from judgeflow.labels.items import Tasks, gather
from judgeflow.labels.reading import read_choices, read_tasks
from judgeflow.labels.splits import ANY_SPLIT
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.lock import LockedEvidence, LockedRate, LockedRates
from judgeflow.schemas.rows import Item, LookRow, SampleRow, SkipsRow, TuningRow
from judgeflow.stats.agreement import Rate
from judgeflow.store.calibrations import items_used
from judgeflow.store.graders import read_versions
from judgeflow.store.snapshot import Snapshot
from judgeflow.trust.history import read_history
from judgeflow.trust.leaks import check_leaks
from judgeflow.trust.locked import locked_parts
from judgeflow.trust.standing import changed_parts


class Vouchers:
    """The labels that can speak for a version. `task` is the column that names a trace's task."""

    def __init__(self, snapshot: Snapshot, workspace: Workspace, grader: AnyGrader, task: str | None = None) -> None:
        self._snapshot, self._workspace, self._grader, self._task = snapshot, workspace, grader, task
        self._criterion, self._history = grader.config.criterion, read_history(snapshot, grader)
        self._labelled = gather(snapshot, grader, self._criterion, ANY_SPLIT)
        entries = workspace.locked_elsewhere(snapshot, grader.name)
        entry = entries.get(grader.version)
        if entry and changed_parts(entry.parts, locked_parts(workspace, grader)):
            entry = None  # a check keeps its version under another rule, which those labels did not answer
        self._locked = entry.evidence if entry else None
        self._is_certified_elsewhere = bool(entries) and grader.needs_trust

    @property
    def lock_lacks_rates(self) -> bool:
        return self._is_certified_elsewhere and not self._locked and not any(item.outcome for item in self.items)

    @cached_property
    def choices(self) -> dict[str, Choice]:
        return read_choices(self._snapshot, self._criterion, self._grader.name)

    @cached_property
    def tasks(self) -> Tasks:
        return read_tasks(self._snapshot, self.choices, self._task)

    @cached_property
    def tuned_on(self) -> set[str]:
        grader = self._grader
        found = self._shown_before_it_was_written()
        found |= {trace_id for judge in grader.judges for trace_id in judge.example_ids}
        if check_leaks(self._workspace, grader) or any(judge.example_hashes for judge in grader.judges):
            found |= {item.trace_id for item in self._labelled if item.split == "train"}
        return found

    @cached_property
    def items(self) -> list[Item]:
        return [item for item in self._labelled if item.trace_id not in self.tuned_on]

    @property
    def has_labels(self) -> bool:
        return bool(self.items or self._locked)

    @property
    def left_out(self) -> int:
        return self._locked.left_out if self._locked else len(self._labelled) - len(self.items)

    def rates(self, datasets: Collection[str], without: Collection[str] = ()) -> ErrorRates:
        """For traffic of these datasets, from no label in `without`. Under an alarm they come from its traffic."""
        alarm = self._history.traffic_alarm
        is_alarmed_here = alarm is not None and alarm.is_kin and alarm.dataset in datasets
        if (locked := self._locked) and not is_alarmed_here:
            alarmed = [rates for dataset, rates in locked.alarmed.items() if dataset in datasets]
            return _unlocked(alarmed[0] if alarmed else locked.rates)
        items = [
            one for one in self.items if one.trace_id not in without and _can_be_weighed(self.choices[one.trace_id])
        ]
        if alarm and alarm.dataset in datasets:
            on_it = [item for item in items if alarm.concerns(self.choices[item.trace_id].place)]
            items = on_it if alarm.is_kin or any(item.outcome for item in on_it) else items
        return ErrorRates.of(items, self.choices, self.tasks)

    def certified_rates(self) -> ErrorRates | None:
        if self._locked:
            return _unlocked(self._locked.certified)
        if (certificate := self._history.certificate()) is None:
            return None
        return ErrorRates.as_weighed(items_used(self._snapshot, certificate.result.calibration_id), self.tasks)

    def for_the_lock(self, before: LockedEvidence | None) -> LockedEvidence | None:
        """Weighing the labels is slow, so `before` stands while nothing that it rests on has changed."""
        snapshot, alarm, certificate = self._snapshot, self._history.traffic_alarm, self._history.certificate()
        draws = [snapshot.read(kind, criterion=self._criterion) for kind in (SampleRow, SkipsRow)]
        rests_on = [self._labelled, alarm, certificate and certificate.result.calibration_id, *map(len, draws)]
        basis = digest(repr([*rests_on, len(self._shown_before_it_was_written())]))
        if before and before.basis == basis:
            return before
        if (certified := self.certified_rates()) is None:
            return None
        return LockedEvidence(
            rates=_locked(self.rates(())),
            certified=_locked(certified),
            alarmed={alarm.dataset: _locked(self.rates([alarm.dataset]))} if alarm else {},
            left_out=self.left_out,
            written_at=self._written_at(),
            basis=basis,
        )

    def _written_at(self) -> datetime:
        stored = (one.created_at for one in self._snapshot.once(read_versions) if one.version == self._grader.version)
        return self._locked.written_at if self._locked else next(stored, now())

    def _shown_before_it_was_written(self) -> set[str]:
        """Train and dev traces that a calibration had shown or a search had used by then, here or in another store."""
        grader, written_at = self._grader, self._written_at()
        here = self._snapshot.column(
            """
            SELECT DISTINCT i.trace_id FROM calibrations JOIN calibration_items i USING (calibration_id)
            WHERE i.split <> 'test' AND criterion = $criterion AND (grader = $name OR NOT $is_outside)
                AND created_at < $written_at
            """,
            criterion=self._criterion,
            name=grader.name,
            written_at=written_at,
            is_outside=grader.is_imported,
        )
        if not grader.is_imported:
            tunings = self._snapshot.read(TuningRow, criterion=self._criterion)
            here += [row.trace_id for row in tunings if row.tuned_at < written_at]
        open_to_view = {item.trace_id for item in self._labelled if item.split != "test"}
        looks = self._snapshot.read(LookRow, criterion=self._criterion)
        return {*here, *open_to_view.intersection(look.trace_id for look in looks if look.created_at < written_at)}


def _can_be_weighed(choice: Choice) -> bool:
    return choice.sampling != BY_VERDICT or choice.is_drawn


def _locked(rates: ErrorRates) -> LockedRates:
    tpr, tnr = (LockedRate(hits=one.hits, total=one.total, odds=float(one.odds)) for one in (rates.tpr, rates.tnr))
    return LockedRates(tpr=tpr, tnr=tnr, labels=rates.labels, are_picked=rates.are_picked)


def _unlocked(rates: LockedRates) -> ErrorRates:
    tpr, tnr = (Rate(one.hits, one.total, Fraction(one.odds)) for one in (rates.tpr, rates.tnr))
    return ErrorRates(tpr, tnr, rates.labels, rates.are_picked)
