"""Importing people's labels. A correction is a new row, so no label is ever lost."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, astuple, dataclass
from pathlib import Path
from uuid import uuid4

from judgeflow.digest import digest
from judgeflow.errors import JudgeflowError, counted, suggest
from judgeflow.ingest.problems import BadRow
from judgeflow.ingest.sheet import Cells, Entry, Sheet, parse_category, parse_outcome
from judgeflow.progress import warn
from judgeflow.project.workspace import Workspace, rule_hash
from judgeflow.schemas.config import Criterion
from judgeflow.schemas.results import LabelsImported
from judgeflow.store.sql import Connection, Row, count, rows
from judgeflow.store.tables import now

LABEL_FIELDS = ("trace_id", "outcome", "category", "note", "annotator")
SAMPLINGS = ("random", "by-verdict", "by-label", "handpicked")
_NO_NAME = "anonymous"


@dataclass(frozen=True)
class _Vote:
    outcome: str
    category: str | None
    note: str | None
    annotator: str


def import_labels(
    workspace: Workspace,
    path: Path,
    name: str,
    columns: Mapping[str, str],
    *,
    by: str | None,
    sampling: str | None,
    adjudicate: bool,
    again: bool,
) -> LabelsImported:
    if sampling is not None and sampling not in SAMPLINGS:
        raise JudgeflowError(f'--sampling "{sampling}" is not known. {suggest(sampling, SAMPLINGS)}')
    criterion = workspace.criterion(name)
    rule = {"criterion": name, "rule_hash": rule_hash(criterion)}
    with workspace.store.lock("labels"), workspace.connect() as connection:
        sheet = Sheet(connection, path, LABEL_FIELDS, columns)
        entries = sheet.entries(lambda cells: _vote(cells, criterion, by), lambda vote: vote.annotator)
        sheet.problems.raise_any()
        # Of the answers, not the bytes: saving a sheet again does not make it a new one.
        source_hash = digest([sorted(str((e.trace_id, astuple(e.value))) for e in entries), sampling, adjudicate])
        seen_before = not again and _seen_before(connection, source_hash, rule)
        votes = rows(connection, "FROM resolved.votes WHERE criterion = $criterion AND rule_hash = $rule_hash", **rule)
        standing = {(vote["trace_id"], vote["annotator"]): vote for vote in votes}
        stored_at = now()
        tally: Counter[str] = Counter()
        new_rows = []
        for entry in entries:
            old = standing.get((entry.trace_id, entry.value.annotator))
            given = _given(entry, old, sheet, sampling) | {"adjudicated": adjudicate}
            if old and not again and all(old[key] == value for key, value in given.items() if value is not False):
                tally["unchanged"] += 1
            elif old and seen_before:
                tally["superseded"] += 1
            else:
                tally["corrected" if old else "added"] += 1
                # A reworded note is not a fresh look at the trace.
                same_answer = old and not again and all(old[key] == given[key] for key in ("outcome", "category"))
                origin = {"label_id": uuid4().hex, "source": path.name, "source_hash": source_hash}
                times = {"labelled_at": old["labelled_at"] if old and same_answer else stored_at}
                new_rows.append({**given, **rule, **origin, **times, "stored_at": stored_at})
        if new_rows:
            keep_rule(workspace, connection, name)
            workspace.store.append("labels", new_rows)
    return LabelsImported(
        criterion=name,
        **{kind: tally[kind] for kind in ("added", "corrected", "unchanged", "superseded")},
        blank=sum(not (cells["outcome"] or cells["category"]) for cells in sheet.rows.values()),
        ties=_ties(workspace, rule),
    )


def keep_rule(workspace: Workspace, connection: Connection, name: str) -> None:
    """Store the text of the rule that labels are being given under."""
    criterion = workspace.criterion(name)
    key = {"criterion": name, "rule_hash": rule_hash(criterion)}
    if not count(connection, "stored.rules WHERE criterion = $criterion AND rule_hash = $rule_hash", **key):
        text = {"rule": criterion.rule, "categories": json.dumps(criterion.categories)}
        workspace.store.append("rules", [{**key, **text, "created_at": now()}])


def _vote(cells: Cells, criterion: Criterion, by: str | None) -> _Vote | None:
    outcome, category = parse_outcome(cells["outcome"]), parse_category(cells["category"], criterion)
    implied = criterion.categories.get(category or "")
    if outcome and implied and outcome != implied:
        raise BadRow(f'outcome is {outcome}, but category "{category}" means {implied}')
    if not (decided := outcome or implied):
        if category:
            raise BadRow(f'it has category "{category}" and no outcome')
        return None
    return _Vote(decided, category, cells["note"], cells["annotator"] or by or _NO_NAME)


def _given(entry: Entry[_Vote], old: Row | None, sheet: Sheet, sampling: str | None) -> Row:
    given = {"trace_id": entry.trace_id, "content_hash": entry.content_hash, **asdict(entry.value)}
    if old and old["outcome"] == entry.value.outcome:
        # A sheet without these columns says nothing about them.
        given |= {field: old[field] for field in ("category", "note") if field not in sheet.mapped}
    return given | {"sampling": sampling or (old["sampling"] if old else "handpicked")}


def _seen_before(connection: Connection, source_hash: str, rule: dict[str, str]) -> bool:
    earlier = rows(
        connection,
        """
        SELECT rule_hash, count(*) AS n FROM stored.labels
        WHERE source_hash = $source_hash AND criterion = $criterion GROUP BY ALL
        """,
        source_hash=source_hash,
        criterion=rule["criterion"],
    )
    if any(row["rule_hash"] == rule["rule_hash"] for row in earlier):
        return True
    if earlier:
        warn(
            f"these same {counted(earlier[0]['n'], 'label')} were given under an earlier rule, and now count "
            "under the present one. If the rule's meaning changed, have them checked."
        )
    return False


def _ties(workspace: Workspace, rule: dict[str, str]) -> list[str]:
    with workspace.connect() as connection:
        tied = rows(
            connection,
            """
            SELECT DISTINCT trace_id
            FROM resolved.votes ANTI JOIN resolved.labels USING (trace_id, criterion, rule_hash)
            WHERE criterion = $criterion AND rule_hash = $rule_hash ORDER BY trace_id
            """,
            **rule,
        )
    return [row["trace_id"] for row in tied]
