"""Calibrations and certificates, each stored with exactly the labels and verdicts that it used."""

from dataclasses import dataclass

from judgeflow.clock import now
from judgeflow.digest import digest
from judgeflow.graders.base import AnyGrader
from judgeflow.labels.annotators import annotators
from judgeflow.labels.items import gather
from judgeflow.labels.reading import Census, read_choices, read_tasks
from judgeflow.labels.splits import ANY_SPLIT, SPLITS
from judgeflow.project.workspace import Workspace
from judgeflow.render.wording import command, sentences
from judgeflow.schemas.results import Calibration, Disagreement, Threshold
from judgeflow.schemas.rows import CalibrationRow, Item
from judgeflow.sql import Row
from judgeflow.stats.threshold import best_threshold
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.store import retried
from judgeflow.trust.advice import after_calibration
from judgeflow.trust.assessment import Assessment, Material, assess
from judgeflow.trust.history import read_history, window_of
from judgeflow.trust.insight import since_version_before, steps_cited
from judgeflow.trust.looks import read_looks
from judgeflow.trust.measure import measure
from judgeflow.trust.notes import LEAVING_OUT, cautions, labels_to_give, left_out
from judgeflow.trust.status import status_of
from judgeflow.trust.windows import LabelWindow


@dataclass(frozen=True)
class Measuring:
    """Which labels to measure on. `revalidating` marks the dev calibration that decides whether to certify."""

    split: str
    renew: bool = False
    revalidating: bool = False


def measure_agreement(workspace: Workspace, grader: AnyGrader, measuring: Measuring) -> tuple[Calibration, list[Item]]:
    """Measure stored verdicts, and give the items measured. With nothing new since the last time, it is that result."""
    result, items = _measure_once(workspace, grader, measuring)
    with workspace.snapshot() as snapshot:
        status = status_of(snapshot, workspace, grader)
        people = annotators(snapshot, result.criterion, workspace.config.trust, grader.name, items)
        found = [Disagreement(**row) for row in disagreements(snapshot, grader) if row["split"] in SPLITS[result.split]]
        result = result.model_copy(
            update={
                "trust": status.trust,
                "disagreements": found,
                "notes": [*result.notes, *([status.warning] if status.warning else [])],
                "since_version": since_version_before(snapshot, grader, items),
                "first_wrong_step": steps_cited(snapshot, grader, items),
                "annotators": people if people.pairs else None,
            }
        )
        step = after_calibration(snapshot, workspace, grader, result, status)
        return result.model_copy(update={"next": command(step)}), items


def read_material(snapshot: Snapshot, workspace: Workspace, grader: AnyGrader) -> Material:
    name = grader.config.criterion
    traffic, choices = Census(snapshot, read_choices(snapshot, name, grader.name)).of_every_trace(grader)
    items = gather(snapshot, grader, name, ANY_SPLIT)
    tasks = read_tasks(snapshot, choices)
    criterion, policy = workspace.criterion(name), workspace.config.trust
    return Material(grader.version, criterion, policy, items, choices, traffic, tasks, grader.reference)


@retried
def _measure_once(workspace: Workspace, grader: AnyGrader, measuring: Measuring) -> tuple[Calibration, list[Item]]:
    policy, name, split = workspace.config.trust, grader.config.criterion, measuring.split
    with workspace.editing(CalibrationRow) as snapshot:
        history = read_history(snapshot, grader)
        window = window_of(history, policy, now(), renew=measuring.renew) if split == "test" else LabelWindow()
        material, rule = read_material(snapshot, workspace, grader), history.identity.rule_hash
        assessment = assess(material, split, window, read_looks(snapshot, name, rule, material.items))
        comparison, caveats = assessment.comparison, sentences(assessment.caveats)
        agreement, items = measure(comparison), list(comparison.items)
        what = [grader.address, name, rule, split, [vars(item) for item in items]]
        basis = digest([*what, policy.model_dump(), str(window.since), measuring.revalidating, _grounds(assessment)], 8)
        earlier = history.of_this_version(split)
        if earlier and earlier[-1].result.calibration_id.startswith(basis):
            return earlier[-1].result.model_copy(update={"repeated": True}), items
        created_at = now()
        notes = [
            *assessment.caveats,
            *left_out(snapshot, name, policy, window, assessment),
            *cautions(snapshot, grader, comparison),
            *labels_to_give(workspace.config.split, split, agreement.labels_needed),
        ]
        result = Calibration(
            **dict(agreement),
            calibration_id=basis + digest(str(created_at), 4),
            grader=grader.name,
            version=grader.version,
            criterion=name,
            split=split,
            created_at=created_at,
            notes=sentences(notes),
            suggested_threshold=_suggested_threshold(grader, items),
            looks=assessment.looks,
            max_looks=policy.max_test_looks,
            valid_from=(window.valid_from or created_at) if split == "test" else None,
            labels_since=window.since,
            revalidating=measuring.revalidating,
            covers=assessment.covers,
            hand_picked=comparison.footing.hand_picked,
            skipped=comparison.footing.skipped,
            caveats=caveats,
        )
        row = CalibrationRow(
            **result.model_dump(
                include={"calibration_id", "grader", "version", "criterion", "split", "gate", "created_at"}
            ),
            rule_hash=rule,
            result=result.model_dump_json(),
            policy=policy.model_dump_json(),
            used=items,
            left_out=sentences(note for note in notes if note.why in LEAVING_OUT),
        )
        snapshot.add([row])
    return result, items


def _grounds(assessment: Assessment) -> list[str | int]:
    """What can change a result while its labels and verdicts stay the same."""
    footing, reasons = assessment.comparison.footing, [assessment.comparison.decide().reason, *assessment.caveats]
    return [footing.hand_picked, footing.skipped, *(reason.why.name for reason in reasons)]


def _suggested_threshold(grader: AnyGrader, items: list[Item]) -> Threshold | None:
    """From dev alone: a threshold fitted to test labels would flatter its own certificate."""
    worst, top = grader.score_range or (0, 1)
    sign = 1 if top > worst else -1  # for an error rate, less is better
    scored = [
        (item.label_outcome, sign * item.score) for item in items if item.split == "dev" and item.score is not None
    ]
    best = best_threshold(*([score for said, score in scored if said == outcome] for outcome in ("pass", "fail")))
    if best is None or not grader.has_threshold:
        return None
    return Threshold(value=sign * best[0], tpr=float(best[1].tpr.value or 0), tnr=float(best[1].tnr.value or 0))


def disagreements(snapshot: Snapshot, grader: AnyGrader) -> list[Row]:
    """Missed failures first. The view holds no test traces."""
    query = """
        FROM disagreements WHERE grader = $name AND version = $version
        ORDER BY outcome = label_outcome, outcome = 'fail', trace_id
    """
    return snapshot.rows(query, name=grader.name, version=grader.version)
