"""Ingesting files: their traces, and the labels and verdicts that come with them."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from judgeflow.errors import CannotWrite, JudgeflowError, StoreDamaged, shorten, writing_to
from judgeflow.exchange.importers.base import Record
from judgeflow.exchange.importers.registry import TABLE
from judgeflow.exchange.logs import as_tables
from judgeflow.exchange.reading.files import LARGEST_TRACE, File
from judgeflow.exchange.reading.finding import find_files
from judgeflow.exchange.reading.query import queried
from judgeflow.exchange.reading.records import TOO_LARGE
from judgeflow.exchange.scores import Scores, ScoreSheet
from judgeflow.exchange.sheet import Answers
from judgeflow.exchange.staging import TRACE_FIELDS
from judgeflow.exchange.traces import StagedTraces
from judgeflow.exchange.verdicts import OutsideJudge, import_verdicts
from judgeflow.json_text import python_json
from judgeflow.labels.importing import import_labels
from judgeflow.labels.sightings import record_seen_in_tools
from judgeflow.progress import progress, warn
from judgeflow.project.folder import check_name
from judgeflow.project.workspace import Workspace
from judgeflow.render.wording import sentences
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.names import DEFAULT_CRITERION
from judgeflow.schemas.options import ImportLabelsOptions, IngestOptions
from judgeflow.schemas.results import Ingested
from judgeflow.schemas.rows import TraceRow
from judgeflow.sql import ids_table
from judgeflow.store.redaction import Redactor
from judgeflow.store.store import retried
from judgeflow.tasks.answer_columns import AnswerColumn, checked_columns, grader_name


@dataclass
class _Kept:
    graders: Counter[str] = field(default_factory=Counter)
    labels: int = 0
    notes: list[Reason] = field(default_factory=list)


def ingest_files(workspace: Workspace, options: IngestOptions, *, are_live: bool = False) -> Ingested:
    """All of the files, or none. For `are_live`, see `StagedTraces`."""
    check_name(options.dataset, "dataset")
    if not options.files:
        raise JudgeflowError("Name at least one file of traces.")
    # What is not yet redacted stays out of the store's folder.
    with writing_to(gettempdir()), TemporaryDirectory(prefix="judgeflow-") as folder:
        scratch, kept = Path(folder), _Kept()
        files = find_files(options.files, scratch, options.encoding)
        scores = Scores(scratch, options.thresholds or {}, options.values or {})
        with progress("Reading traces"):
            tables = as_tables(files, options, scores, scratch)
            if options.query:
                expected = [*TRACE_FIELDS, *(options.map or {}).values(), *options.answer_columns]
                for name, own in tables.items():
                    if own:
                        tables[name] = [queried(own, options.query, expected, scratch, None if name == TABLE else name)]
        kept.notes += [Reason(Why.SCORES_OF_NO_TRACE, score=name, scores=n) for name, n in scores.of_no_trace.items()]
        result, columns = _store_traces(workspace, files, tables, options, scratch, are_live)
        if options.dry_run:
            return result.model_copy(update={"scores": scores.names, "notes": [*result.notes, *sentences(kept.notes)]})
        for sheet in scores.sheets:
            _keep_score(workspace, sheet, scores.sheets, kept)
        for column in columns:
            if column.judge:
                kept.graders[column.judge.name] += import_verdicts(workspace, column.answers, column.judge).added
            else:
                imported = import_labels(workspace, column.answers, column.as_labels)
                kept.labels += imported.added
                if imported.corrected:
                    kept.notes.append(Reason(Why.LABELS_CORRECTED, labels=imported.corrected))
            kept.notes += column.notes
    return result.model_copy(
        update={"graders": dict(kept.graders), "labels": kept.labels, "notes": [*result.notes, *sentences(kept.notes)]}
    )


@retried
def _store_traces(
    workspace: Workspace,
    files: Sequence[File],
    tables: Mapping[str, Sequence[File]],
    options: IngestOptions,
    scratch: Path,
    are_live: bool,
) -> tuple[Ingested, list[AnswerColumn]]:
    with (
        workspace.snapshot() if options.dry_run else workspace.editing(TraceRow) as snapshot,
        nullcontext(scratch) if options.dry_run else workspace.store.scratch() as folder,
        progress("Reading traces", sum(map(len, tables.values())) + 1) as advance,
    ):
        staged = StagedTraces(snapshot, folder, options, Redactor(workspace.store.privacy), are_live=are_live)
        for format_name, own in tables.items():
            staged.stage(format_name, own, advance)
        staged.check(files)
        # Before the traces are stored, so that one bad answer stores nothing.
        columns = checked_columns(workspace, snapshot, staged, options)
        if not options.dry_run:
            staged.store()
    return staged.result, columns


def _keep_score(workspace: Workspace, sheet: ScoreSheet, sheets: Sequence[ScoreSheet], kept: _Kept) -> None:
    """A score answers the criterion of its name, or else the default one."""
    name, criteria = sheet.name, workspace.criterion_names()
    criterion = name if name in criteria else DEFAULT_CRITERION
    on_default = [one for one in sheets if one.is_human and one.name not in {*criteria} - {DEFAULT_CRITERION}]
    if sheet.unreadable:
        kept.notes.append(Reason(Why.SCORE_UNREADABLE, score=name, value=shorten(sheet.unreadable)))
    elif sheet.is_human and name not in criteria and len(on_default) > 1:
        kept.notes.append(Reason(Why.SCORE_AMBIGUOUS, score=name))
    elif answers := _of_stored_traces(workspace, sheet, kept):
        try:
            if sheet.is_human:
                kept.labels += import_labels(
                    workspace, answers, ImportLabelsOptions(sheet.path, criterion=criterion)
                ).added
            else:
                grader = grader_name(workspace, name)
                judge = OutsideJudge(grader, criterion=None if grader in workspace.grader_names() else criterion)
                kept.graders[grader] = import_verdicts(workspace, answers, judge).added
        except (CannotWrite, StoreDamaged):
            raise
        except JudgeflowError as error:
            kept.notes.append(Reason(Why.SCORE_REFUSED, error=shorten(str(error), 500)))


def _of_stored_traces(workspace: Workspace, sheet: ScoreSheet, kept: _Kept) -> Answers | None:
    """A file of scores may reach further than the traces that were exported."""
    last, in_parts = sheet.answers()
    if in_parts:
        kept.notes.append(Reason(Why.SCORES_COMBINED, score=sheet.name, traces=in_parts))
    with workspace.snapshot() as snapshot:
        snapshot.register("scored", ids_table([row["trace_id"] for row in last]))
        stored = set(snapshot.column("SELECT trace_id FROM traces SEMI JOIN scored USING (trace_id)"))
    known = [row for row in last if row["trace_id"] in stored]
    if len(known) < len(last):
        kept.notes.append(Reason(Why.SCORES_WITHOUT_TRACES, score=sheet.name, scores=len(last) - len(known)))
    if sheet.is_human:
        record_seen_in_tools(workspace, [(row["trace_id"], row["annotator"]) for row in known])
    sheet.path.write_text("".join(json.dumps(row) + "\n" for row in known), encoding="utf-8")
    return Answers([File(sheet.path, f"the score {sheet.name}")]) if known else None


def ingest_live(workspace: Workspace, records: Iterable[Record], source: str, dataset: str, format: str) -> Ingested:
    """Records from a receiver or a tracing tool. `source` is what their traces will name as theirs."""
    with writing_to(gettempdir()), TemporaryDirectory(prefix="judgeflow-") as folder:
        path = Path(folder) / source
        with path.open("wb") as file:
            for line in map(python_json, records):
                if len(line) < LARGEST_TRACE:
                    file.write(line + b"\n")
                else:
                    warn(f"a trace from {source} is left out, since {TOO_LARGE}.")
        if not path.stat().st_size:
            return Ingested(dataset=dataset, added=0, unchanged=0, replaced=0, columns={}, metadata=[])
        options = IngestOptions([path], dataset=dataset, format=format, encoding="utf-8")
        return ingest_files(workspace, options, are_live=True)
