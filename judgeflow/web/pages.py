"""The app's pages. A GET renders one, and a POST to the same address stores an answer and says where to go."""

from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import urlencode

from starlette.datastructures import QueryParams

from judgeflow.graders.load import load_grader
from judgeflow.labels.giving import Given
from judgeflow.labels.queues import Wanted
from judgeflow.project.folder import rule_hash
from judgeflow.schemas.names import DEFAULT_CRITERION
from judgeflow.schemas.records import Trace
from judgeflow.sql import Row
from judgeflow.store.labels import present_votes, ties
from judgeflow.store.traces import read_traces
from judgeflow.traces.transcript import turns
from judgeflow.trust.status import statuses
from judgeflow.web import settling
from judgeflow.web.desk import Desk, is_swapped

Page = tuple[str, Row]
_OTHER_SIDE = {"1": "2", "2": "1"}


def address(path: str, **parameters: object) -> str:
    return f"{path}?{urlencode({name: value for name, value in parameters.items() if value is not None})}"


class Pages:
    def __init__(self, desk: Desk, where: str | None, shown_metadata: Sequence[str]) -> None:
        self._desk, self._where, self._shown_metadata = desk, where, shown_metadata

    def overview(self, annotator: str, query: QueryParams) -> Page:
        workspace = self._desk.workspace
        with workspace.snapshot() as snapshot:
            graders = [s for s in statuses(snapshot, workspace)[0] if s.needs_trust or s.trust != "unvalidated"]
            to_settle = {
                status.grader: len(settling.unsettled(snapshot, load_grader(workspace, status.grader)))
                for status in graders
                if status.version
            }
            samples = """
                SELECT s."sample", criterion, dataset, count(*) AS size, count(l.outcome) AS labelled
                FROM samples s LEFT JOIN (FROM labels WHERE rule_is_current) l USING (trace_id, criterion)
                GROUP BY ALL ORDER BY labelled = size, 1 DESC
            """
            return "overview.html", {
                "graders": graders,
                "to_settle": to_settle,
                "samples": snapshot.rows(samples),
                "datasets": snapshot.rows("SELECT dataset, count(*) AS traces FROM traces GROUP BY 1 ORDER BY 1"),
                "criteria": sorted(workspace.criterion_names(), key=lambda name: name != DEFAULT_CRITERION),
                "ties": {name: len(tied) for name in workspace.criterion_names() if (tied := ties(snapshot, name))},
            }

    def label(self, annotator: str, query: QueryParams) -> Page:
        wanted = self._wanted(query)
        sitting = self._desk.sitting(wanted, annotator, afresh="at" not in query)
        asked, size = query.get("at", ""), len(sitting.entries)
        place = int(asked) if asked.isdecimal() and int(asked) < size else sitting.next_open(-1)
        progress = {"title": wanted.title, "done": sitting.done, "size": size}
        if place is None or asked == "end":
            return "done.html", {**progress, "back": size and _at("/label", query, size - 1), "undoable": True}
        trace = self._desk.trace(sitting, place)
        swapped, label = is_swapped(annotator, trace.trace_id), sitting.labels.get(trace.trace_id)
        own = vars(label) if label else {}
        outcome, following = own.get("outcome") or "", sitting.next_open(place)
        return "label.html", {
            **progress,
            **self._about(trace, wanted.criterion, swapped),
            "own": {**own, "outcome": _OTHER_SIDE.get(outcome, outcome) if swapped else outcome},
            "place": place,
            "here": _at("/label", query, place),
            "next": _at("/label", query, "end" if following is None else following),
            "back": place and _at("/label", query, place - 1),
        }

    def save_label(self, annotator: str, query: QueryParams, given: Given, choice: str) -> Row:
        if given.outcome and is_swapped(annotator, given.trace_id):
            given = replace(given, outcome=_OTHER_SIDE.get(given.outcome, given.outcome))
        return {"done": self._desk.label(self._wanted(query), annotator, given).done}

    def disagreement(self, annotator: str, query: QueryParams) -> Page:
        workspace = self._desk.workspace
        grader = load_grader(workspace, query.get("grader", ""))
        with workspace.snapshot() as snapshot:
            waiting = settling.unsettled(snapshot, grader)
            page = self._to_settle("/settle", query, [row["trace_id"] for row in waiting], grader.config.criterion)
        if not page:
            return "done.html", {"title": f"the disagreements of {grader.name}", "recalibrate": grader.name}
        verdict = waiting[page["place"]]
        self._desk.shown_verdict.add((annotator, verdict["trace_id"]))
        lines = sum(len(turn.lines) for turn in page["turns"])
        return "settle.html", page | {
            "verdict": verdict,
            "evidence": list(settling.cited(verdict["evidence"] or "", lines)),
        }

    def save_settlement(self, annotator: str, query: QueryParams, given: Given, choice: str) -> Row:
        settling.settle(
            self._desk, load_grader(self._desk.workspace, query.get("grader", "")), annotator, choice, given
        )
        return {}

    def tie(self, annotator: str, query: QueryParams) -> Page:
        criterion = query.get("criterion", DEFAULT_CRITERION)
        with self._desk.workspace.snapshot() as snapshot:
            page = self._to_settle("/ties", query, ties(snapshot, criterion), criterion)
        return ("settle.html", page) if page else ("done.html", {"title": "the ties"})

    def save_tie(self, annotator: str, query: QueryParams, given: Given, choice: str) -> Row:
        settling.break_tie(self._desk, query.get("criterion", DEFAULT_CRITERION), annotator, given)
        return {}

    def _wanted(self, query: QueryParams) -> Wanted:
        where = self._where if "selection" in query else None
        return Wanted(query.get("criterion", DEFAULT_CRITERION), query.get("sample"), query.get("dataset"), where)

    def _to_settle(self, path: str, query: QueryParams, waiting: list[str], criterion: str) -> Row:
        """A settled trace leaves the list, so the same address shows the next."""
        if not waiting:
            return {}
        asked = query.get("at", "")
        place = (int(asked) if asked.isdecimal() else 0) % len(waiting)
        with self._desk.workspace.snapshot() as snapshot:
            [trace] = read_traces(snapshot, [waiting[place]]).values()
            votes = [vote for vote in present_votes(snapshot, criterion) if vote.trace_id == trace.trace_id]
        return {
            **self._about(trace, criterion, swapped=False),
            "votes": votes,
            "place": place,
            "size": len(waiting),
            "here": _at(path, query, place),
            "next": _at(path, query, place + 1),
            "back": place and _at(path, query, place - 1),
        }

    def _about(self, trace: Trace, name: str, swapped: bool) -> Row:
        """Metadata may hold a label or a verdict, so only the fields that were named reach a page."""
        criterion = self._desk.workspace.criterion(name)
        return {
            "trace": replace(trace, metadata={k: v for k, v in trace.metadata.items() if k in self._shown_metadata}),
            "turns": list(turns(trace)),
            "sides": [trace.output_1, trace.output_2][:: -1 if swapped else 1] if criterion.pairwise else [],
            "criterion": criterion,
            "criterion_name": name,
            "rule": rule_hash(criterion),
        }


def _at(path: str, query: QueryParams, place: object) -> str:
    return address(path, **{**query, "at": place})
