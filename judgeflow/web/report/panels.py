"""What the report says of one grader. Each panel has a sentence that says what it means."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from markupsafe import Markup

from judgeflow.analysis.estimate import estimate
from judgeflow.engine.selection import Selection
from judgeflow.engine.summary import summarise
from judgeflow.errors import JudgeflowError, counted
from judgeflow.graders.base import AnyGrader
from judgeflow.project.workspace import Workspace
from judgeflow.render import agreement, deciding
from judgeflow.render.figures import figure
from judgeflow.schemas.results import Audit, Calibration, GraderStatus, Ranking
from judgeflow.sql import Row
from judgeflow.store.graders import read_versions
from judgeflow.store.labels import spelling_sql
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.verdicts import verdicts_of
from judgeflow.trust.history import History, Measurement, read_history
from judgeflow.trust.standing import changed_parts
from judgeflow.web.report import charts
from judgeflow.web.report.charts import Point

_MOST_BARS, _MOST_DATASETS = 12, 8


@dataclass(frozen=True)
class Card:
    """`void` says why it can no longer be relied on."""

    title: str
    meaning: str
    chart: Markup | None = None
    table: deciding.Grid | None = None
    matrix: Calibration | None = None
    checks: Sequence[Row] = ()
    wide: bool = False
    void: str | None = None


def panels(snapshot: Snapshot, workspace: Workspace, grader: AnyGrader, status: GraderStatus) -> Iterator[Card]:
    history, doubt = read_history(snapshot, grader), _doubt(status)
    latest, on_dev = history.latest(), history.latest_on_dev()
    for measured in filter(None, [latest, on_dev if on_dev is not latest else None]):
        yield from calibration_panels(measured.result, _why_void(measured, history, status))
    yield from _drift(snapshot, grader)
    for card in [*_pass_rates(snapshot, workspace, grader), *_failures(snapshot, grader)]:
        yield replace(card, void=doubt)
    yield from _versions(snapshot, grader, status)
    for found in findings(snapshot, "audit"):
        if (audit := Audit.model_validate_json(found["result"])).grader == grader.name:
            void = None
            if audit.version != grader.version:
                void = f"That was version {audit.version}, not the present one."
            elif history.reset and found["recorded_at"] < history.reset.moment:
                void = "The judge behind this version has changed since."
            yield Card("Audit", deciding.audit_answer(audit), table=deciding.audit_table(audit), wide=True, void=void)


def _doubt(status: GraderStatus) -> str | None:
    """For whatever rests on its verdicts."""
    if status.lacks_trust:
        return f"{status.grader} is not trusted ({status.trust}), and this rests on its verdicts."
    return None


def _why_void(measured: Measurement, history: History, status: GraderStatus) -> str | None:
    result = measured.result
    if measured.rule_hash != history.identity.rule_hash:
        return "This was measured under an earlier rule, and no longer vouches for it."
    is_before_a_lapse = history.lapsed_at and result.created_at < history.lapsed_at
    if is_before_a_lapse or (status.trust == "lapsed" and result.split == "test"):
        return "This predates the lapse, and no longer vouches for it."
    if status.trust == "lapsed" and result.gate == "pass":
        return "Its trust has lapsed, and only a new certificate brings that back."
    return None


def findings(snapshot: Snapshot, kind: str) -> list[Row]:
    """The last on each subject, unless it was erased."""
    query = "SELECT DISTINCT ON (subject) * FROM findings WHERE kind = $kind ORDER BY recorded_at DESC"
    return [row for row in snapshot.rows(query, kind=kind) if row["result"]]


def rankings(snapshot: Snapshot, graders: Sequence[GraderStatus]) -> Iterator[Card]:
    """With their graders' trust as it is now, and not as it was then."""
    by_name = {status.grader: status for status in graders}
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
        meaning += "Systems whose intervals overlap may be in either order."
        name, _, version = ranking.source.partition("@")
        status, void = by_name.get(name), None
        if status and status.version == version:
            void, meaning = _doubt(status), f"{meaning} {status.warning or ''}"
        elif version:
            void = f"{name} has changed or gone since, and this rests on the verdicts of version {version}."
        yield Card(title, meaning, charts.intervals(points, "Elo, 95% interval", "style controlled", ".0f"), void=void)


