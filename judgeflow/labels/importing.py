"""Importing people's labels. A correction is a new row, so no label is ever lost."""

import json
from collections import Counter
from collections.abc import Collection
from dataclasses import asdict, astuple, dataclass
from pathlib import Path
from uuid import uuid4

from judgeflow.digest import digest
from judgeflow.errors import JudgeflowError, counted, suggest
from judgeflow.store.redaction import Redactor
from judgeflow.exchange.sheet import Answers, Cells, Entry, Sheet, parse_category, parse_outcome
from judgeflow.progress import warn
from judgeflow.project.workspace import Workspace, rule_hash
from judgeflow.exchange.reading.problems import BadRow
from judgeflow.schemas.config import Criterion
from judgeflow.schemas.results import LabelsImported
from judgeflow.store.labels import ties
from judgeflow.sql import Connection, Row, count, rows
from judgeflow.store.tables import now

LABEL_FIELDS = ("trace_id", "outcome", "category", "note", "annotator", "adjudicated", "criterion")
SAMPLINGS = ("random", "by-verdict", "by-label", "handpicked")
_NO_NAME = "anonymous"
_ANSWER = ("outcome", "category", "note")


@dataclass(frozen=True)
class _Vote:
    outcome: str
    category: str | None
    note: str | None
    annotator: str
    adjudicated: bool


def import_labels(
    workspace: Workspace,
    answers: Answers,
    name: str,
    *,
    by: str | None = None,
    sampling: str | None = None,
    adjudicate: bool = False,
    again: bool = False,
) -> LabelsImported:
    if sampling is not None and sampling not in SAMPLINGS:
        raise JudgeflowError(f'--sampling "{sampling}" is not known. {suggest(sampling, SAMPLINGS)}')
    criterion = workspace.criterion(name)
    rule = {"criterion": name, "rule_hash": rule_hash(criterion)}
    with workspace.store.lock("labels"), workspace.connect() as connection:
        sheet = Sheet(connection, answers, LABEL_FIELDS, "labels import", Redactor(workspace.config.redact))
        for other in {cells["criterion"] for cells in sheet.rows.values()} & set(workspace.criterion_names()) - {name}:
            raise JudgeflowError(
                f"{answers.file} has answers for criterion {other}. Import them with --criterion {other}."
            )
        entries = sheet.entries(lambda cells: _vote(cells, criterion, by, adjudicate), lambda vote: vote.annotator)
        sheet.problems.raise_any()
        # Of the answers, not the bytes: saving a sheet again does not make it a new one.
        source_hash = digest(sorted(str((entry.trace_id, astuple(entry.value))) for entry in entries))
        same_sheet = "stored.labels WHERE source_hash = $sheet AND criterion = $criterion AND rule_hash = $rule_hash"
        seen_before = not again and count(connection, same_sheet, sheet=source_hash, **rule)
        votes = rows(connection, "FROM resolved.votes WHERE criterion = $criterion AND rule_hash = $rule_hash", **rule)
        standing = {(vote["trace_id"], vote["annotator"]): vote for vote in votes}
        in_samples = rows(connection, "FROM samples WHERE criterion = $name ORDER BY drawn_at", name=name)
        drawn = {row["trace_id"]: row for row in in_samples}
        stored_at = now()
        tally: Counter[str] = Counter()
        new_rows = []
        for entry in entries:
            old = standing.get((entry.trace_id, entry.value.annotator))
            given = _given(entry, old, sheet, sampling, drawn.get(entry.trace_id))
            if old and not again and all(old[key] == value for key, value in given.items()):
                tally["unchanged"] += 1
            elif old and seen_before and any(old[key] != given[key] for key in _ANSWER):
                tally["superseded"] += 1
            else:
                tally["corrected" if old else "added"] += 1
                # A reworded note is not a fresh look at the trace.
                same_answer = old and not again and all(old[key] == given[key] for key in ("outcome", "category"))
                origin = {"label_id": uuid4().hex, "source": Path(answers.file.name).name, "source_hash": source_hash}
                times = {"labelled_at": old["labelled_at"] if old and same_answer else stored_at}
                new_rows.append({**given, **rule, **origin, **times, "stored_at": stored_at})
        if new_rows:
            _warn_if_copied(connection, new_rows, standing.keys(), rule)
            keep_rule(workspace, connection, name)
            workspace.store.append("labels", new_rows)
    with workspace.connect() as connection:
        tied = ties(connection, name)
    return LabelsImported(
        criterion=name,
        **{kind: tally[kind] for kind in ("added", "corrected", "unchanged", "superseded")},
        blank=sum(not (cells["outcome"] or cells["category"]) for cells in sheet.rows.values()),
        ties=tied,
    )


def keep_rule(workspace: Workspace, connection: Connection, name: str) -> None:
    """Store the text of the rule that labels are being given under."""
    criterion = workspace.criterion(name)
    key = {"criterion": name, "rule_hash": rule_hash(criterion)}
    if not count(connection, "stored.rules WHERE criterion = $criterion AND rule_hash = $rule_hash", **key):
        text = {"rule": criterion.rule, "categories": json.dumps(criterion.categories)}
        workspace.store.append("rules", [{**key, **text, "created_at": now()}])


def _vote(cells: Cells, criterion: Criterion, by: str | None, adjudicate: bool) -> _Vote | None:
    outcome, category = parse_outcome(cells["outcome"], criterion), parse_category(cells["category"], criterion)
    implied = criterion.categories.get(category or "")
    if outcome and implied and outcome != implied:
        raise BadRow(f'outcome is {outcome}, but category "{category}" means {implied}')
    if not (decided := outcome or implied):
        if category:
            raise BadRow(f'it has category "{category}" and no outcome')
        return None
    adjudicated = adjudicate or (cells["adjudicated"] or "").lower() in ("true", "yes", "1")
    return _Vote(decided, category, cells["note"], cells["annotator"] or by or _NO_NAME, adjudicated)


def _given(entry: Entry[_Vote], old: Row | None, sheet: Sheet, sampling: str | None, drawn: Row | None) -> Row:
    given = {"trace_id": entry.trace_id, "content_hash": entry.content_hash, **asdict(entry.value)}
    if old and old["outcome"] == entry.value.outcome:
        # A sheet without these columns says nothing about them.
        given |= {field: old[field] for field in ("category", "note") if field not in sheet.mapped}
    # Whoever settled a trace still has the last word when they amend their label.
    given["adjudicated"] |= bool(old and old["adjudicated"])
    if drawn:  # how it was drawn is on record, whatever a flag says of the rest of the sheet
        return given | {"sampling": drawn["method"], "sample": drawn["sample"]}
    return given | {"sampling": sampling or (old["sampling"] if old else "handpicked")}


def _warn_if_copied(
    connection: Connection, new_rows: list[Row], answered: Collection[tuple[str, str]], rule: dict[str, str]
) -> None:
    votes = rows(connection, "FROM resolved.votes WHERE criterion = $criterion AND rule_hash <> $rule_hash", **rule)
    earlier = {(vote["trace_id"], vote["annotator"], vote["outcome"]) for vote in votes}
    first_answers = [row for row in new_rows if (row["trace_id"], row["annotator"]) not in answered]
    if copied := sum((row["trace_id"], row["annotator"], row["outcome"]) in earlier for row in first_answers):
        warn(
            f"{counted(copied, 'label repeats', 'labels repeat')} an answer given under an earlier rule, and will "
            "count under the present one. If the rule's meaning changed, have them checked."
        )
