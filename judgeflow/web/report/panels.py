"""What the report says of one grader. Each panel has a sentence that says what it means."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from markupsafe import Markup

from judgeflow.analysis.estimate import estimate
from judgeflow.errors import JudgeflowError, counted
from judgeflow.graders.base import AnyGrader
from judgeflow.engine.plan import verdicts_of
from judgeflow.engine.selection import Selection
from judgeflow.engine.summary import summarise
from judgeflow.project.workspace import Workspace
from judgeflow.render import agreement, deciding
from judgeflow.web.report import charts
from judgeflow.web.report.charts import Point
from judgeflow.schemas.results import Audit, Calibration, Ranking
from judgeflow.sql import Connection, Row, rows
from judgeflow.trust.history import History

_MOST_BARS, _MOST_DATASETS = 12, 8


@dataclass(frozen=True)
class Panel:
    title: str
    meaning: str
    chart: Markup | None = None
    table: deciding.Grid | None = None
    matrix: Calibration | None = None
    checks: Sequence[Row] = ()
    wide: bool = False


def panels(connection: Connection, workspace: Workspace, grader: AnyGrader) -> Iterator[Panel]:
    history = History(connection, grader)
    if latest := history.latest():
        yield from calibration_panels(
            latest.result, is_void=bool(history.lapse and latest.result.created_at < history.lapse.moment)
        )
    yield from _drift(connection, grader)
    yield from _pass_rates(connection, workspace, grader)
    yield from _failures(connection, grader)
    yield from _versions(connection, grader)
    for found in findings(connection, "audit"):
        if (audit := Audit.model_validate_json(found["result"])).grader == grader.name:
            old = "" if audit.version == grader.version else f" That was version {audit.version}, not the present one."
            yield Panel("Audit", deciding.audit_answer(audit) + old, table=deciding.audit_table(audit), wide=True)


def findings(connection: Connection, kind: str) -> list[Row]:
    query = "SELECT DISTINCT ON (subject) * FROM stored.findings WHERE kind = $kind ORDER BY recorded_at DESC"
    return rows(connection, query, kind=kind)


def rankings(connection: Connection) -> Iterator[Panel]:
    for found in findings(connection, "ranking"):
        ranking, title = Ranking.model_validate_json(found["result"]), f"From {found['subject']}"
        if ranking.reason:
            yield Panel(title, ranking.reason)
            continue
        controlled = {one.system: one.elo.value for one in ranking.style_controlled.systems}
        points = [Point(one.system, one.elo, controlled.get(one.system)) for one in ranking.systems]
        meaning = (
            f"{points[0].name} ranked first on {counted(ranking.pairs, 'pair')}, as of "
            f"{found['recorded_at']:%Y-%m-%d}. "
        )
        meaning += f"Systems whose intervals overlap may be in either order. {ranking.warning or ''}"
        yield Panel(title, meaning, charts.intervals(points, "Elo, 95% interval", "style controlled", ".0f"))


def calibration_panels(result: Calibration, is_void: bool) -> Iterator[Panel]:
    where = f"{result.split} split, {result.created_at:%Y-%m-%d}" if result.calibration_id else "every row"
    void = "This predates the lapse, and no longer vouches for it. " if is_void else ""
    table = (agreement.CATEGORIES_HEADER, agreement.category_rows(result)) if result.pairwise else None
    yield Panel(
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
    meaning = " ".join([agreement.gate(result), agreement.evidence(result), *result.notes])
    yield Panel("Against the thresholds", meaning, charts.intervals(points, "measured, 95% interval", "threshold"))


def _drift(connection: Connection, grader: AnyGrader) -> Iterator[Panel]:
    checks = rows(connection, "FROM drift_checks WHERE grader = $name ORDER BY checked_at", name=grader.name)
    for dataset in dict.fromkeys(check["dataset"] for check in checks):
        own = [check | {"details": json.loads(check["details"])} for check in checks if check["dataset"] == dataset]
        latest = {check["check_name"]: check for check in own}
        yield Panel(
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
            yield Panel(
                "Agreement over time", meaning, charts.over_time(_days(seen), series, seen[-1]["details"]["alarm_at"])
            )
        if shares := [c | s for c in own for s in c["details"].get("signals", ()) if s["name"] == "pass share"]:
            series = {"new traffic": [s["now"] for s in shares], "baseline": [s["before"] for s in shares]}
            meaning = (
                "The share that it passed at each check. A gap asks for fresh labels; it does not show who is wrong."
            )
            yield Panel("Traffic over time", meaning, charts.over_time(_days(shares), series))


def _days(checks: Sequence[Row]) -> list[str]:
    days = [f"{check['checked_at']:%d %b}" for check in checks]
    return days if len(set(days)) == len(days) else [f"check {number}" for number in range(1, len(days) + 1)]


def _pass_rates(connection: Connection, workspace: Workspace, grader: AnyGrader) -> Iterator[Panel]:
    """Of each dataset and, where its last sample was drawn from a window, of that window."""
    query = f"""
        SELECT dataset, since, "until" FROM (
            SELECT dataset, max(ingested_at) AS last FROM traces JOIN {verdicts_of(grader)} USING (trace_id) GROUP BY 1
        ) LEFT JOIN (SELECT DISTINCT ON (dataset) * FROM stored.samples ORDER BY drawn_at DESC) USING (dataset)
        ORDER BY last DESC LIMIT {_MOST_DATASETS}
    """
    windows = {}
    for row in rows(connection, query):
        if row["since"]:
            windows[f"{row['dataset']} from {row['since']:%d %b}"] = Selection(**row)
        windows[row["dataset"]] = Selection(dataset=row["dataset"])
    found = []
    for name, window in windows.items():
        with suppress(JudgeflowError):  # only its labelled traces are graded, or it has no pass rate
            found.append(estimate(workspace, grader, window, None, None).model_copy(update={"dataset": name}))
    if found:
        first, points = found[0], [Point(one.dataset, one.pass_rate, one.observed) for one in found]
        doubts = [*first.notes, *([f"{grader.name} is not trusted, so be wary of these."] if first.warning else [])]
        chart = charts.intervals(points, "corrected, 95% interval", "observed", ".0%")
        yield Panel("Observed and corrected pass rates", " ".join([deciding.estimate_answer(first), *doubts]), chart)


def _failures(connection: Connection, grader: AnyGrader) -> Iterator[Panel]:
    connection.execute(
        "CREATE OR REPLACE TEMP VIEW selected AS SELECT trace_id, content_hash FROM traces SEMI JOIN "
        f"{verdicts_of(grader)} USING (trace_id, content_hash)"
    )
    checks = summarise(connection, grader, "").checks if grader.members or grader.config.kind == "rubric" else []
    if rates := {check.name: check.pass_rate for check in checks if check.pass_rate is not None}:
        worst = min(rates, key=rates.__getitem__)
        meaning = (
            f"{worst} passes least often. Each rate is over the traces that reached that check, and is not corrected."
        )
        yield Panel("Pass rate of each check", meaning, charts.bars(rates, "Pass rate of each check", shares=True))
    query = f"""
        SELECT category, count(*) AS n FROM selected JOIN {verdicts_of(grader)} USING (trace_id, content_hash)
        WHERE outcome = 'fail' AND category NOT NULL GROUP BY 1 ORDER BY n DESC, 1
    """
    if sizes := rows(connection, query):
        meaning = (
            f"The commonest is {sizes[0]['category']}: "
            f"{sizes[0]['n']:,} of the {sum(row['n'] for row in sizes):,} fails that it gave a category."
        )
        yield Panel(
            "Failure categories", meaning, charts.bars({r["category"]: r["n"] for r in sizes[:_MOST_BARS]}, "Fails")
        )


def _versions(connection: Connection, grader: AnyGrader) -> Iterator[Panel]:
    query = """
        SELECT g.*, c.split, c.gate, c.tpr, c.tnr, c.kappa FROM stored.graders g LEFT JOIN (
            SELECT DISTINCT ON (grader, version) * FROM calibrations ORDER BY split = 'test' DESC, created_at DESC
        ) c USING (grader, version) WHERE grader = $name ORDER BY g.created_at
    """
    listed: list[tuple[str, ...]] = []
    before: Row = {}
    for row in rows(connection, query, name=grader.name):
        parts = json.loads(row["parts"])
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
                *("" if row[k] is None else f"{row[k]:.2f}" for k in ("tpr", "tnr", "kappa")),
            )
        )
        before = parts
    if listed:
        header = ("version", "first used", "what changed", "gate", "TPR", "TNR", "kappa")
        yield Panel(
            "Versions",
            "Each has its own verdicts and must earn its own trust.",
            table=(header, listed[::-1]),
            wide=True,
        )
