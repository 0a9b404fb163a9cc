"""Putting the report together."""

import warnings
from pathlib import Path

from jinja2 import Environment, PackageLoader

from judgeflow.clock import now
from judgeflow.errors import JudgeflowError
from judgeflow.graders.base import AnyGrader
from judgeflow.graders.load import load_grader
from judgeflow.progress import progress
from judgeflow.project.files import write_output
from judgeflow.project.workspace import Workspace
from judgeflow.render import agreement
from judgeflow.render.terminal import dollars
from judgeflow.schemas.records import Trace
from judgeflow.schemas.results import Calibration, GraderStatus, Reported
from judgeflow.sql import Row
from judgeflow.store.calibrations import read_calibrations
from judgeflow.store.graders import read_versions
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.traces import read_traces
from judgeflow.traces.transcript import transcript
from judgeflow.trust.calibrate import disagreements
from judgeflow.trust.status import by_urgency, statuses
from judgeflow.web.report.panels import Card, calibration_panels, panels, rankings

_MOST_DISAGREEMENTS, _LONGEST_TRANSCRIPT = 50, 20_000


def write_report(workspace: Workspace, output: Path, *, traces: bool) -> Reported:
    with workspace.snapshot() as snapshot, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser draws the text, with its own fonts
        found = by_urgency(statuses(snapshot, workspace))
        sections = []
        with progress("Drawing the report", len(found)) as advance:
            for status in found:
                sections += _section(snapshot, workspace, status, traces)
                advance(1)
        others = {"Rankings": list(rankings(snapshot, found)), "Cost": _cost(snapshot)}
        is_empty = not snapshot.count("(FROM traces LIMIT 1)")
    content = {"statuses": found, "sections": sections, "others": others, "is_empty": is_empty}
    _write(output, project=workspace.root.name, with_traces=traces, **content)
    return Reported(file=str(output), graders=len(found), traces=traces)


def write_check_report(result: Calibration, name: str, output: Path) -> None:
    """For `check`, which has one calibration and no store."""
    reason = f"{agreement.gate(result)} Only a certificate, in a project, grants trust."
    status = GraderStatus(grader=result.grader, version=None, trust=result.trust, reason=reason, next=result.next)
    cases = result.disagreements
    section = {"status": status, "panels": list(calibration_panels(result)), "disagreements": len(cases)}
    sections = [section | {"cases": cases[:_MOST_DISAGREEMENTS]}]
    _write(output, project=name, statuses=[status], sections=sections, others={}, with_traces=False, one_table=True)


def _write(output: Path, **content: object) -> None:
    if output.suffix.lower() not in (".html", ".htm"):
        raise JudgeflowError(f"{output}: the report is a web page, so end its name in .html.")
    page = Environment(loader=PackageLoader("judgeflow.web", "report"), autoescape=True).get_template("report.html")
    write_output(output, page.render(content, written_at=now()))


def _section(snapshot: Snapshot, workspace: Workspace, status: GraderStatus, traces: bool) -> list[Row]:
    if status.version is None:
        return []
    grader = load_grader(workspace, status.grader)
    if not _has_a_section(snapshot, grader):
        return []
    drawn = list(panels(snapshot, workspace, grader, status))
    cases = [row for row in disagreements(snapshot, grader) if row["split"] == "dev"]
    listed = cases[:_MOST_DISAGREEMENTS]
    if traces:
        found = read_traces(snapshot, [case["trace_id"] for case in listed])
        listed = [case | {"transcript": _text(found[case["trace_id"]])} for case in listed]
    return [{"status": status, "panels": drawn, "cases": listed, "disagreements": len(cases)}] if drawn else []


def _has_a_section(snapshot: Snapshot, grader: AnyGrader) -> bool:
    """A plain check inside a stack has its bar there, unless it has been measured alone."""
    inside = {member.grader for one in snapshot.once(read_versions) for member in one.members}
    is_measured = any(row.grader == grader.name for row in snapshot.once(read_calibrations))
    return grader.needs_trust or grader.name not in inside or bool(grader.judges) or is_measured


def _text(trace: Trace) -> str:
    pair = [f"output_{n}: {output}" for n, output in enumerate((trace.output_1, trace.output_2), start=1) if output]
    text = "\n".join([transcript(trace), *pair])
    return (
        text
        if len(text) <= _LONGEST_TRANSCRIPT
        else f"{text[:_LONGEST_TRANSCRIPT]}\n[Cut here. `judgeflow show` has it all.]"
    )


def _cost(snapshot: Snapshot) -> list[Card]:
    query = """
        SELECT split_part(grader, '/', 1) AS grader, count(*) AS calls,
            count(answered_by) - count(cost_usd) AS unpriced,
            coalesce(sum(cost_usd), 0) AS cost
        FROM calls GROUP BY 1 HAVING count(answered_by) > 0 ORDER BY cost DESC
    """
    spent = snapshot.rows(query)
    listed: list[tuple[str, ...]] = [
        (r["grader"], f"{r['calls']:,}", f"{r['unpriced']:,}", dollars(r["cost"])) for r in spent
    ]
    at_least = "at least " if any(row["unpriced"] for row in spent) else ""
    meaning = (
        f"Model calls have cost {at_least}{dollars(sum(row['cost'] for row in spent))}, with retries, drift "
        "checks and audits."
    )
    return (
        [Card("Spent so far", meaning, table=(("grader", "calls", "with no known price", "cost"), listed))]
        if spent
        else []
    )
