"""Disagreements on train and dev, ties between people, and the list of what was settled."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from judgeflow.graders.load import load_grader
from judgeflow.labels.evidence import HAND_PICKED
from judgeflow.labels.giving import Reviewer
from judgeflow.labels.reading import Chosen, how_chosen
from judgeflow.labels.sides import note_with_sides
from judgeflow.schemas.names import DEFAULT_CRITERION
from judgeflow.sql import Row
from judgeflow.store.labels import present_votes, ties
from judgeflow.store.speech import with_speech
from judgeflow.store.traces import read_traces
from judgeflow.trust.settlements import break_tie, reopen, settle, settled, unsettled
from judgeflow.web.links import address, number_in
from judgeflow.web.pages.labelling import PostedAnswers, undoing, unless_changed
from judgeflow.web.pages.questions import question
from judgeflow.web.reading.view import trace_view
from judgeflow.web.visit import Page, PageVisit, Posted


class PostedSettlement(PostedAnswers):
    choice: str


class PostedReopening(Posted):
    trace_id: str
    version: str


def disagreement(visit: PageVisit) -> Page:
    grader = load_grader(visit.workspace, visit.given("grader") or "")
    with visit.workspace.snapshot() as snapshot:
        waiting = {row["trace_id"]: row for row in unsettled(snapshot, grader)}
    queue = partial(address, "/settle", grader=grader.reference)
    page = _to_settle(visit, queue, list(waiting), grader.config.criterion)
    if "trace" not in page:
        return "all_settled.html", page | {"grader": grader.name}
    verdict = waiting[page["trace"].trace_id]
    visit.shows_verdicts_on([verdict["trace_id"]])
    return "disagreement.html", page | {"verdict": verdict}


def save_settlement(visit: PageVisit, body: PostedSettlement) -> Row:
    grader = load_grader(visit.workspace, visit.given("grader") or "")
    criterion = grader.config.criterion
    visit.shows_verdicts_on([body.trace_id])
    settle(visit.workspace, grader, _reviewer(visit, body, criterion), body.choice, body.answers[0].as_given(criterion))
    return {"undo": {"url": "/reopen", "body": {"trace_id": body.trace_id, "version": grader.version}}}


def reopen_settlement(visit: PageVisit, body: PostedReopening) -> Row:
    reopen(visit.workspace, visit.name, body.trace_id, body.version)
    return {}


def tie(visit: PageVisit) -> Page:
    criterion = visit.given("criterion") or DEFAULT_CRITERION
    with visit.workspace.snapshot() as snapshot:
        tied = ties(snapshot, criterion)
    page = _to_settle(visit, partial(address, "/ties", criterion=criterion), tied, criterion)
    return "tie.html" if "trace" in page else "all_settled.html", page


def save_tie(visit: PageVisit, body: PostedAnswers) -> Row:
    criterion = visit.given("criterion") or DEFAULT_CRITERION
    given = replace(body.answers[0].as_given(criterion), criterion=criterion)
    return {"undo": undoing(break_tie(visit.workspace, _reviewer(visit, body, criterion), given))}


def settled_list(visit: PageVisit) -> Page:
    with visit.workspace.snapshot() as snapshot:
        found = settled(snapshot)
    visit.shows_verdicts_on({row["trace_id"] for row in found if row["grader"]})
    return "settled.html", {"settled": found}


def _reviewer(visit: PageVisit, body: PostedAnswers, criterion: str) -> Reviewer:
    with visit.workspace.snapshot() as snapshot:
        trace = unless_changed(read_traces(snapshot, [body.trace_id]).get(body.trace_id), body.content_hash)
        chosen = how_chosen(snapshot, criterion).get(trace.trace_id, Chosen(HAND_PICKED))
    return Reviewer(visit.name, trace, {criterion: chosen}, visit.visitor.browser, adjudicates=True)


def _to_settle(visit: PageVisit, queue: Callable[..., str], waiting: Sequence[str], criterion: str) -> Row:
    """A settled trace leaves the list, so an address that names it leads to the first that is left."""

    def link(place: int) -> str:
        return queue(trace=waiting[place]) if place < len(waiting) else queue(at="end")

    if not waiting or visit.given("at") == "end":
        return {"queue": queue(), "here": link(len(waiting)), "size": len(waiting)}
    asked = visit.given("trace")
    place = waiting.index(asked) if asked in waiting else (number_in(visit.query, "at") or 0) % len(waiting)
    with visit.workspace.snapshot() as snapshot:
        [trace] = with_speech(snapshot, read_traces(snapshot, [waiting[place]])).values()
        votes = [vote for vote in present_votes(snapshot, criterion) if vote.trace_id == trace.trace_id]
    return {
        "trace": trace_view(visit.blind(trace), address("/file", id=trace.trace_id)),
        "question": question(visit.workspace, criterion),
        "votes": [replace(vote, note=note_with_sides(vote)) for vote in votes],
        "first_wrong_step": min((vote.first_wrong_step for vote in votes if vote.first_wrong_step), default=None),
        "place": place,
        "size": len(waiting),
        "queue": queue(),
        "action": queue(),
        "here": link(place),
        "next": link(place + 1),
        "back": place and link(place - 1),
    }
