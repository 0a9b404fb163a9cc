"""Importing the verdicts of a judge that ran elsewhere, as a `recorded` grader."""

import json
import math
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import cast

from ruamel.yaml import YAML

from judgeflow.engine.commit import register
from judgeflow.engine.verdicts import verdict_row
from judgeflow.errors import JudgeflowError, shorten
from judgeflow.exchange.reading.problems import BadRow
from judgeflow.exchange.sheet import Answers, Cells, Entry, Sheet, parse_category, parse_outcome
from judgeflow.graders.judges.pairwise import from_orders
from judgeflow.graders.load import build, load_grader
from judgeflow.graders.recorded import Recorded
from judgeflow.project.files import read_text
from judgeflow.project.folder import check_name
from judgeflow.project.sources import Sources
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.config import Criterion
from judgeflow.schemas.graders import Definition, RecordedConfig
from judgeflow.schemas.names import DEFAULT_CRITERION
from judgeflow.schemas.records import Answer, Failure
from judgeflow.schemas.results import VerdictsImported
from judgeflow.schemas.rows import VerdictRow
from judgeflow.sql import Row
from judgeflow.store.redaction import Redactor
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.store import retried
from judgeflow.store.verdicts import verdicts_of

VERDICT_FIELDS = ("trace_id", "outcome", "category", "evidence", "score", "shown_first", "error")
# Not 1,500, which could be either one and a half or fifteen hundred.
_DECIMAL_COMMA = re.compile(r"-?(0,\d+|\d+,(\d{1,2}|\d{4,}))")


@dataclass(frozen=True)
class OutsideJudge:
    name: str
    revision: str | None = None
    criterion: str | None = None


def check_verdicts(workspace: Workspace, snapshot: Snapshot, answers: Answers, judge: OutsideJudge) -> None:
    """Refuse what importing would refuse, and store nothing."""
    _read(workspace, snapshot, answers, _recorded_grader(workspace, judge))


@retried
def import_verdicts(workspace: Workspace, answers: Answers, judge: OutsideJudge) -> VerdictsImported:
    grader = _recorded_grader(workspace, judge)
    with workspace.store.locks.paying_for({grader.version: grader.address}), workspace.snapshot() as snapshot:
        sheet, entries, new_rows = _read(workspace, snapshot, answers, grader)
        sheet.warn_of_forgotten()
        register(workspace, grader)
        snapshot.add(new_rows)
    _write_grader_file(workspace, grader.name, grader.config)
    return VerdictsImported(
        grader=grader.name,
        version=grader.version,
        revision=grader.config.revision,
        added=len(new_rows),
        unchanged=len(entries) - len(new_rows),
        errors=sum(isinstance(entry.value, Failure) for entry in entries),
    )


def _read(
    workspace: Workspace, snapshot: Snapshot, answers: Answers, grader: Recorded
) -> tuple[Sheet, list[Entry[Answer | Failure]], list[VerdictRow]]:
    """With the rows for those of its entries that are new."""
    sheet = Sheet(snapshot, answers, VERDICT_FIELDS, f"verdicts import --grader {grader.name}")
    every = _entries(sheet, workspace.criterion(grader.config.criterion))
    entries = [entry for entry in every if entry.trace_id not in sheet.forgotten]
    columns = "trace_id, content_hash, status, outcome, category, attempt, details ->> 'orders' AS orders"
    known = {
        (row["trace_id"], row["content_hash"]): row
        for row in snapshot.rows(f"SELECT {columns} FROM {verdicts_of(grader)}")
    }
    redactor, new_rows = Redactor(workspace.store.privacy), []
    for entry in entries:
        old = known.get((entry.trace_id, entry.content_hash))
        row = verdict_row(entry.value, grader, entry.trace_id, entry.content_hash, old["attempt"] + 1 if old else 0)
        if old is None or _adds_to(old, entry.value):
            new_rows.append(row)
        elif row.outcome and (
            old["outcome"] != row.outcome or old["category"] not in (row.category, redactor.row(row).category)
        ):
            sheet.problems.add(
                *entry.place,
                f"revision {grader.config.revision} already gave trace {entry.trace_id} "
                f"{old['category'] or old['outcome']}, and this row says {row.category or row.outcome}",
                "If the judge changed or ran again, import these under a new --revision.",
            )
    sheet.problems.raise_any()
    return sheet, entries, new_rows


