"""Labelling a queue, or taking notes on it."""

import time
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, Field, model_validator

from judgeflow.analysis.stopping import enough_labels
from judgeflow.errors import JudgeflowError
from judgeflow.labels.giving import Given, Reviewer, TraceChanged, give_labels, take_back
from judgeflow.labels.noting import give_note
from judgeflow.labels.sides import shown_as_a, turned
from judgeflow.render.wording import words
from judgeflow.schemas.names import DEFAULT_CRITERION
from judgeflow.schemas.records import Trace
from judgeflow.schemas.rows import LabelRow
from judgeflow.sql import Row
from judgeflow.store.traces import is_present
from judgeflow.traces.rows import is_pair
from judgeflow.web.links import number_in, queue_address
from judgeflow.web.pages.questions import Typed, answerable, can_answer, question
from judgeflow.web.reading.view import trace_view
from judgeflow.web.sitting import Sitting, sitting_of, wanted_by
from judgeflow.web.visit import Page, PageVisit, Posted

_SECONDS_KEPT = 10


class PostedAnswer(BaseModel):
    """The fields of `Given`. For a pair, outcome 1 is side A."""

    criterion: str | None = None
    rule: str
    outcome: str | None = None
    category: Typed | None = None
    note: Typed | None = None
    first_wrong_step: int | None = None
    replaces: str | None = None

    def as_given(self, criterion: str) -> Given:
        return Given(self.criterion or criterion, **self.model_dump(exclude={"criterion"}))


