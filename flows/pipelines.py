"""The order of the steps, defined once. `launch` runs these in process or as Prefect flows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from judgeflow.engine.selection import Selection, moment
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.results import Calibration, Drift, Graded, Ingested, Maintained, Revalidation, Sampled, Splits
from judgeflow.tasks import cluster, steps, watching
from judgeflow.trust.advice import after_drift
from judgeflow.trust.calibrate import SPLITS, check_open_split


@dataclass
class _Spending:
    """One budget across a flow's steps."""

    concurrency: int | None
    budget: float | None


def ingest(project: str, source: str) -> Ingested:
    """Ingest the new files of a saved source."""
    with published(project):
        return watching.ingest_source(project, source)


def split(project: str) -> Splits:
    """Give newly labelled traces a split: train, dev or test."""
    with published(project):
        return steps.assign_splits(project)


def grade(
    project: str,
    grader: str,
    dataset: str | None = None,
    where: str | None = None,
    sample: int | None = None,
    concurrency: int | None = None,
    retry_errors: bool = False,
    budget: float | None = None,
    batch: bool = False,
    since: str | None = None,
) -> Graded:
    """Grade the traces that have no verdict from this version."""
    version = steps.pin_version(project, grader)
    with published(project):
        selection = Selection(dataset=dataset, where=where, sample=sample, since=moment(since))
        if Workspace(project).config.dask_scheduler and not batch:
            graded = cluster.grade_on_cluster(project, version, selection, concurrency, retry_errors, budget)
        else:
            graded = steps.grade_traces(project, version, selection, concurrency, retry_errors, budget, batch)
        return graded.model_copy(update={"status": steps.read_status(project, version)})


def calibrate(
    project: str,
    grader: str,
    split: str = "dev",
    concurrency: int | None = None,
    budget: float | None = None,
    by: str | None = None,
) -> Calibration:
    """Measure a grader against the labels of a split. It grants no trust."""
    check_open_split(split)
    with published(project):
        return _measure(project, grader, split, _Spending(concurrency, budget), by=by)


def certify(
    project: str, grader: str, renew: bool = False, concurrency: int | None = None, budget: float | None = None
) -> Calibration:
    """Measure a grader on the test split, which grants trust if it passes the gate."""
    with published(project):
        return _measure(project, grader, "test", _Spending(concurrency, budget), renew=renew)


def revalidate(
    project: str, grader: str | None = None, concurrency: int | None = None, budget: float | None = None
) -> list[Revalidation]:
    """Calibrate a grader and its stacks, or every lapsed one, on dev, and spend a test look only if that passes."""
    names = steps.find_covered(project, grader) if grader else steps.find_lapsed(project)
    spending = _Spending(concurrency, budget)
    steps.assign_splits(project)
    versions = [steps.pin_version(project, name) for name in names]
    with published(project, revalidated=versions):
        return [_revalidate(project, version, spending) for version in versions]


def sample(
    project: str,
    dataset: str,
    size: int,
    since: str | None = None,
    until: str | None = None,
    criterion: str | None = None,
    by_verdict: str | None = None,
    seed: int | None = None,
) -> Sampled:
    """Draw unlabelled traces for people to label."""
    window = Selection(dataset=dataset, since=moment(since), until=moment(until))
    with published(project):
        return watching.draw_sample(project, window, size, criterion, by_verdict, seed)


def drift(
    project: str, grader: str, dataset: str, since: str | None = None, size: int = 1000, budget: float | None = None
) -> Drift:
    """Check whether the judge, the traffic or its agreement with people has changed."""
    start = moment(since)
    with published(project):
        steps.assign_splits(project)
        version = steps.pin_version(project, grader)
        # The traffic check costs most and matters least, so it gets what is left.
        judge, budget = watching.check_judge(project, version, dataset, budget)
        agreement, budget = watching.check_agreement(project, version, dataset, budget)
        traffic, _ = watching.check_traffic(project, version, dataset, budget, start, size)
        status = steps.read_status(project, version)
        checks = {"judge": judge, "traffic": traffic, "agreement": agreement, "dataset": dataset}
        return Drift.model_validate(dict(status) | checks | {"next": after_drift(status, dataset)})


def maintain(project: str) -> Maintained:
    """Merge the store's small files, and delete those that nothing reads any more."""
    with published(project):
        return watching.tidy_store(project)


def _measure(
    project: str,
    grader: str,
    split: str,
    spending: _Spending,
    *,
    renew: bool = False,
    revalidating: bool = False,
    by: str | None = None,
) -> Calibration:
    steps.assign_splits(project)
    version = steps.pin_version(project, grader)
    steps.check_leaks(project, version)
    # A second time if the first found another model behind the name, and set the older verdicts aside.
    for _ in range(2):
        graded = steps.grade_traces(
            project, version, Selection(splits=SPLITS[split]), spending.concurrency, False, spending.budget
        )
        spending.budget = graded.budget_left_usd
        if not graded.model_changed:
            break
    result = steps.measure_agreement(project, version, split, renew, revalidating, by)
    steps.publish_artifact(result)
    return result


def _revalidate(project: str, version: str, spending: _Spending) -> Revalidation:
    status, taken = steps.read_status(project, version), {}
    if status.trust != "trusted" and not status.next.startswith("judgeflow labels carry"):
        dev = _measure(project, version, "dev", spending, revalidating=True)
        compared_with, flips = steps.find_flips(project, version)
        certificate = _measure(project, version, "test", spending) if dev.gate == "pass" else None
        taken = {"dev": dev, "certificate": certificate, "compared_with": compared_with, "flips": flips}
        taken["next"] = (certificate or dev).next
        status = steps.read_status(project, version)
    return Revalidation.model_validate(dict(status) | taken)


@contextmanager
def published(project: str, revalidated: Sequence[str] = ()) -> Iterator[None]:
    """Even after a stop, which may have stored verdicts first."""
    try:
        yield
    finally:
        steps.publish_catalog(project)
        watching.send_notices(project, revalidated=revalidated)
