"""The order of the steps that grade, and that decide trust."""

from judgeflow.engine.columns import check_columns
from judgeflow.engine.run import Run
from judgeflow.engine.selection import Selection, selection_of
from judgeflow.flows.working import working
from judgeflow.graders.base import AnyGrader
from judgeflow.labels.splits import SPLITS, assign_splits
from judgeflow.progress import warn
from judgeflow.project.workspace import Workspace
from judgeflow.providers.budget import Budget
from judgeflow.schemas.decisions import Action
from judgeflow.schemas.declaring import Options
from judgeflow.schemas.options import CalibrateOptions, CertifyOptions, GradeOptions, RevalidateOptions
from judgeflow.schemas.results import Calibration, Graded, Revalidation, Splits
from judgeflow.schemas.rows import Item
from judgeflow.tasks.cluster import grade_on_cluster
from judgeflow.tasks.recording import step
from judgeflow.tasks.steps import grade_traces, pin_version, publish_artifact, read_status
from judgeflow.trust.calibrate import Measuring, measure_agreement
from judgeflow.trust.contradiction import disputed_traces
from judgeflow.trust.leaks import check_examples, check_leaks
from judgeflow.trust.locked import check_may_certify, check_may_replace
from judgeflow.trust.notices import send_notices
from judgeflow.trust.publishing import with_present_graders
from judgeflow.trust.revalidation import covered, flips
from judgeflow.trust.slices import broken_down
from judgeflow.trust.status import checked_statuses


def split(workspace: Workspace, options: Options) -> Splits:
    """Give newly labelled traces a split: train, dev or test."""
    with working(workspace):
        return step(assign_splits)(workspace)


def grade(workspace: Workspace, options: GradeOptions) -> Graded:
    """Grade the traces that have no verdict from this version."""
    selection = with_present_graders(workspace, selection_of(options))
    with working(workspace):
        grader = step(pin_version)(workspace, options.grader)
        if workspace.config.dask_scheduler and not options.batch:
            # Not a step: Prefect would send a step's arguments to the workers, and a store cannot be pickled.
            graded = grade_on_cluster(workspace, grader, selection, options)
        else:
            run = Run(workspace, options.concurrency, options.retry_errors, Budget.of(options.budget), options.batch)
            graded = step(grade_traces)(run, grader, selection)
        return graded.model_copy(update={"status": step(read_status)(workspace, grader)})


def calibrate(workspace: Workspace, options: CalibrateOptions) -> Calibration:
    """Measure a grader against the labels of a split. It grants no trust."""
    with working(workspace):
        check_columns(workspace, options.by)
        grader, meter = _split_and_pin(workspace, options.grader), _Meter(workspace, options)
        result, items = meter.measure(grader, Measuring(options.split))
        return broken_down(workspace, result, items, options.by)


def certify(workspace: Workspace, options: CertifyOptions) -> Calibration:
    """Measure a grader on the test split, which grants trust if it passes the gate."""
    _claim(workspace, [options.grader], replace_lock=options.replace_lock)
    with working(workspace):
        grader = _split_and_pin(workspace, options.grader)
        result, _ = _Meter(workspace, options).measure(grader, Measuring("test", renew=options.renew))
        return result


def revalidate(workspace: Workspace, options: RevalidateOptions) -> list[Revalidation]:
    """Calibrate a grader and its stacks, or every lapsed one, on dev, and spend a test look only if that passes."""
    with working(workspace):
        if options.grader:
            names = covered(workspace, options.grader)
        else:
            names = _lapsed(workspace, with_other_stores=options.replace_lock)
        _claim(workspace, names, replace_lock=options.replace_lock)
        graders, meter = [_split_and_pin(workspace, name) for name in names], _Meter(workspace, options)
        try:
            return [_revalidate(workspace, grader, meter) for grader in graders]
        finally:
            step(send_notices)(workspace.reread(), revalidated=[grader.address for grader in graders])


def _claim(workspace: Workspace, addresses: list[str], *, replace_lock: bool) -> None:
    """Refuse a grader that another store certified, or else let this store's certificate replace that one."""
    for name in (address.partition("@")[0] for address in addresses):
        if replace_lock:
            check_may_replace(workspace, name)
            workspace.replacing_locked.add(name)
        check_may_certify(workspace, name)


def _lapsed(workspace: Workspace, *, with_other_stores: bool) -> list[str]:
    names = [status.grader for status in checked_statuses(workspace) if status.trust == "lapsed"]
    with workspace.snapshot() as snapshot:
        others = [name for name in names if not with_other_stores and workspace.locked_elsewhere(snapshot, name)]
    if others:
        warn(f"left out, since another store certified them: {', '.join(others)}.")
    return [name for name in names if name not in others]


def _split_and_pin(workspace: Workspace, name: str) -> AnyGrader:
    step(assign_splits)(workspace)  # first, since a judge's examples come from the train split
    return step(pin_version)(workspace, name)


class _Meter:
    """Grades what is missing and then measures, with one budget for all that it is asked."""

    def __init__(self, workspace: Workspace, options: CalibrateOptions | CertifyOptions | RevalidateOptions) -> None:
        self._workspace, self._concurrency, self._budget = workspace, options.concurrency, Budget.of(options.budget)

    def measure(self, grader: AnyGrader, measuring: Measuring) -> tuple[Calibration, list[Item]]:
        check_examples(self._workspace, grader)
        step(check_leaks)(self._workspace, grader)
        if self._grade(grader, measuring.split).model_changed:
            self._grade(grader, measuring.split)  # another model answers now, so the older verdicts were set aside
        if measuring.split == "test" and (disputed := step(disputed_traces)(self._workspace, grader)):
            step(grade_traces)(self._run(), grader, Selection(trace_ids=disputed))
        result, items = step(measure_agreement)(self._workspace, grader, measuring)
        step(publish_artifact)(result)
        return result, items

    def _grade(self, grader: AnyGrader, split: str) -> Graded:
        return step(grade_traces)(self._run(), grader, Selection(splits=SPLITS[split]))

    def _run(self) -> Run:
        return Run(self._workspace, self._concurrency, budget=self._budget)


def _revalidate(workspace: Workspace, grader: AnyGrader, meter: _Meter) -> Revalidation:
    status = step(read_status)(workspace, grader)
    if status.trust == "trusted" or status.step.action is Action.CARRY_LABELS:
        return Revalidation(**status.model_dump(include={"grader", "version", "trust", "reason", "next"}))
    dev, _ = meter.measure(grader, Measuring("dev", revalidating=True))
    compared_with, flipped = step(flips)(workspace, grader)
    certificate = meter.measure(grader, Measuring("test"))[0] if dev.gate == "pass" else None
    status = step(read_status)(workspace, grader)
    return Revalidation(
        **status.model_dump(include={"grader", "version", "trust", "reason"}),
        next=(certificate or dev).next,
        dev=dev,
        certificate=certificate,
        compared_with=compared_with,
        flips=flipped,
    )