def calibration_panels(result: Calibration, void: str | None = None) -> Iterator[Card]:
    where = f"{result.split} split, {result.created_at:%Y-%m-%d}" if result.calibration_id else "every row"
    table = (agreement.CATEGORIES_HEADER, agreement.category_rows(result)) if result.pairwise else None
    yield Card(
        f"Against people ({where})",
        agreement.answer(result, result.grader),
        table=table,
        matrix=None if table else result,
        void=void,
    )
    shown = {
        "tpr": ("TPR: good passed", result.tpr),
        "tnr": ("TNR: bad caught", result.tnr),
        "kappa": ("kappa", result.kappa),
    }
    points = [Point(*shown[c.name], c.threshold) for c in result.conditions if c.name in shown]
    decided = [f"At the time: {result.gate_reason}"] if void else [agreement.gate(result), agreement.evidence(result)]
    meaning = " ".join([*decided, *agreement.coverage(result), *result.notes])
    chart = charts.intervals(points, "measured, 95% interval", "threshold")
    yield Card(f"Against the thresholds ({where})", meaning, chart, void=void)


def _drift(snapshot: Snapshot, grader: AnyGrader) -> Iterator[Card]:
    checks = snapshot.rows("FROM drift_checks WHERE grader = $name ORDER BY checked_at", name=grader.name)
    for dataset in dict.fromkeys(check["dataset"] for check in checks):
        own = [check | {"details": json.loads(check["details"])} for check in checks if check["dataset"] == dataset]
        latest = {check["check_name"]: check for check in own}
        void = None if own[-1]["version"] == grader.version else "These checks were of an earlier version."
        yield Card(
            f"Drift on {dataset}",
            f"The last checks, on {own[-1]['checked_at']:%Y-%m-%d}.",
            checks=list(latest.values()),
            wide=True,
            void=void,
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
                "Agreement over time",
                meaning,
                charts.over_time(_days(seen), series, seen[-1]["details"]["alarm_at"]),
                void=void,
            )
        if shares := [c | s for c in own for s in c["details"].get("signals", ()) if s["name"] == "pass share"]:
            series = {"new traffic": [s["now"] for s in shares], "baseline": [s["before"] for s in shares]}
            meaning = (
                "The share that it passed at each check. A gap asks for fresh labels; it does not show who is wrong."
            )
            yield Card("Traffic over time", meaning, charts.over_time(_days(shares), series), void=void)


def _days(checks: Sequence[Row]) -> list[str]:
    days = [f"{check['checked_at']:%d %b}" for check in checks]
    return days if len(set(days)) == len(days) else [f"check {number}" for number in range(1, len(days) + 1)]


def _pass_rates(snapshot: Snapshot, workspace: Workspace, grader: AnyGrader) -> Iterator[Card]:
    """Of each dataset and, where its last sample was drawn from a window, of that window."""
    if workspace.criterion(grader.config.criterion).pairwise:
        return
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
    found, lacking = [], []
    for name, window in windows.items():
        try:
            found.append(estimate(workspace, grader, window, None, None).model_copy(update={"dataset": name}))
        except JudgeflowError as error:
            lacking.append((name, error.headline))
    lacking += [(one.dataset, one.notes[0]) for one in found[1:] if one.pass_rate.value is None and one.notes]
    if found:
        first, doubts = found[0], list(found[0].notes)
        points = [
            Point(f"{one.dataset} *" if one.assumptions_unchecked else one.dataset, one.pass_rate, one.observed)
            for one in found
        ]
        if any(one.assumptions_unchecked for one in found):
            doubts.append("A rate with * is not checked by a sample of all its traces, and could be wrong.")
        if first.warning and first.trust == "trusted":
            doubts.append(first.warning)
        chart = charts.intervals(points, "corrected, 95% interval", "observed", ".1%")
        yield Card("Observed and corrected pass rates", " ".join([deciding.estimate_answer(first), *doubts]), chart)
    if lacking:
        yield Card("No pass rate", "These could not be estimated.", table=(("dataset", "why"), list(lacking)))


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
        SELECT min(category) AS category, count(*) AS n
        FROM selected JOIN {verdicts_of(grader)} v USING (trace_id, content_hash)
        WHERE outcome = 'fail' AND v.category NOT NULL GROUP BY {spelling_sql("v.category")} ORDER BY n DESC, 1
    """
    if sizes := snapshot.rows(query):
        meaning = (
            f"The commonest is {sizes[0]['category']}: "
            f"{sizes[0]['n']:,} of the {sum(row['n'] for row in sizes):,} fails that it gave a category."
        )
        yield Card(
            "Failure categories", meaning, charts.bars({r["category"]: r["n"] for r in sizes[:_MOST_BARS]}, "Fails")
        )


def _versions(snapshot: Snapshot, grader: AnyGrader, status: GraderStatus) -> Iterator[Card]:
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
        changed = ", ".join(changed_parts(before, parts)) if before else "first"
        name = row["version"] + (" (present)" if row["version"] == grader.version else "")
        gate = f"{row['gate']} on {row['split']}" if row["gate"] else "not measured"
        is_in_force = row["version"] == grader.version and status.trust == "trusted"
        if (row["gate"], row["split"]) == ("pass", "test") and not is_in_force:
            gate += ", no longer in force"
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