def _recorded_grader(workspace: Workspace, judge: OutsideJudge) -> Recorded:
    name = judge.name
    check_name(name, "grader")
    settings = RecordedConfig(kind="recorded", criterion=judge.criterion or DEFAULT_CRITERION).model_dump()
    if name in workspace.grader_names():
        existing = load_grader(workspace, name)
        if not existing.is_imported:
            raise JudgeflowError(f"{name} is a {existing.config.kind} grader. Import under another --grader name.")
        if judge.criterion not in (None, existing.config.criterion):
            raise JudgeflowError(f"{name} answers {existing.config.criterion}. Import under another --grader name.")
        settings = existing.config.model_dump()
    if judge.revision:
        settings["revision"] = judge.revision
    return cast(Recorded, build(Sources(workspace, name, Definition(config=settings), live=True)))


def _adds_to(old: Row, verdict: Answer | Failure) -> bool:
    """An answer in place of an error, or a pair's second order beside its first."""
    orders = json.loads(old["orders"] or "{}")
    if orders and orders.items() < verdict.details.get("orders", {}).items():
        return True
    return old["status"] == "error" and isinstance(verdict, Answer)


def _entries(sheet: Sheet, criterion: Criterion) -> list[Entry[Answer | Failure]]:
    """One for each trace. A pair may have a row for each order."""

    def parse(cells: Cells) -> tuple[str | None, Answer | Failure] | None:
        first = parse_outcome(cells["shown_first"], criterion) if criterion.pairwise else None
        if first == "tie":
            raise BadRow("shown_first is not 1 or 2")
        return (first, _verdict(cells, criterion, "outcome" in sheet.mapped)) if any(cells.values()) else None

    by_trace = defaultdict(list)
    for entry in sheet.entries(parse, speaker=lambda value: value[0]):
        by_trace[entry.trace_id].append(entry)
    return [
        Entry(first.place, first.trace_id, first.content_hash, _merged(dict(entry.value for entry in (first, *rest))))
        for first, *rest in by_trace.values()
    ]


def _merged(by_first_shown: dict[str | None, Answer | Failure]) -> Answer | Failure:
    if None in by_first_shown:
        return by_first_shown[None]
    answers = {str(first): verdict for first, verdict in by_first_shown.items() if isinstance(verdict, Answer)}
    for verdict in by_first_shown.values():
        if isinstance(verdict, Failure):
            orders = {first: answers[first].outcome if first in answers else None for first in by_first_shown}
            return replace(verdict, details={"orders": orders})
    return from_orders(answers)


def _verdict(cells: Cells, criterion: Criterion, has_outcomes: bool) -> Answer | Failure:
    outcome, category = parse_outcome(cells["outcome"], criterion), parse_category(cells["category"], criterion)
    implied = criterion.categories.get(category or "")
    if not has_outcomes:
        outcome = implied
    if outcome is None:
        return Failure("no_outcome", cells["error"] or "The imported verdict has no outcome.", reply=cells["evidence"])
    if implied and implied != outcome:
        message = f'The imported verdict says {outcome}, but its category is "{category}".'
        return Failure("contradiction", message, reply=cells["evidence"])
    return Answer(outcome, cells["evidence"], category, _score(cells["score"]))


def _score(text: str | None) -> float | None:
    if text is None:
        return None
    try:
        score = float(text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text)
    except ValueError:
        raise BadRow(f'score "{shorten(text)}" is not a number such as 0.75') from None
    return score if math.isfinite(score) else None


def _write_grader_file(workspace: Workspace, name: str, config: RecordedConfig) -> None:
    """Create the file, or set its revision and keep the user's comments."""
    yaml = YAML()
    if name in workspace.grader_names():
        if load_grader(workspace, name).config == config:
            return
        path = workspace.grader_file(name)
        content = yaml.load(read_text(path))
    else:
        path = workspace.root / "graders" / f"{name}.yaml"
        path.parent.mkdir(exist_ok=True)
        content = {"kind": "recorded", "criterion": config.criterion}
    content["revision"] = config.revision
    yaml.dump(content, path)
