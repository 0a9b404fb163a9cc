"""Whether a grader is trusted now. It is worked out afresh, so an edit needs no command to lapse it."""

import json
from dataclasses import dataclass, field, replace

from judgeflow.errors import JudgeflowError, counted
from judgeflow.graders.base import AnyGrader
from judgeflow.graders.load import load_grader
from judgeflow.graders.recorded import Recorded
from judgeflow.graders.judges.examples import ExamplesUnavailable
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.results import GraderStatus, Trust
from judgeflow.sql import Connection, count, rows
from judgeflow.store.tables import now
from judgeflow.trust.advice import draw_sample, get_labels, improve, once_labelled, retryable_errors
from judgeflow.trust.gate import compare
from judgeflow.trust.history import History, Stored
from judgeflow.labels.items import Item, gather
from judgeflow.labels.weights import weigh


@dataclass(frozen=True)
class _Finding:
    trust: Trust
    reason: str
    next: str
    changed: list[str] = field(default_factory=list)
    warning: str | None = None


def statuses(connection: Connection, workspace: Workspace) -> tuple[list[GraderStatus], list[JudgeflowError]]:
    """Every grader's status, and the errors in any files. A grader that cannot be built is not trusted."""
    found, errors = [], []
    used = {row["grader"] for row in rows(connection, "SELECT DISTINCT grader FROM stored.graders")}
    for name in dict.fromkeys([*workspace.grader_names(), *(item for item in workspace.rubric_items if item in used)]):
        try:
            found.append(status_of(connection, workspace, load_grader(workspace, name)))
        except JudgeflowError as error:
            waiting = isinstance(error, ExamplesUnavailable)
            passed = "stored.calibrations WHERE grader = $name AND split = 'test' AND gate = 'pass'"
            trust: Trust = "lapsed" if count(connection, passed, name=name) else "unvalidated"
            command = "judgeflow split" if waiting else "judgeflow status"
            found.append(GraderStatus(grader=name, version=None, trust=trust, reason=str(error), next=command))
            if not waiting:
                errors.append(error)
    return found, errors


def checked_statuses(workspace: Workspace) -> list[GraderStatus]:
    """Every grader's status, or one error that names every file with a mistake in it."""
    workspace.config  # noqa: B018 - checked even when there is no grader
    with workspace.connect() as connection:
        found, errors = statuses(connection, workspace)
    for name in workspace.criterion_names():
        try:
            workspace.criterion(name)
        except JudgeflowError as error:
            errors.append(error)
    if errors:
        raise JudgeflowError("\n".join(dict.fromkeys(map(str, errors))))
    return found


def status_of(connection: Connection, workspace: Workspace, grader: AnyGrader) -> GraderStatus:
    history = History(connection, grader)
    certificate = history.certificate()
    passed = certificate is not None and certificate.result.gate == "pass"
    undecided = certificate is None or certificate.result.gate == "insufficient"
    if undecided and (lapse := _lapse(connection, grader, history)):
        finding = lapse
    elif certificate is None:
        finding = _uncertified(connection, grader, history)
    elif passed:
        finding = _still_holds(connection, workspace, grader, certificate)
    elif certificate.result.gate == "fail":
        reason = f"It failed on the test split. {certificate.result.gate_reason}"
        in_test = [item.trace_id for item in gather(connection, grader, ["test"], None)]
        retry = retryable_errors(connection, grader, in_test) > certificate.result.wrong
        finding = _Finding("rejected", reason, f"judgeflow certify {grader.reference}" if retry else improve(grader))
    else:
        unused = (note for note in certificate.result.notes if note.startswith(("Left out", "Only")))
        reason = " ".join(["The test split cannot decide.", certificate.result.gate_reason, *unused])
        finding = _Finding("insufficient", reason, get_labels(connection, grader.config.criterion))
    return GraderStatus(
        grader=grader.name,
        version=grader.version,
        **vars(finding),
        criterion=grader.config.criterion,
        needs_trust=grader.needs_trust,
        certificate=certificate.result.calibration_id if certificate else None,
        expires_at=certificate.expires_at(workspace.config.trust) if certificate and passed else None,
    )


def _lapse(connection: Connection, grader: AnyGrader, history: History) -> _Finding | None:
    """What took trust away from a grader whose files may not have changed at all."""
    last, criterion = history.last_passed(), grader.config.criterion
    on_dev = history.of_this_version("dev")
    if (
        on_dev
        and on_dev[-1].result.gate == "fail"
        and any(s.result.revalidating and s.result.gate == "fail" for s in on_dev)
    ):
        reason = f"It failed on dev, so no test look was spent. {on_dev[-1].result.gate_reason}"
        changed = _changed_parts(connection, grader, history, last) if last else []
        return _Finding("rejected", reason, improve(grader), changed)
    if last and (alarm := history.alarm) and last.result.created_at < alarm.moment:
        reason = f"The agreement check alarmed on {alarm.moment:%Y-%m-%d}. {alarm.reason}"
        reason += " It must pass on labels drawn since."
        fresh = count(
            connection, "labels WHERE criterion = $name AND labelled_at > $at", name=criterion, at=alarm.moment
        )
        tried = history.of_this_version("test")
        is_due = fresh and (
            not tried or count(connection, "labels WHERE labelled_at > $at", at=tried[-1].result.created_at)
        )
        command = f"judgeflow certify {grader.reference}" if is_due else draw_sample(alarm.dataset, criterion)
        return _Finding("lapsed", reason, command, ["agreement"])
    if (
        last
        and history.reset
        and last.result.version == grader.version
        and last.result.created_at < history.reset.moment
    ):
        return _Finding("lapsed", history.reset.reason, f"judgeflow revalidate {grader.reference}", ["model"])
    return None


