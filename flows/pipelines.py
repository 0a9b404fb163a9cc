"""The order of the steps, defined once. `launch` runs these in process or as Prefect flows."""

from collections.abc import Iterator
from contextlib import contextmanager

from judgeflow.grading.selection import Selection
from judgeflow.schemas.results import Calibration, Graded, Revalidation, Splits
from judgeflow.tasks import steps
from judgeflow.trust.calibrate import SPLITS, check_open_split


def split(project: str) -> Splits:
    """Give newly labelled traces a split: train, dev or test."""
    with _published(project):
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
) -> Graded:
    """Grade the traces that have no verdict from this version."""
    version = steps.pin_version(project, grader)
    with _published(project):
        selection = Selection(dataset=dataset, where=where, sample=sample)
        graded = steps.grade_traces(project, version, selection, concurrency, retry_errors, budget, batch)
        return graded.model_copy(update={"status": steps.read_status(project, version)})


def calibrate(project: str, grader: str, split: str = "dev", concurrency: int | None = None) -> Calibration:
    """Measure a grader against the labels of a split. It grants no trust."""
    check_open_split(split)
    with _published(project):
        return _measure(project, grader, split, concurrency)


def certify(project: str, grader: str, renew: bool = False, concurrency: int | None = None) -> Calibration:
    """Measure a grader on the test split, which grants trust if it passes the gate."""
    with _published(project):
        return _measure(project, grader, "test", concurrency, renew)


def revalidate(project: str, grader: str | None = None, concurrency: int | None = None) -> list[Revalidation]:
    """Calibrate a grader, or every lapsed one, on dev, and spend a test look only if that passes."""
    with _published(project):
        return [
            _revalidate(project, name, concurrency) for name in ([grader] if grader else steps.find_lapsed(project))
        ]


def _measure(project: str, grader: str, split: str, concurrency: int | None, renew: bool = False) -> Calibration:
    steps.assign_splits(project)
    version = steps.pin_version(project, grader)
    steps.check_leaks(project, version)
    steps.grade_traces(project, version, Selection(splits=SPLITS[split]), concurrency)
    result = steps.measure_agreement(project, version, split, renew)
    steps.publish_artifact(result)
    return result


def _revalidate(project: str, grader: str, concurrency: int | None) -> Revalidation:
    steps.assign_splits(project)
    version = steps.pin_version(project, grader)
    dev = certificate = None
    if steps.read_status(project, version).trust != "trusted":
        dev = _measure(project, version, "dev", concurrency)
        certificate = _measure(project, version, "test", concurrency) if dev.gate == "pass" else None
    status = steps.read_status(project, version)
    steps_taken = {"dev": dev, "certificate": certificate, "next": (certificate or dev or status).next}
    return Revalidation.model_validate(dict(status) | steps_taken)


@contextmanager
def _published(project: str) -> Iterator[None]:
    """Refresh the catalog even after a stop, which may have stored verdicts first."""
    try:
        yield
    finally:
        steps.publish_catalog(project)
