"""Calibrations and certificates, each stored with exactly the labels and verdicts that it used."""

from dataclasses import asdict
from datetime import datetime

from judgeflow.digest import digest
from judgeflow.errors import JudgeflowError, suggest
from judgeflow.graders.base import AnyGrader
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.config import TrustPolicy
from judgeflow.schemas.results import Calibration, Disagreement, Threshold
from judgeflow.stats.threshold import best_threshold
from judgeflow.sql import Connection, rows
from judgeflow.store.tables import now
from judgeflow.trust.advice import after_calibration
from judgeflow.labels.annotators import annotators
from judgeflow.trust.gate import compare
from judgeflow.trust.history import History
from judgeflow.labels.items import Item, gather
from judgeflow.trust.looks import Looks
from judgeflow.trust.measure import measure
from judgeflow.trust.notes import cautions, labels_to_give, left_out
from judgeflow.trust.slices import slices
from judgeflow.trust.status import status_of
from judgeflow.labels.weights import weigh

SPLITS = {"train": ("train",), "dev": ("dev",), "test": ("test",), "all": ("train", "dev", "test")}


def check_open_split(split: str) -> None:
    if split == "test":
        raise JudgeflowError("The test split is for certificates: run `judgeflow certify` to look at it.")
    if split not in SPLITS:
        raise JudgeflowError(f'There is no split "{split}". {suggest(split, SPLITS.keys() - {"test"})}')


def calibrate(
    workspace: Workspace,
    grader: AnyGrader,
    split: str,
    *,
    renew: bool = False,
    revalidating: bool = False,
    by: str | None = None,
) -> Calibration:
    """Measure stored verdicts. With nothing new since the last time, return that result."""
    policy, name = workspace.config.trust, grader.config.criterion
    with workspace.store.lock("calibrations"), workspace.connect() as connection:
        history = History(connection, grader)
        looks = Looks(connection, name, grader.version, split)
        since, valid_from = _lifetime(history, grader, policy, renew) if split == "test" else (None, None)
        alarm = history.alarm.moment if history.alarm and split == "test" else None
        if alarm and (since is None or since < alarm):
            since, valid_from = alarm, None
        labelled = gather(connection, grader, SPLITS[split], since, alarm)
        usable = [i for i in labelled if split != "test" or looks.place(i.trace_id) <= policy.max_test_looks]
        weighed = weigh(connection, grader, usable)
        items = weighed.items
        used = [asdict(item) for item in items]
        basis = digest(
            [
                grader.address,
                name,
                history.rule_hash,
                split,
                used,
                policy.model_dump(),
                str(since),
                revalidating,
                weighed.problem,
            ],
            8,
        )
        earlier = history.of_this_version(split)
        if earlier and earlier[-1].result.calibration_id.startswith(basis):
            result = earlier[-1].result.model_copy(update={"repeated": True})
        else:
            comparison = compare(items, workspace.criterion(name), policy, weighed.problem)
            agreement, created_at = measure(comparison), now()
            notes = [
                *left_out(connection, name, policy, since, worn_out=len(labelled) - len(items)),
                *cautions(connection, grader, comparison),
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
                notes=notes,
                suggested_threshold=_suggested_threshold(grader, items),
                looks=max((looks.total(item.trace_id) for item in items if item.split == "test"), default=None),
                max_looks=policy.max_test_looks,
                valid_from=(valid_from or created_at) if split == "test" else None,
                labels_since=since,
                revalidating=revalidating,
            )
            stored = {"result": result.model_dump_json(), "policy": policy.model_dump_json(), "used": used}
            workspace.store.append("calibrations", [{**dict(result), **stored, "rule_hash": history.rule_hash}])
    with workspace.connect() as connection:
        status = status_of(connection, workspace, grader)
        disagreements = _disagreements(connection, grader, items)
        people = annotators(connection, name, policy, grader.name, items)
        notes = [*result.notes, *([status.warning] if status.warning else [])]
        result = result.model_copy(
            update={
                "trust": status.trust,
                "disagreements": disagreements,
                "notes": notes,
                "annotators": people if people.pairs else None,
                "by": by,
                "slices": slices(connection, items, by) if by else [],
            }
        )
        return result.model_copy(update={"next": after_calibration(connection, grader, result, status)})


def _lifetime(
    history: History, grader: AnyGrader, policy: TrustPolicy, renew: bool
) -> tuple[datetime | None, datetime | None]:
    """When a label must have been given to count, and when the certificate's life began if not now."""
    last = history.last_passed()
    if last is None:
        return None, None
    # Once fresh labels have failed it, pooling them with the old ones would hide that.
    if renew or last.expires_at(policy) <= now() or history.failed_renewal_of(last):
        return last.result.valid_from, None
    # Certifying again on the old labels must not push the expiry back.
    return last.result.labels_since, last.result.valid_from if last.result.version == grader.version else None


def _suggested_threshold(grader: AnyGrader, items: list[Item]) -> Threshold | None:
    """From dev alone: a threshold fitted to test labels would flatter its own certificate."""
    scored = [(item.label_outcome, item.score) for item in items if item.split == "dev" and item.score is not None]
    best = best_threshold(*([score for said, score in scored if said == outcome] for outcome in ("pass", "fail")))
    if best is None or not hasattr(grader.config, "threshold"):
        return None
    return Threshold(value=best[0], tpr=float(best[1].tpr.value or 0), tnr=float(best[1].tnr.value or 0))


def _disagreements(connection: Connection, grader: AnyGrader, items: list[Item]) -> list[Disagreement]:
    """Missed failures first. The view holds no test traces."""
    found = rows(
        connection,
        """
        FROM disagreements WHERE grader = $name AND version = $version
        ORDER BY outcome = label_outcome, outcome = 'fail', trace_id
        """,
        name=grader.name,
        version=grader.version,
    )
    measured = {item.trace_id for item in items}
    return [Disagreement(**row) for row in found if row["trace_id"] in measured]
