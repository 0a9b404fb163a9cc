"""The list of traces, and one trace with all that was said of it."""

import json
from dataclasses import asdict, replace
from datetime import timedelta

from judgeflow.errors import JudgeflowError
from judgeflow.graders.load import load_grader, present_graders
from judgeflow.labels.queues import Wanted
from judgeflow.labels.sides import note_with_sides
from judgeflow.labels.splits import OPEN_SPLITS
from judgeflow.schemas.records import Trace
from judgeflow.schemas.rows import LabelRow, TraceRow
from judgeflow.sql import Row, ids_table
from judgeflow.store.labels import STANDING_VOTES, VOTED_ON
from judgeflow.store.scope import Scope
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.speech import with_speech
from judgeflow.store.traces import read_traces
from judgeflow.trust.status import status_of
from judgeflow.web.links import address, number_in, queue_address
from judgeflow.web.pages.questions import answerable
from judgeflow.web.reading.view import trace_view
from judgeflow.web.search import OUTCOMES, PAGE_SIZE, TraceFilter, find_traces
from judgeflow.web.visit import Page, PageVisit

_WORST_FIRST = {"fail": 0, "error": 1}


def trace_list(visit: PageVisit) -> Page:
    workspace, page = visit.workspace, max(1, number_in(visit.query, "page") or 1)
    with workspace.snapshot() as snapshot:
        key = ("datasets", workspace.store.last_change(TraceRow))
        datasets = visit.desk.kept(key, lambda: snapshot.column("SELECT DISTINCT dataset FROM traces ORDER BY 1"))
        form = {
            "given": visit.query,
            "datasets": datasets,
            "graders": workspace.grader_names(),
            "categories": sorted(workspace.categories()),
            "outcomes": OUTCOMES,
        }
        try:
            wanted = TraceFilter.of(visit.query)
            graders = [load_grader(workspace, wanted.grader)] if wanted.grader else []
            if wanted.asks_of_verdicts and not graders:
                graders = list(present_graders(workspace).values())
            found = find_traces(snapshot, wanted, graders, page - 1, in_full="all" in visit.query)
        except JudgeflowError as error:
            return "traces.html", form | {"problem": str(error)}
    visit.shows_verdicts_on([row["trace_id"] for row in found.rows if row["verdicts"]])

    def link(**changes: object) -> str:
        return address("/traces", **asdict(wanted) | {"all": visit.given("all")} | changes)

    days = [row | {"link": link(since=row["day"], until=row["day"] + timedelta(days=1))} for row in found.by_day]
    return "traces.html", form | {
        "wanted": wanted,
        "found": found,
        "days": days,
        "first": (page - 1) * PAGE_SIZE + 1,
        "here": link(page=page if page > 1 else None),
        "earlier": page > 1 and link(page=page - 1),
        "later": page * PAGE_SIZE < found.total and link(page=page + 1),
        "in_full": found.is_partial and link(all=1),
    }


def one_trace(visit: PageVisit) -> Page:
    """A trace that is in test, or may yet go there, shows no label. So its disagreements stay closed."""
    workspace, trace_id = visit.workspace, visit.given("id") or ""
    graders = present_graders(workspace)
    with workspace.snapshot() as snapshot:
        trace = with_speech(snapshot, {trace_id: stored_trace(snapshot, trace_id)})[trace_id]
        with snapshot.narrowed(Scope(trace_ids=ids_table([trace_id]))):
            [about] = snapshot.rows(_ABOUT, id=trace_id)
            verdicts = [_with_parts(row) for row in snapshot.rows("FROM verdicts WHERE trace_id = $id", id=trace_id)]
        is_open = about["split"] in OPEN_SPLITS
        votes = snapshot.rows(f"FROM {STANDING_VOTES} WHERE trace_id = $id ORDER BY criterion, annotator", id=trace_id)
        notes = snapshot.rows("FROM notes WHERE trace_id = $id AND note NOT NULL ORDER BY annotator", id=trace_id)
        for verdict in verdicts:
            grader = graders.get(verdict["grader"])
            verdict["is_current"] = bool(grader and grader.version == verdict["version"])
            if grader and verdict["is_current"] and grader.needs_trust:
                verdict["trust"] = status_of(snapshot, workspace, grader).trust
    visit.shows_verdicts_on([trace_id] if verdicts else [])
    chosen = (visit.given("grader") or "").partition("@")[0]
    verdicts.sort(key=lambda one: (one["grader"] != chosen, _WORST_FIRST.get(one["said"], 2), one["grader"]))
    is_closed = not is_open and bool(about["split"] or about["is_waiting"])
    criteria = answerable(workspace, trace)
    return "trace.html", {
        "trace": trace_view(visit.blind(trace) if is_closed else trace, address("/file", id=trace_id)),
        "about": about,
        "is_closed": is_closed,
        "verdicts": verdicts,
        "votes": [replace(one, note=note_with_sides(one)) for one in (LabelRow(**row) for row in votes) if is_open],
        "notes": notes if is_open else [],
        "to_label": criteria
        and not is_closed
        and queue_address(Wanted(tuple(criteria), picked=trace_id), trace=trace_id),
    }


_ABOUT = f"""
    SELECT dataset, coalesce("time", ingested_at) AS "time", system_1, system_2, split,
        trace_id IN (
            SELECT trace_id FROM {VOTED_ON} UNION SELECT trace_id FROM samples WHERE for_certificate
        ) AS is_waiting
    FROM traces LEFT JOIN splits USING (trace_id) WHERE trace_id = $id
"""


def stored_trace(snapshot: Snapshot, trace_id: str) -> Trace:
    if (trace := read_traces(snapshot, [trace_id]).get(trace_id)) is None:
        raise JudgeflowError(f'There is no trace "{trace_id}". It may have been forgotten.')
    return trace


def _with_parts(verdict: Row) -> Row:
    """A user's own function may have put anything in its details."""
    details = json.loads(verdict["details"] or "{}")
    items = details.get("items") if isinstance(details, dict) else None
    parts = [one for one in items if isinstance(one, dict) and "outcome" in one] if isinstance(items, list) else []
    return verdict | {"said": verdict["outcome"] or verdict["status"], "parts": parts}
