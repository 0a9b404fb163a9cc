"""The steps that keep trust true. A drift check also returns what is left of its budget."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial

from judgeflow.errors import JudgeflowError
from judgeflow.graders.load import load_grader
from judgeflow.engine.run import Run
from judgeflow.engine.selection import Selection, select
from judgeflow.ingest import saved_sources
from judgeflow.store.erasure import apply_retention
from judgeflow.providers.budget import Budget
from judgeflow.progress import warn
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.results import DriftCheck, Ingested, Maintained, Sampled
from judgeflow.schemas.tables import TABLES
from judgeflow.tasks.recording import step
from judgeflow.watch import agreement_check, judge_check, notices, samples, traffic_check
from judgeflow.trust.drift.watch import Watch

Checked = tuple[DriftCheck, float | None]


@step
def ingest_source(project: str, source: str) -> Ingested:
    """Ingest the files of a saved source that have not been read."""
    return saved_sources.ingest_source(Workspace(project), source)


@step
def draw_sample(
    project: str, window: Selection, size: int, criterion: str | None, by_verdict: str | None, seed: int | None
) -> Sampled:
    return samples.draw_sample(Workspace(project), window, size, criterion, by_verdict, seed)


@step
def check_judge(project: str, grader: str, dataset: str, budget: float | None) -> Checked:
    return _check(judge_check.check_judge, project, grader, dataset, budget)


@step
def check_agreement(project: str, grader: str, dataset: str, budget: float | None) -> Checked:
    return _check(agreement_check.check_agreement, project, grader, dataset, budget)


@step
def check_traffic(
    project: str, grader: str, dataset: str, budget: float | None, since: datetime | None, size: int
) -> Checked:
    return _check(partial(traffic_check.check_traffic, since=since, size=size), project, grader, dataset, budget)


@step
def tidy_store(project: str) -> Maintained:
    workspace = Workspace(project)
    store, forgotten = workspace.store, apply_retention(workspace)
    before = sum(len(store.files(table)) for table in TABLES)
    deleted = store.maintain()
    return Maintained(
        files_before=before,
        files_after=sum(len(store.files(table)) for table in TABLES),
        files_deleted=deleted,
        forgotten=forgotten,
    )


@step
def send_notices(project: str, more: Sequence[notices.State] = (), revalidated: Sequence[str] = ()) -> None:
    try:
        notices.notify(Workspace(project), more, revalidated)
    except JudgeflowError as error:  # never the reason that a run fails
        warn(f"no notification was sent. {error}")


def _check(
    check: Callable[[Watch], DriftCheck], project: str, grader: str, dataset: str, budget: float | None
) -> Checked:
    workspace = Workspace(project)
    with workspace.connect() as connection:
        select(connection, Selection(dataset=dataset, sample=1), "")  # a misspelt dataset is refused before any call
    run = Run(workspace, budget=None if budget is None else Budget(budget))
    result = check(Watch(run, load_grader(workspace, grader), dataset))
    return result, max(0, run.budget.left) if run.budget else None