def _uncertified(connection: Connection, grader: AnyGrader, history: History) -> _Finding:
    criterion = grader.config.criterion
    last = history.last_passed()
    if last and last.result.grader == grader.name:
        changed = _changed_parts(connection, grader, history, last)
        parts = " and ".join([", ".join(changed[:-1]), changed[-1]] if changed[1:] else changed)
        certified = f"version {last.result.version} was certified on {last.result.created_at:%Y-%m-%d}"
        reason = f"Its {parts} changed since {certified}."
        return _Finding(
            "lapsed",
            reason,
            once_labelled(connection, criterion, f"judgeflow revalidate {grader.reference}"),
            changed,
        )
    on_dev = history.of_this_version("dev")
    if on_dev and on_dev[-1].result.gate == "pass":
        return _Finding(
            "unvalidated",
            "It passes on dev, and has no certificate yet.",
            f"judgeflow certify {grader.reference}",
        )
    reason = f"It has no certificate. On dev: {on_dev[-1].result.gate_reason}" if on_dev else "It has no certificate."
    return _Finding(
        "unvalidated", reason, once_labelled(connection, criterion, f"judgeflow calibrate {grader.reference}")
    )


def _changed_parts(connection: Connection, grader: AnyGrader, history: History, certified: Stored) -> list[str]:
    stored = rows(
        connection,
        "SELECT parts FROM stored.graders WHERE version = $version",
        version=certified.result.version,
    )
    # A check's verdicts do not depend on the rule, but the labels that vouched for it do.
    before = {
        **json.loads(stored[0]["parts"]),
        "rule": certified.rule_hash,
        "criterion": certified.result.criterion,
    }
    after = {**grader.parts, "rule": history.rule_hash, "criterion": grader.config.criterion}
    return [part for part in {**after, **before} if before.get(part) != after.get(part)]


def _still_holds(connection: Connection, workspace: Workspace, grader: AnyGrader, certificate: Stored) -> _Finding:
    policy, result = workspace.config.trust, certificate.result
    expires_at = certificate.expires_at(policy)
    if expires_at <= now():
        reason = f"Its certificate expired on {expires_at:%Y-%m-%d}. Label fresh traces, then certify it again."
        return _Finding("lapsed", reason, get_labels(connection, result.criterion))
    items, labels_changed = _evidence_now(connection, certificate)
    if labels_changed or policy != certificate.policy:
        decision = compare(items, workspace.criterion(result.criterion), policy).decide()
        if decision.gate != "pass":
            part, cause = (
                ("labels", "Test labels behind its certificate were corrected, or their traces replaced or forgotten.")
                if labels_changed
                else ("policy", "The trust policy is stricter than when it was certified.")
            )
            return _Finding("lapsed", f"{cause} {decision.reason}", f"judgeflow certify {grader.reference}", [part])
    rates = "" if result.pairwise else f"TPR {result.tpr.value:.2f}, TNR {result.tnr.value:.2f}, "
    reason = (
        f"Certified on {result.created_at:%Y-%m-%d} with {result.n + result.errors:,} test labels: "
        f"{rates}kappa {result.kappa.value or 0:.2f}; "
        f"evidence {result.evidence}. Valid until {expires_at:%Y-%m-%d}."
    )
    if labels_changed and (gone := result.n + result.errors - len(items)):
        reason += (
            f" Since then, {counted(gone, 'trace')} behind it had to be left out, as forgotten or replaced; it "
            "passes without them."
        )
    if warning := _contradicted(connection, workspace, grader, certificate):
        return _Finding("trusted", reason, f"judgeflow certify {grader.reference} --renew", warning=warning)
    action = "verdicts import FILE --grader" if isinstance(grader, Recorded) else "grade"
    return _Finding("trusted", reason, f"judgeflow {action} {grader.reference}")


def _contradicted(connection: Connection, workspace: Workspace, grader: AnyGrader, certificate: Stored) -> str | None:
    """Later labels may have been picked for being hard, so they warn and do not lapse."""
    result = certificate.result
    later = gather(connection, grader, ["dev", "test"], result.valid_from)
    answered = weigh(connection, grader, [item for item in later if item.outcome]).items
    comparison = compare(answered, workspace.criterion(result.criterion), workspace.config.trust)
    if not answered or comparison.evidence != "refuted":
        return None
    wrong = sum(item.outcome != item.label_outcome for item in answered)
    return (
        f"Labels given since its certificate contradict it: it is wrong on {wrong:,} of {len(answered):,}. "
        "Do not lean on it until it is renewed."
    )


def _evidence_now(connection: Connection, certificate: Stored) -> tuple[list[Item], bool]:
    """The certificate's verdicts against those of its labels that still count, and whether any changed."""
    found = rows(
        connection,
        """
        SELECT item, l.outcome, l.category
        FROM (SELECT criterion, rule_hash, unnest(used) AS item FROM stored.calibrations WHERE calibration_id = $id) c
        LEFT JOIN resolved.labels l
            ON (l.criterion, l.rule_hash, l.trace_id, l.content_hash)
            = (c.criterion, c.rule_hash, item.trace_id, item.content_hash)
        """,
        id=certificate.result.calibration_id,
    )
    then = [Item(**row["item"]) for row in found]
    items = [
        replace(item, label_outcome=row["outcome"], label_category=row["category"])
        for item, row in zip(then, found, strict=True)
        if row["outcome"]
    ]
    return items, items != then