class PostedAnswers(Posted):
    trace_id: str
    content_hash: str | None = None
    answers: list[PostedAnswer] = Field(min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _one_answer_needs_no_list(cls, body: Any) -> Any:
        """As the first release's page posts it."""
        return {"answers": [body], **body} if isinstance(body, dict) else body


class PostedNote(Posted):
    trace_id: str
    content_hash: str
    note: Typed
    replaces: str


class PostedUndo(Posted):
    trace_id: str
    label_ids: list[str]


def label(visit: PageVisit) -> Page:
    """`trace` shows that one, and `after` the next that is open. With neither, it is the first that is open."""
    wanted, is_opening = wanted_by(visit), not {"trace", "after", "at"} & set(visit.query)
    sitting = sitting_of(visit, wanted, holding=visit.given("trace"), afresh=is_opening)
    while True:
        with sitting.lock, visit.workspace.snapshot() as snapshot:
            sitting.read_answers(snapshot)
            if (place := _place(visit, sitting)) is None:
                return _end(sitting)
            trace = sitting.trace(visit, place)
            if trace and is_present(snapshot, trace.trace_id, trace.content_hash):
                return _asking(visit, sitting, place, trace)
        sitting = sitting_of(visit, wanted, holding=visit.given("trace"), afresh=True)


def save_labels(visit: PageVisit, body: PostedAnswers) -> Row:
    sitting, place, trace = _as_shown(visit, body.trace_id, body.content_hash)
    criteria, first = sitting.wanted.criteria, shown_as_a(body.annotator or visit.name, trace.trace_id)
    answers = {}
    for given in (one.as_given(criteria[0] if criteria else DEFAULT_CRITERION) for one in body.answers):
        if given.criterion not in criteria or not can_answer(visit.workspace.criterion(given.criterion), trace):
            raise JudgeflowError(f"This page does not ask {given.criterion} of this trace. Reload it.")
        answers[given.criterion] = replace(given, outcome=turned(given.outcome, first))
    reviewer = Reviewer(visit.name, trace, sitting.entries[place].chosen, visit.visitor.browser, first)
    labels = give_labels(visit.workspace, reviewer, list(answers.values()))
    with sitting.lock:
        for one in labels:
            if one.outcome:
                sitting.labels[one.trace_id, one.criterion] = one
            else:
                sitting.labels.pop((one.trace_id, one.criterion), None)
        return {"done": sitting.done, "undo": undoing(labels)}


def save_note(visit: PageVisit, body: PostedNote) -> Row:
    sitting, _, trace = _as_shown(visit, body.trace_id, body.content_hash)
    if sitting.wanted.criteria:
        raise JudgeflowError("This queue asks for labels. Reload the page.")
    note = give_note(visit.workspace, visit.name, trace, body.note, body.replaces)
    with sitting.lock:
        sitting.notes[trace.trace_id] = note
        return {"done": sitting.done}


def undo(visit: PageVisit, body: PostedUndo) -> Row:
    take_back(visit.workspace, visit.name, body.trace_id, body.label_ids)
    return {}


def undoing(labels: list[LabelRow]) -> Row:
    """What a page is to post, and where, to take these back."""
    return {"url": "/undo", "body": {"trace_id": labels[0].trace_id, "label_ids": [one.label_id for one in labels]}}


def stopping(visit: PageVisit) -> Row:
    """It takes as long as a release gate, so the page asks for it after it is shown."""
    sample, workspace = wanted_by(visit).sample or "", visit.workspace
    # For a short while only, since it rests on the project's files too.
    key = ("enough", sample, workspace.store.last_change(), time.monotonic() // _SECONDS_KEPT)
    try:
        [enough] = visit.desk.kept(key, lambda: [enough_labels(workspace, sample)])
    except JudgeflowError:
        return {}  # its grader or its runs have gone, as the gate itself will say
    return {"can_stop": enough.can_stop, "text": words(enough.reason)} if enough else {}


def _place(visit: PageVisit, sitting: Sitting) -> int | None:
    if trace_id := visit.given("trace"):
        return sitting.place_of(trace_id)
    if visit.given("at") == "end":
        return None
    if (at := number_in(visit.query, "at")) is not None and at < len(sitting.entries):  # as earlier links have it
        return at
    after = sitting.place_of(visit.given("after"))
    return sitting.next_open(-1 if after is None else after)


def _as_shown(visit: PageVisit, trace_id: str, content_hash: str | None) -> tuple[Sitting, int, Trace]:
    sitting = sitting_of(visit, wanted_by(visit), holding=trace_id)
    place = sitting.place_of(trace_id) or 0
    return sitting, place, unless_changed(sitting.trace(visit, place), content_hash)


def unless_changed(trace: Trace | None, content_hash: str | None) -> Trace:
    """`content_hash` is of the trace that the page showed, if the page says."""
    if trace is None or content_hash not in (None, trace.content_hash):
        raise TraceChanged
    return trace


def _progress(sitting: Sitting) -> Row:
    wanted = sitting.wanted
    return {
        "wanted": wanted,
        "done": sitting.done,
        "size": len(sitting.entries),
        "queue": queue_address(wanted),
        "stopping": wanted.sample and wanted.criteria and queue_address(wanted, "/stopping"),
    }


def _end(sitting: Sitting) -> Page:
    back = sitting.entries and queue_address(sitting.wanted, trace=sitting.entries[-1].trace_id)
    return "end.html", _progress(sitting) | {"back": back, "here": queue_address(sitting.wanted, at="end")}


def _asking(visit: PageVisit, sitting: Sitting, place: int, trace: Trace) -> Page:
    wanted, workspace, trace_id = sitting.wanted, visit.workspace, trace.trace_id
    first = shown_as_a(visit.name, trace_id)
    asked = [question(workspace, name, sitting.labels.get((trace_id, name)), first) for name in wanted.criteria]
    questions = [one for one in asked if can_answer(one.criterion, trace)]
    fitting = [] if questions else answerable(workspace, trace)
    files = queue_address(wanted, "/label/file", trace=trace_id)
    return "label.html" if wanted.criteria else "notes.html", _progress(sitting) | {
        "trace": trace_view(visit.blind(trace), files, first if wanted.criteria else None),
        "questions": questions,
        "is_pair": is_pair(trace),
        "instead": {name: queue_address(replace(wanted, criteria=(name,))) for name in fitting},
        "note": sitting.notes.get(trace_id),
        "action": queue_address(wanted, "/label" if wanted.criteria else "/notes"),
        "here": queue_address(wanted, trace=trace_id),
        "next": queue_address(wanted, after=trace_id),
        "back": place and queue_address(wanted, trace=sitting.entries[place - 1].trace_id),
    }
