"""One grader: its trust, where it errs, how runs fail by it, and its versions."""

from collections import Counter

from judgeflow.graders.base import AnyGrader
from judgeflow.graders.load import load_grader
from judgeflow.improve.causes import causes_of
from judgeflow.improve.diffing import diff_versions, texts_of
from judgeflow.improve.history import list_versions
from judgeflow.labels.items import gather
from judgeflow.render import agreement
from judgeflow.render.failures import mode_name
from judgeflow.schemas.rows import ForgottenRow, ResetRow, TraceRow, VerdictRow
from judgeflow.sql import Row, literal
from judgeflow.store.labels import spelling_sql
from judgeflow.store.scope import Scope
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.verdicts import verdicts_of
from judgeflow.trust.history import read_history
from judgeflow.trust.settlements import unsettled
from judgeflow.trust.status import status_of
from judgeflow.web.links import address
from judgeflow.web.reading.side_by_side import side_by_side
from judgeflow.web.search import NO_CATEGORY
from judgeflow.web.visit import Page, PageVisit

_MOST_MODES, _MOST_FLIPS = 20, 100


def one_grader(visit: PageVisit) -> Page:
    workspace, dataset = visit.workspace, visit.given("dataset")
    grader = load_grader(workspace, visit.given("name") or "")
    changed = workspace.store.last_change(TraceRow, ForgottenRow, VerdictRow, ResetRow)
    with workspace.snapshot() as snapshot:
        status, history = status_of(snapshot, workspace, grader), read_history(snapshot, grader)
        last = history.certificate() or history.last_passed()
        certificate = last.result if last and last.result.n else None
        page = {
            "grader": grader,
            "status": status,
            "certificate": certificate,
            "measured": certificate and agreement.answer(certificate, grader.name),
            "rates": certificate and (agreement.RATES_HEADER, agreement.rate_rows(certificate)),
            "matrix": _matrix(snapshot, grader, workspace.criterion(grader.config.criterion).answers),
            "to_settle": len(unsettled(snapshot, grader)),
            "dataset": dataset,
        }
        key = (grader.reference, grader.version, dataset, changed)
        with snapshot.narrowed(Scope(versions=[one.version for one in grader.with_members])):
            page["outcomes"] = visit.desk.kept(("outcomes", *key), lambda: _outcomes(snapshot, grader))
            page["modes"] = visit.desk.kept(("modes", *key), lambda: _modes(snapshot, grader, dataset))
    return "grader.html", page | {"versions": list_versions(workspace, grader.name).versions}


def two_versions(visit: PageVisit) -> Page:
    first, second = visit.given("a") or "", visit.given("b") or ""
    a, b = load_grader(visit.workspace, first), load_grader(visit.workspace, second)
    found, before, after = diff_versions(visit.workspace, first, second), texts_of(a), texts_of(b)
    flips = found.flips[:_MOST_FLIPS]
    visit.shows_verdicts_on([flip.trace_id for flip in flips])
    changed = [role for role in {**before, **after} if before.get(role, "") != after.get(role, "")]
    texts = {role: side_by_side(before.get(role, ""), after.get(role, "")) for role in changed}
    return "versions.html", {"a": a, "b": b, "found": found, "flips": flips, "texts": texts}


def _matrix(snapshot: Snapshot, grader: AnyGrader, answers: tuple[str, ...]) -> Row:
    """On dev, by the labels and verdicts as they are now, so that each cell has just the traces that it opens."""
    items = gather(snapshot, grader, grader.config.criterion, ["dev"])
    counts = Counter((item.label_outcome, item.outcome) for item in items)
    cells = {
        (label, said): {
            "n": counts[label, said],
            "link": address("/traces", grader=grader.reference, outcome=said, label=label, split="dev"),
        }
        for label in answers
        for said in answers
    }
    unanswered = sum(item.outcome is None for item in items)
    return {"answers": answers, "cells": cells, "n": len(items) - unanswered, "unanswered": unanswered}


def _outcomes(snapshot: Snapshot, grader: AnyGrader) -> list[Row]:
    query = f"""
        SELECT dataset, coalesce(outcome, status) AS outcome, count(*) AS n
        FROM traces JOIN {verdicts_of(grader)} USING (trace_id, content_hash) GROUP BY ALL ORDER BY 1, 2
    """
    return [
        row | {"link": address("/traces", grader=grader.reference, dataset=row["dataset"], outcome=row["outcome"])}
        for row in snapshot.rows(query)
    ]


def _modes(snapshot: Snapshot, grader: AnyGrader, dataset: str | None) -> list[Row]:
    traces = f"(FROM traces WHERE dataset = {literal(dataset)})" if dataset else "traces"
    query = f"""
        SELECT check_name, min(category) AS category, count(DISTINCT trace_id) AS n
        FROM {causes_of(grader, None)} SEMI JOIN {traces} USING (trace_id, content_hash)
        GROUP BY check_name, {spelling_sql("category")} ORDER BY n DESC, 1, 2 LIMIT {_MOST_MODES}
    """
    failing = {"grader": grader.reference, "dataset": dataset, "outcome": "fail"}
    return [
        {
            "name": mode_name(row["check_name"], row["category"]),
            "n": row["n"],
            "link": address("/traces", **failing, check=row["check_name"], category=row["category"] or NO_CATEGORY),
        }
        for row in snapshot.rows(query)
    ]
