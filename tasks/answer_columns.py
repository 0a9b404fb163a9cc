"""The labels and verdicts that `--human` and `--judge` name in a file of traces."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from judgeflow.exchange.reading.files import File
from judgeflow.exchange.reading.records import spelling
from judgeflow.exchange.sheet import Answers
from judgeflow.exchange.traces import OF_A_LABEL, StagedTraces
from judgeflow.exchange.verdicts import OutsideJudge, check_verdicts
from judgeflow.graders.load import load_grader
from judgeflow.labels.anonymous import EarlierVotes, anonymous_column
from judgeflow.labels.importing import check_labels
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.names import DEFAULT_CRITERION
from judgeflow.schemas.options import ImportLabelsOptions, IngestOptions
from judgeflow.schemas.rows import TraceContent
from judgeflow.store.snapshot import Snapshot

_NOT_READ = dict.fromkeys(("trace_id", "category"), "")


@dataclass(frozen=True)
class AnswerColumn:
    """A column of labels or, with `judge`, of verdicts."""

    answers: Answers
    judge: OutsideJudge | None = None
    person: str | None = None
    notes: tuple[Reason, ...] = ()

    @property
    def as_labels(self) -> ImportLabelsOptions:
        return ImportLabelsOptions(self.answers.name, by=self.person)


def checked_columns(
    workspace: Workspace, snapshot: Snapshot, staged: StagedTraces, options: IngestOptions
) -> list[AnswerColumn]:
    """It refuses what importing them would refuse."""
    if not options.answer_columns:
        return []
    found, votes = [], EarlierVotes(snapshot, DEFAULT_CRITERION)
    for file, traces in staged.traces_by_row():
        if options.humans:
            found += _labels(workspace, snapshot, file, traces, options, votes)
        for name in options.judges:
            columns = {"outcome": name, "score": "", "error": "", **_NOT_READ}
            columns |= {"evidence": ""} if len(options.judges) > 1 else {}
            answers, judge = (
                Answers([file], columns, options.values or {}, traces),
                OutsideJudge(grader_name(workspace, name)),
            )
            check_verdicts(workspace, snapshot, answers, judge)
            found.append(AnswerColumn(answers, judge))
    return found


def grader_name(workspace: Workspace, score: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_.-]+", "-", score).strip("-_.")[:90] or "score"
    is_taken = name in workspace.grader_names() and not load_grader(workspace, name).is_imported
    return f"{name}-logged" if is_taken else name


def _labels(
    workspace: Workspace,
    snapshot: Snapshot,
    file: File,
    traces: Mapping[int, TraceContent],
    options: IngestOptions,
    votes: EarlierVotes,
) -> list[AnswerColumn]:
    """A column's name is a person's, if it is one of several or has been."""
    humans, source = options.humans, Path(file.name).name
    earlier = votes.from_their_files(source)
    if len(humans) == 1:
        about = {field: column for field, column in (options.map or {}).items() if field in OF_A_LABEL}
    else:
        about = dict.fromkeys(OF_A_LABEL, "")
    known = {vote.annotator for vote in earlier}
    respelt = {spelling(name): name for name in sorted(known - set(humans))}
    columns = {}
    for column in humans:
        name = column if column in known else respelt.pop(spelling(column), column)
        columns[name] = AnswerColumn(
            Answers([file], {"outcome": column, **_NOT_READ, **about}, options.values or {}, traces),
            person=name if len(humans) > 1 or name in known else None,
        )
    entries = {name: check_labels(workspace, snapshot, one.answers, one.as_labels) for name, one in columns.items()}
    if len(humans) > 1 and (theirs := anonymous_column(entries, earlier, source)):
        columns[theirs] = AnswerColumn(columns[theirs].answers, notes=(Reason(Why.STILL_ANONYMOUS, column=theirs),))
    return list(columns.values())
