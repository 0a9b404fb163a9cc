"""Calibrations and certificates, each stored with exactly the labels and verdicts that it used."""

from dataclasses import dataclass

from judgeflow.clock import now
from judgeflow.digest import digest
from judgeflow.graders.base import AnyGrader
from judgeflow.labels.annotators import annotators
from judgeflow.labels.items import gather
from judgeflow.labels.splits import SPLITS
from judgeflow.labels.weights import weigh
from judgeflow.project.workspace import Workspace
from judgeflow.render.wording import command, sentences
from judgeflow.schemas.results import Calibration, Disagreement, Threshold
from judgeflow.schemas.rows import CalibrationRow, Item
from judgeflow.sql import Row
from judgeflow.stats.threshold import best_threshold
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.store import retried
from judgeflow.trust.advice import after_calibration
from judgeflow.trust.gate import compare
from judgeflow.trust.history import LabelWindow, read_history, window_of
from judgeflow.trust.looks import read_looks
from judgeflow.trust.measure import measure
from judgeflow.trust.notes import LEAVING_OUT, cautions, labels_to_give, left_out
from judgeflow.trust.status import status_of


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
        measured = {item.trace_id for item in items}
        found = [Disagreement(**row) for row in disagreements(snapshot, grader) if row["trace_id"] in measured]
        result = result.model_copy(
            update={
                "trust": status.trust,
                "disagreements": found,
                "notes": [*result.notes, *([status.warning] if status.warning else [])],
                "annotators": people if people.pairs else None,
            }
        )
        return result.model_copy(update={"next": command(after_calibration(snapshot, grader, result, status))}), items


@retried
def _measure_once(workspace: Workspace, grader: AnyGrader, measuring: Measuring) -> tuple[Calibration, list[Item]]:
    policy, name, split = workspace.config.trust, grader.config.criterion, measuring.split
    with workspace.editing(CalibrationRow) as snapshot:
        history, looks = read_history(snapshot, grader), read_looks(snapshot, name, grader.version, split)
        window = window_of(history, policy, now(), renew=measuring.renew) if split == "test" else LabelWindow()
        labelled = gather(snapshot, grader, SPLITS[split], window.since, window.drawn_since)
        usable = [i for i in labelled if split != "test" or looks.place(i.trace_id) <= policy.max_test_looks]
        weighed = weigh(snapshot, grader, usable)
        items, rule = weighed.items, history.identity.rule_hash
        bias = weighed.problem and weighed.problem.why.name
        what = [grader.address, name, rule, split, [vars(item) for item in items]]
        basis = digest([*what, policy.model_dump(), str(window.since), measuring.revalidating, bias], 8)
        earlier = history.of_this_version(split)
        if earlier and earlier[-1].result.calibration_id.startswith(basis):
            return earlier[-1].result.model_copy(update={"repeated": True}), items
        comparison = compare(items, workspace.criterion(name), policy, weighed.problem)
        agreement, created_at = measure(comparison), now()
        notes = [
            *left_out(snapshot, name, policy, window.since, worn_out=len(labelled) - len(items)),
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
            looks=max((looks.total(item.trace_id) for item in items if item.split == "test"), default=None),
            max_looks=policy.max_test_looks,
            valid_from=(window.valid_from or created_at) if split == "test" else None,
            labels_since=window.since,
            revalidating=measuring.revalidating,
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


def _suggested_threshold(grader: AnyGrader, items: list[Item]) -> Threshold | None:
    """From dev alone: a threshold fitted to test labels would flatter its own certificate."""
    scored = [(item.label_outcome, item.score) for item in items if item.split == "dev" and item.score is not None]
    best = best_threshold(*([score for said, score in scored if said == outcome] for outcome in ("pass", "fail")))
    if best is None or not grader.has_threshold:
        return None
    return Threshold(value=best[0], tpr=float(best[1].tpr.value or 0), tnr=float(best[1].tnr.value or 0))


def disagreements(snapshot: Snapshot, grader: AnyGrader) -> list[Row]:
    """Missed failures first. The view holds no test traces."""
    query = """
        FROM disagreements WHERE grader = $name AND version = $version
        ORDER BY outcome = label_outcome, outcome = 'fail', trace_id
    """
    return snapshot.rows(query, name=grader.name, version=grader.version)
