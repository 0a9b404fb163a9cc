"""Importing the verdicts of a judge that ran elsewhere, as a `recorded` grader."""

import json
import math
import re
from collections import defaultdict
from dataclasses import replace

from ruamel.yaml import YAML

from judgeflow.errors import JudgeflowError, shorten
from judgeflow.graders.base import AnyGrader
from judgeflow.graders.load import build, load_grader, register
from judgeflow.graders.judges.pairwise import from_orders
from judgeflow.store.redaction import Redactor
from judgeflow.exchange.sheet import Answers, Cells, Entry, Sheet, parse_category, parse_outcome
from judgeflow.project.files import read_text
from judgeflow.project.sources import Definition, Sources
from judgeflow.project.workspace import Workspace, check_name
from judgeflow.exchange.reading.problems import BadRow
from judgeflow.schemas.config import DEFAULT_CRITERION, Criterion
from judgeflow.schemas.graders import RecordedConfig
from judgeflow.schemas.records import Answer, Failure
from judgeflow.schemas.results import VerdictsImported
from judgeflow.sql import Row, rows
from judgeflow.store.verdicts import verdict_row

VERDICT_FIELDS = ("trace_id", "outcome", "category", "evidence", "score", "shown_first", "error")
# Not 1,500, which could be either one and a half or fifteen hundred.
_DECIMAL_COMMA = re.compile(r"-?(0,\d+|\d+,(\d{1,2}|\d{4,}))")


def import_verdicts(
    workspace: Workspace,
    answers: Answers,
    name: str,
    revision: str | None = None,
    criterion: str | None = None,
) -> VerdictsImported:
    grader, config = _recorded_grader(workspace, name, revision, criterion)
    keys = {"grader": name, "version": grader.version}
    with workspace.store.lock(grader.version), workspace.connect() as connection:
        sheet = Sheet(
            connection, answers, VERDICT_FIELDS, f"verdicts import --grader {name}", Redactor(workspace.config.redact)
        )
        rule = workspace.criterion(config.criterion)
        entries = _entries(sheet, rule)
        stored = rows(
            connection,
            """
            SELECT trace_id, status, outcome, category, attempt, details ->> 'orders' AS orders FROM resolved.verdicts
            WHERE grader = $grader AND version = $version
            """,
            **keys,
        )
        known = {row["trace_id"]: row for row in stored}
        new_rows = []
        for entry in entries:
            verdict, old = entry.value, known.get(entry.trace_id)
            if old is None or _adds_to(old, verdict):
                whose = {"trace_id": entry.trace_id, "content_hash": entry.content_hash}
                new_rows.append(verdict_row(verdict, **whose, **keys, attempt=old["attempt"] + 1 if old else 0))
            elif isinstance(verdict, Answer) and (old["outcome"], old["category"]) != (
                verdict.outcome,
                verdict.category,
            ):
                sheet.problems.add(
                    answers.file,
                    entry.row,
                    f"revision {config.revision} already gave trace {entry.trace_id} "
                    f"{old['category'] or old['outcome']}, and this row says {verdict.category or verdict.outcome}",
                    "If the judge changed or ran again, import these under a new --revision.",
                )
        sheet.problems.raise_any()
        register(workspace, grader)
        workspace.store.append("verdicts", new_rows)
    _write_grader_file(workspace, name, config)
    return VerdictsImported(
        **keys,
        revision=config.revision,
        added=len(new_rows),
        unchanged=len(entries) - len(new_rows),
        errors=sum(isinstance(entry.value, Failure) for entry in entries),
    )


def _recorded_grader(
    workspace: Workspace, name: str, revision: str | None, criterion: str | None
) -> tuple[AnyGrader, RecordedConfig]:
    check_name(name, "grader")
    config = RecordedConfig(kind="recorded", criterion=criterion or DEFAULT_CRITERION)
    if name in workspace.grader_names():
        existing = load_grader(workspace, name).config
        if not isinstance(existing, RecordedConfig):
            raise JudgeflowError(f"{name} is a {existing.kind} grader. Import under another --grader name.")
        if criterion not in (None, existing.criterion):
            raise JudgeflowError(f"{name} answers {existing.criterion}. Import under another --grader name.")
        config = existing
    config = config.model_copy(update={"revision": revision or config.revision})
    return build(Sources(workspace, name, Definition(config=config.model_dump()), live=True)), config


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
        Entry(first.row, first.trace_id, first.content_hash, _merged(dict(entry.value for entry in (first, *rest))))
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
