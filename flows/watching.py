"""The order of the steps that keep data coming in, and trust true."""

from judgeflow.analysis.pair_samples import draw_pairs
from judgeflow.analysis.runs import Runs
from judgeflow.engine.run import Run
from judgeflow.engine.selection import Selection, moment, select
from judgeflow.flows.deciding import ready_to_compare
from judgeflow.flows.working import published, working
from judgeflow.labels.samples import draw_sample
from judgeflow.labels.splits import assign_splits
from judgeflow.project.workspace import Workspace
from judgeflow.providers.budget import Budget
from judgeflow.render.wording import command
from judgeflow.schemas.declaring import Options
from judgeflow.schemas.options import (
    DriftOptions,
    IngestOptions,
    IngestSourceOptions,
    PushVerdictsOptions,
    SampleOptions,
)
from judgeflow.schemas.results import Drift, Ingested, Maintained, Sampled, VerdictsPushed
from judgeflow.tasks.ingesting import ingest_files
from judgeflow.tasks.pushing import push_verdicts
from judgeflow.tasks.recording import step
from judgeflow.tasks.sources import ingest_source
from judgeflow.tasks.steps import pin_version, read_status, tidy_store
from judgeflow.trust.advice import after_drift
from judgeflow.trust.drift.agreement import check_agreement
from judgeflow.trust.drift.judge import check_judge
from judgeflow.trust.drift.traffic import check_traffic
from judgeflow.trust.drift.watch import Watch


def ingest(workspace: Workspace, options: IngestSourceOptions) -> Ingested:
    """Ingest the new traces of a saved source."""
    with working(workspace):
        return step(ingest_source)(workspace, options.source)


def ingest_given(workspace: Workspace, options: IngestOptions) -> Ingested:
    """Ingest files that were named on the command line."""
    with working(workspace):
        return step(ingest_files)(workspace, options)


def push(workspace: Workspace, options: PushVerdictsOptions) -> VerdictsPushed:
    """Attach stored verdicts to their traces in a tracing tool."""
    with working(workspace):
        step(assign_splits)(workspace)
        grader = step(pin_version)(workspace, options.grader)
        return step(push_verdicts)(workspace, grader, step(read_status)(workspace, grader), options)


def sample(workspace: Workspace, options: SampleOptions) -> Sampled:
    """Draw unlabelled traces for people to label."""
    with working(workspace):
        if not options.compare:
            return step(draw_sample)(workspace, options)
        runs = Runs(tuple(options.compare), options.by, options.dataset, options.task)
        return step(draw_pairs)(workspace, ready_to_compare(workspace, options.grader, runs), runs, options)


def drift(workspace: Workspace, options: DriftOptions) -> Drift:
    """Check whether the judge, the traffic or its agreement with people has changed."""
    since, dataset, budget = moment(options.since), options.dataset, Budget.of(options.budget)
    with working(workspace):
        with workspace.snapshot() as snapshot:
            select(snapshot, Selection(dataset=dataset, sample=1), "")  # a misspelt dataset is refused before any call
        step(assign_splits)(workspace)
        grader = step(pin_version)(workspace, options.grader)

        def watch() -> Watch:
            return Watch(Run(workspace, budget=budget), grader, dataset)

        # The traffic check costs most and matters least, so it gets what is left of the budget.
        judge, agreement = step(check_judge)(watch()), step(check_agreement)(watch())
        traffic = step(check_traffic)(watch(), since, options.size)
        status = step(read_status)(workspace, grader)
        with workspace.snapshot() as snapshot:
            following = after_drift(snapshot, status, dataset)
        return Drift(
            grader=grader.name,
            version=grader.version,
            dataset=dataset,
            judge=judge,
            traffic=traffic,
            agreement=agreement,
            trust=status.trust,
            next=command(following),
        )


def maintain(workspace: Workspace, options: Options) -> Maintained:
    """Apply retention, merge the store's small files, and delete those that nothing reads any more."""
    with published(workspace):  # with no turn of its own, which its erasure would wait for
        return step(tidy_store)(workspace)
