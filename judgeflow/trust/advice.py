"""What to do next."""

from collections import Counter
from collections.abc import Sequence

from judgeflow.graders.base import AnyGrader
from judgeflow.schemas.decisions import Action, NextStep
from judgeflow.schemas.layout import as_arrow
from judgeflow.schemas.results import Calibration, GraderStatus
from judgeflow.schemas.rows import Item, LabelRow
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.verdicts import verdicts_of


def labels_under_other_rules(snapshot: Snapshot, criterion: str) -> int:
    return snapshot.once(_label_counts)[criterion, False]


def get_labels(snapshot: Snapshot, criterion: str) -> NextStep:
    action = Action.CARRY_LABELS if labels_under_other_rules(snapshot, criterion) else Action.IMPORT_LABELS
    return NextStep(action, criterion=criterion)


def once_labelled(snapshot: Snapshot, criterion: str, step: NextStep) -> NextStep:
    """The step, unless there are no labels for it to use."""
    return step if snapshot.once(_label_counts)[criterion, True] else get_labels(snapshot, criterion)


def sample_from(dataset: str | None, criterion: str) -> NextStep:
    return NextStep(Action.SAMPLE, subject=dataset or "", criterion=criterion)


def retryable_errors(snapshot: Snapshot, grader: AnyGrader, items: Sequence[Item]) -> int:
    snapshot.register("measured", as_arrow(Item, items).select(["trace_id", "content_hash"]))
    return snapshot.count(f"{verdicts_of(grader)} SEMI JOIN measured USING (trace_id, content_hash) WHERE retryable")


def improve(grader: AnyGrader) -> NextStep:
    """An outside judge is improved outside, so calibrating it again would show nothing new."""
    if grader.is_imported:
        return NextStep(Action.IMPORT_REVISION, grader.name)
    return NextStep(Action.CALIBRATE, grader.reference)


def after_calibration(snapshot: Snapshot, grader: AnyGrader, result: Calibration, status: GraderStatus) -> NextStep:
    if result.gate == "insufficient" and "agreement" not in status.changed:
        return get_labels(snapshot, result.criterion)
    if result.split == "test" or result.gate == "insufficient":
        return status.step
    if result.gate == "pass":
        return status.step if status.trust == "trusted" else NextStep(Action.CERTIFY, grader.reference)
    if result.errors > result.wrong or not result.disagreements:
        return NextStep(Action.LIST_ERRORS, subject=result.version) if result.errors else improve(grader)
    return NextStep(Action.SHOW, grader.reference, result.disagreements[0].trace_id)


def after_drift(status: GraderStatus, dataset: str) -> NextStep:
    """A trusted grader stays so only while fresh labels keep coming."""
    return sample_from(dataset, status.criterion) if status.trust == "trusted" else status.step


def _label_counts(snapshot: Snapshot) -> Counter[tuple[str, bool]]:
    """By criterion, and by whether they answer its present rule."""
    if not snapshot.has(LabelRow):
        return Counter()
    counts = snapshot.rows(
        f"SELECT criterion, rule_is_current, count(*) AS n FROM {snapshot.whole_labels()} GROUP BY ALL"
    )
    return Counter({(row["criterion"], row["rule_is_current"]): row["n"] for row in counts})
