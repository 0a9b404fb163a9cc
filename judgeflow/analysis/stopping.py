"""Whether a sample that was drawn for a decision has enough labels."""

from collections import Counter
from dataclasses import dataclass

from judgeflow.analysis.gate_runs import gate_runs
from judgeflow.analysis.questions import question_behind
from judgeflow.graders.load import load_grader
from judgeflow.labels.evidence import RANDOM
from judgeflow.labels.reading import read_seen
from judgeflow.labels.samples import find_sample
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.results import RunsGate
from judgeflow.schemas.rows import SampleRow
from judgeflow.store.snapshot import Snapshot
from judgeflow.trust.status import status_of


@dataclass(frozen=True)
class Enough:
    """It never says which way the decision goes, since a labeller reads it."""

    can_stop: bool
    reason: Reason


def enough_labels(workspace: Workspace, name: str) -> Enough | None:
    """None for a sample that no decision waits on."""
    with workspace.snapshot() as snapshot:
        sample = find_sample(snapshot, name)
        question = question_behind(snapshot, sample)
        for_certificate = _for_certificate(snapshot, workspace, sample)
    if question is None or (sample.for_certificate and not (for_certificate and for_certificate.can_stop)):
        return for_certificate
    grader = load_grader(workspace, question.grader)
    with workspace.snapshot() as snapshot:
        if status_of(snapshot, workspace, grader).lacks_trust:
            return Enough(False, Reason(Why.GATE_LACKS_TRUST))
    can_stop = _is_decided(gate_runs(workspace, grader, question.runs, question.bar, peeks=True))
    return Enough(can_stop, Reason(Why.GATE_HAS_ENOUGH) if can_stop else Reason(Why.GATE_NEEDS_MORE))


def _is_decided(result: RunsGate) -> bool:
    are_firm = [not check.assumptions_unchecked for check in result.checks if check.gate == result.gate]
    return {"pass": all(are_firm), "fail": any(are_firm), "inconclusive": False}[result.gate]


def _for_certificate(snapshot: Snapshot, workspace: Workspace, sample: SampleRow) -> Enough | None:
    """By counts alone. A look at how well the grader agrees so far would be a look at the test split."""
    policy = workspace.config.trust
    if not sample.for_certificate or sample.method != RANDOM or policy.require == "confirmed":
        return None
    seen = read_seen(snapshot, sample.criterion)
    said = Counter(one.label for drawn in sample.traces if (one := seen.get(drawn.trace_id)) and one.label)
    if workspace.criterion(sample.criterion).pairwise:
        is_varied, lacking = len(said) > 1, Reason(Why.PAIRS_NEED_MORE, labels=policy.min_labels)
    else:
        is_varied = min(said["pass"], said["fail"]) >= policy.min_per_class
        lacking = Reason(Why.CERTIFICATE_NEEDS_MORE, labels=policy.min_labels, each=policy.min_per_class)
    is_enough = is_varied and said.total() >= policy.min_labels
    return Enough(is_enough, Reason(Why.CERTIFICATE_HAS_ENOUGH) if is_enough else lacking)
