"""What a notification says."""

from judgeflow.errors import counted, shorten
from judgeflow.render.wording import command
from judgeflow.schemas.decisions import Action, NextStep
from judgeflow.schemas.results import GraderStatus
from judgeflow.schemas.rows import DriftCheckRow


def run_failed(title: str, cause: str) -> str:
    return f"The job {title} failed: {shorten(cause, 200)}\nNext: read its log in the Prefect UI."


def trust_changed(status: GraderStatus) -> str:
    state = "trusted again" if status.trust == "trusted" else status.trust
    return f"{status.grader} is {state}. {status.reason}\nNext: {status.next}"


def drift_found(check: DriftCheckRow, step: NextStep) -> str:
    title = "Labels wanted" if check.status == "waiting_for_labels" else f"Drift {check.status} ({check.check_name})"
    return f"{title} for {check.grader} on {check.dataset}. {check.reason}\nNext: {command(step)}"


def labels_wanted(sample: str, dataset: str, wanted: int) -> str:
    step = NextStep(Action.REVIEW, subject=sample)
    return f"Labels wanted: {counted(wanted, 'trace')} of {dataset}, in sample {sample}.\nNext: {command(step)}"
