"""Labels that a person gives in the review app, and takes back."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from uuid import uuid4

from judgeflow.clock import now
from judgeflow.errors import JudgeflowError
from judgeflow.labels.choices import REVIEW
from judgeflow.labels.reading import Chosen
from judgeflow.labels.rules import keep_rule
from judgeflow.labels.sightings import has_seen_verdict
from judgeflow.labels.spellings import Spellings
from judgeflow.project.folder import rule_hash
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.config import Criterion
from judgeflow.schemas.records import Trace
from judgeflow.schemas.rows import LabelRow, RuleRow
from judgeflow.store.labels import read_said_by, read_votes
from judgeflow.store.redaction import Redactor
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.store import retried
from judgeflow.store.traces import is_present
from judgeflow.traces.transcript import line_count

_ANSWER = ("outcome", "category", "note", "first_wrong_step", "adjudicated")


class TraceChanged(JudgeflowError):
    def __str__(self) -> str:
        return "This trace has been replaced or forgotten since it was shown. Reload the page."


@dataclass(frozen=True)
class Given:
    """An answer from a page. No outcome withdraws a label, and a category of None says nothing about it.

    `rule` is the hash of the rule that the page showed. `replaces` is the id of the person's label that it showed, or
    empty if they had none.
    """

    criterion: str
    rule: str
    outcome: str | None = None
    category: str | None = None
    note: str | None = None
    first_wrong_step: int | None = None
    replaces: str | None = None


@dataclass(frozen=True)
class Reviewer:
    """A person, and the trace as they read it. `chosen` says for each criterion how it came before them."""

    annotator: str
    trace: Trace
    chosen: Mapping[str, Chosen]
    browser: str = ""
    shown_as_a: str | None = None
    adjudicates: bool = False


@retried
def give_labels(workspace: Workspace, reviewer: Reviewer, answers: Sequence[Given]) -> list[LabelRow]:
    """All or none. An answer that is stored already is not stored again, so a save can be repeated."""
    trace, redactor = reviewer.trace, Redactor(workspace.store.privacy)
    # It takes no turn: a person must not wait for an erasure that is itself waiting for a long run.
    with workspace.editing(LabelRow) as snapshot:
        require_present(snapshot, trace.trace_id, trace.content_hash)
        said = read_said_by(snapshot, reviewer.annotator, trace.trace_id)
        last = {(one.criterion, one.rule_hash): one for one in said if one.content_hash == trace.content_hash}
        has_seen = has_seen_verdict(snapshot, trace.trace_id, reviewer.annotator, reviewer.browser)
        labels, new = [], []
        for given in answers:
            old = last.get((given.criterion, given.rule))
            label = _as_label(snapshot, workspace, reviewer, given, old, saw_verdict=has_seen)
            is_stale = given.replaces not in (None, old.label_id if old and old.outcome else "")
            if is_stale and old and _say_the_same(old, redactor.row(label)):
                labels.append(old)
                continue
            if is_stale:
                raise JudgeflowError("Your answer on this trace has changed in another tab. Reload the page to see it.")
            if not old and not snapshot.read(RuleRow, criterion=given.criterion, rule_hash=given.rule):
                keep_rule(workspace, given.criterion, workspace.criterion(given.criterion))
            labels.append(label)
            new.append(label)
        snapshot.add(new)
    return labels


@retried
def take_back(workspace: Workspace, annotator: str, trace_id: str, label_ids: Collection[str]) -> None:
    """Put back what this person had said before each of these labels."""
    with workspace.editing(LabelRow) as snapshot:
        said = read_said_by(snapshot, annotator, trace_id)
        if not (labels := [one for one in said if one.label_id in label_ids]):
            raise JudgeflowError(f"That answer was not given by {annotator}.")
        restored = []
        for label in labels:
            require_present(snapshot, trace_id, label.content_hash)
            if label.rule_hash != rule_hash(workspace.criterion(label.criterion)):
                raise JudgeflowError("The rule has changed since that answer. Go back to the trace, and answer again.")
            history = [one for one in said if _question(one) == _question(label)]
            nothing = replace(label, outcome=None, category=None, note=None, first_wrong_step=None, adjudicated=False)
            before = [nothing, *history][history.index(label)]
            if _say_the_same(history[-1], before):
                continue
            if not _say_the_same(history[-1], label):
                raise JudgeflowError("You have answered that trace again since. Go back to it to change the answer.")
            restored.append(replace(before, label_id=uuid4().hex, labelled_at=now(), stored_at=now()))
        snapshot.add(restored)


def require_present(snapshot: Snapshot, trace_id: str, content_hash: str) -> None:
    if not is_present(snapshot, trace_id, content_hash):
        raise TraceChanged


def _as_label(
    snapshot: Snapshot,
    workspace: Workspace,
    reviewer: Reviewer,
    given: Given,
    old: LabelRow | None,
    *,
    saw_verdict: bool,
) -> LabelRow:
    criterion = workspace.criterion(given.criterion)
    if given.rule != rule_hash(criterion):
        raise JudgeflowError("The rule has changed since this page was opened. Reload it.")
    if given.outcome not in (None, *criterion.answers):
        raise JudgeflowError(f'"{given.outcome}" is not an answer to this criterion.')
    category = _category(given, criterion, old)
    if category and not criterion.categories:
        category = Spellings(criterion, (vote.category for vote in read_votes(snapshot, given.criterion))).of(category)
    step = given.first_wrong_step if given.outcome == "fail" else None
    if step is not None and not 1 <= step <= (lines := line_count(reviewer.trace)):
        raise JudgeflowError(f"The first wrong step must be a line from 1 to {lines}.")
    return LabelRow(
        trace_id=reviewer.trace.trace_id,
        content_hash=reviewer.trace.content_hash,
        criterion=given.criterion,
        rule_hash=given.rule,
        outcome=given.outcome,
        category=category,
        note=(given.note or "").strip() or None,
        first_wrong_step=step,
        annotator=reviewer.annotator,
        # Whoever settled a trace still has the last word when they amend their label.
        adjudicated=reviewer.adjudicates or bool(old and old.adjudicated),
        saw_verdict=saw_verdict or bool(old and old.saw_verdict),
        shown_as_a=reviewer.shown_as_a if criterion.pairwise else None,
        source=REVIEW,
        **reviewer.chosen[given.criterion]._asdict(),
    )


def _category(given: Given, criterion: Criterion, old: LabelRow | None) -> str | None:
    """A category stays with the outcome that it was given for, and goes when that changes."""
    if not given.outcome:
        return None
    category = (given.category or "").strip()
    if old and old.outcome == given.outcome and given.category is None:
        category = old.category or ""
    elif old and old.outcome != given.outcome and category == old.category:
        category = ""
    if criterion.categories and category and criterion.categories.get(category) != given.outcome:
        raise JudgeflowError(f'"{category}" is not a category that means {given.outcome}.')
    return category or criterion.only_category(given.outcome)


def _question(label: LabelRow) -> tuple[str, str, str]:
    return label.criterion, label.rule_hash, label.content_hash


def _say_the_same(first: LabelRow, second: LabelRow) -> bool:
    return all(getattr(first, name) == getattr(second, name) for name in _ANSWER)
