"""What the report says of one grader. Each panel has a sentence that says what it means."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from markupsafe import Markup

from judgeflow.analysis.estimate import estimate
from judgeflow.engine.selection import Selection
from judgeflow.engine.summary import summarise
from judgeflow.errors import JudgeflowError, counted
from judgeflow.graders.base import AnyGrader
from judgeflow.project.workspace import Workspace
from judgeflow.render import agreement, deciding
from judgeflow.render.figures import figure
from judgeflow.schemas.results import Audit, Calibration, Ranking
from judgeflow.sql import Row
from judgeflow.store.graders import read_versions
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.verdicts import verdicts_of
from judgeflow.trust.history import read_history
from judgeflow.web.report import charts
from judgeflow.web.report.charts import Point

_MOST_BARS, _MOST_DATASETS = 12, 8


@dataclass(frozen=True)
class Card:
    title: str
    meaning: str
    chart: Markup | None = None
    table: deciding.Grid | None = None
    matrix: Calibration | None = None
    checks: Sequence[Row] = ()
    wide: bool = False


def panels(snapshot: Snapshot, workspace: Workspace, grader: AnyGrader) -> Iterator[Card]:
    history = read_history(snapshot, grader)
    if latest := history.latest():
        yield from calibration_panels(
            latest.result, is_void=bool(history.lapsed_at and latest.result.created_at < history.lapsed_at)
        )
    yield from _drift(snapshot, grader)
    yield from _pass_rates(snapshot, workspace, grader)
    yield from _failures(snapshot, grader)
    yield from _versions(snapshot, grader)
    for found in findings(snapshot, "audit"):
        if (audit := Audit.model_validate_json(found["result"])).grader == grader.name:
            old = "" if audit.version == grader.version else f" That was version {audit.version}, not the present one."
            yield Card("Audit", deciding.audit_answer(audit) + old, table=deciding.audit_table(audit), wide=True)


def findings(snapshot: Snapshot, kind: str) -> list[Row]:
    """The last on each subject, unless it was erased."""
    query = "SELECT DISTINCT ON (subject) * FROM findings WHERE kind = $kind ORDER BY recorded_at DESC"
    return [row for row in snapshot.rows(query, kind=kind) if row["result"]]


def rankings(snapshot: Snapshot) -> Iterator[Card]:
    for found in findings(snapshot, "ranking"):
        ranking, title = Ranking.model_validate_json(found["result"]), f"From {found['subject']}"
        if ranking.reason:
            yield Card(title, ranking.reason)
            continue
        controlled = {one.system: one.elo.value for one in ranking.style_controlled.systems}
        points = [Point(one.system, one.elo, controlled.get(one.system)) for one in ranking.systems]
        meaning = (
            f"{points[0].name} ranked first on {counted(ranking.pairs, 'pair')}, as of "
            f"{found['recorded_at']:%Y-%m-%d}. "
        )
        meaning += f"Systems whose intervals overlap may be in either order. {ranking.warning or ''}"
        yield Card(title, meaning, charts.intervals(points, "Elo, 95% interval", "style controlled", ".0f"))


def calibration_panels(result: Calibration, is_void: bool) -> Iterator[Card]:
    where = f"{result.split} split, {result.created_at:%Y-%m-%d}" if result.calibration_id else "every row"
    void = "This predates the lapse, and no longer vouches for it. " if is_void else ""
    table = (agreement.CATEGORIES_HEADER, agreement.category_rows(result)) if result.pairwise else None
    yield Card(
        f"Against people ({where})",
        void + agreement.answer(result, result.grader),
        table=table,
        matrix=None if table else result,
    )
    shown = {
        "tpr": ("TPR: good passed", result.tpr),
        "tnr": ("TNR: bad caught", result.tnr),
        "kappa": ("kappa", result.kappa),
    }
    points = [Point(*shown[c.name], c.threshold) for c in result.conditions if c.name in shown]
    firmness = [] if is_void else [agreement.evidence(result)]
    meaning = " ".join([agreement.gate(result), *firmness, *agreement.coverage(result), *result.notes])
    yield Card("Against the thresholds", meaning, charts.intervals(points, "measured, 95% interval", "threshold"))


def _drift(snapshot: Snapshot, grader: AnyGrader) -> Iterator[Card]:
    checks = snapshot.rows("FROM drift_checks WHERE grader = $name ORDER BY checked_at", name=grader.name)
    for dataset in dict.fromkeys(check["dataset"] for check in checks):
        own = [check | {"details": json.loads(check["details"])} for check in checks if check["dataset"] == dataset]
        latest = {check["check_name"]: check for check in own}
        yield Card(
            f"Drift on {dataset}",
            f"The last checks, on {own[-1]['checked_at']:%Y-%m-%d}.",
            checks=list(latest.values()),
            wide=True,
        )
        if seen := [check for check in own if "alarm_at" in check["details"]]:
            series = {
                f"misses {word}": [c["details"][name]["value"] for c in seen]
                for name, word in (("fail", "fails"), ("pass", "passes"))
            }
            meaning = (
                "Evidence from fresh labels that it has fallen below its thresholds. At the alarm line, trust lapses."
            )
            yield Card(
                "Agreement over time", meaning, charts.over_time(_days(seen), series, seen[-1]["details"]["alarm_at"])
            )
        if shares := [c | s for c in own for s in c["details"].get("signals", ()) if s["name"] == "pass share"]:
            series = {"new traffic": [s["now"] for s in shares], "baseline": [s["before"] for s in shares]}
            meaning = (
                "The share that it passed at each check. A gap asks for fresh labels; it does not show who is wrong."
            )
            yield Card("Traffic over time", meaning, charts.over_time(_days(shares), series))


def _days(checks: Sequence[Row]) -> list[str]:
    days = [f"{check['checked_at']:%d %b}" for check in checks]
    return days if len(set(days)) == len(days) else [f"check {number}" for number in range(1, len(days) + 1)]


def _pass_rates(snapshot: Snapshot, workspace: Workspace, grader: AnyGrader) -> Iterator[Card]:
    """Of each dataset and, where its last sample was drawn from a window, of that window."""
    query = f"""
        SELECT dataset, since, "until" FROM (
            SELECT dataset, max(ingested_at) AS last FROM traces JOIN {verdicts_of(grader)} USING (trace_id) GROUP BY 1
        ) LEFT JOIN (SELECT DISTINCT ON (dataset) * FROM samples ORDER BY drawn_at DESC) USING (dataset)
        ORDER BY last DESC LIMIT {_MOST_DATASETS}
    """
    windows = {}
    for row in snapshot.rows(query):
        if row["since"]:
            windows[f"{row['dataset']} from {row['since']:%d %b}"] = Selection(**row)
        windows[row["dataset"]] = Selection(dataset=row["dataset"])
    found = []
    for name, window in windows.items():
        with suppress(JudgeflowError):  # only its labelled traces are graded, or it has no pass rate
            found.append(estimate(workspace, grader, window, None, None).model_copy(update={"dataset": name}))
    if found:
        first, doubts = found[0], list(found[0].notes)
        points = [
            Point(f"{one.dataset} *" if one.assumptions_unchecked else one.dataset, one.pass_rate, one.observed)
            for one in found
        ]
        if any(one.assumptions_unchecked for one in found):
            doubts.append("A rate with * is not checked by a sample of all its traces, and could be wrong.")
        if first.warning:
            doubts.append(first.warning if first.trust == "trusted" else f"{grader.name} is not trusted, so be wary.")
        chart = charts.intervals(points, "corrected, 95% interval", "observed", ".1%")
        yield Card("Observed and corrected pass rates", " ".join([deciding.estimate_answer(first), *doubts]), chart)


def _failures(snapshot: Snapshot, grader: AnyGrader) -> Iterator[Card]:
    snapshot.connection.execute(
        "CREATE OR REPLACE TEMP VIEW selected AS SELECT trace_id, content_hash FROM traces SEMI JOIN "
        f"{verdicts_of(grader)} USING (trace_id, content_hash)"
    )
    checks = summarise(snapshot, grader, "").checks if grader.part_outcomes() else []
    if rates := {check.name: check.pass_rate for check in checks if check.pass_rate is not None}:
        worst = min(rates, key=rates.__getitem__)
        meaning = (
            f"{worst} passes least often. Each rate is over the traces that reached that check, and is not corrected."
        )
        yield Card("Pass rate of each check", meaning, charts.bars(rates, "Pass rate of each check", shares=True))
    query = f"""
        SELECT category, count(*) AS n FROM selected JOIN {verdicts_of(grader)} USING (trace_id, content_hash)
        WHERE outcome = 'fail' AND category NOT NULL GROUP BY 1 ORDER BY n DESC, 1
    """
    if sizes := snapshot.rows(query):
        meaning = (
            f"The commonest is {sizes[0]['category']}: "
            f"{sizes[0]['n']:,} of the {sum(row['n'] for row in sizes):,} fails that it gave a category."
        )
        yield Card(
            "Failure categories", meaning, charts.bars({r["category"]: r["n"] for r in sizes[:_MOST_BARS]}, "Fails")
        )


def _versions(snapshot: Snapshot, grader: AnyGrader) -> Iterator[Card]:
    query = """
        SELECT g.*, c.split, c.gate, c.tpr, c.tnr, c.kappa FROM graders g LEFT JOIN (
            SELECT DISTINCT ON (grader, version) * FROM calibrations ORDER BY split = 'test' DESC, created_at DESC
        ) c USING (grader, version) WHERE grader = $name ORDER BY g.created_at
    """
    listed: list[tuple[str, ...]] = []
    before: Row = {}
    parts_of = {one.version: one.parts for one in snapshot.once(read_versions)}
    for row in snapshot.rows(query, name=grader.name):
        parts = parts_of[row["version"]]
        changed = (
            ", ".join(part for part in parts | before if parts.get(part) != before.get(part)) if before else "first"
        )
        name = row["version"] + (" (present)" if row["version"] == grader.version else "")
        gate = f"{row['gate']} on {row['split']}" if row["gate"] else "not measured"
        listed.append(
            (
                name,
                f"{row['created_at']:%Y-%m-%d}",
                changed,
                gate,
                *("" if row[k] is None else figure(row[k]) for k in ("tpr", "tnr", "kappa")),
            )
        )
        before = parts
    if listed:
        header = ("version", "first used", "what changed", "gate", "TPR", "TNR", "kappa")
        yield Card(
            "Versions",
            "Each has its own verdicts and must earn its own trust.",
            table=(header, listed[::-1]),
            wide=True,
        )
