"""Writing labels and verdicts out, in a form that importing reads back."""

import csv
import json
from pathlib import Path

import pyarrow as pa

from judgeflow.errors import JudgeflowError, suggest
from judgeflow.graders.load import load_grader
from judgeflow.engine.selection import Selection, select
from judgeflow.exchange.sheet import guard_formula
from judgeflow.exchange.workbook import write_workbook
from judgeflow.traces.transcript import transcript
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.results import LabelsExported, VerdictsExported
from judgeflow.sql import Connection, count, literal, rows, stream
from judgeflow.traces.rows import TRACE_COLUMNS, as_trace

# One row for each annotator, so that importing the file gives nobody a second vote.
_STANDING = """
    SELECT v.trace_id, v.outcome, v.category, v.note, v.annotator, v.adjudicated, s.split, v.sampling,
        v.labelled_at AS "time", v.rule_hash = f.rule_hash AS rule_is_current
    FROM resolved.votes v LEFT JOIN stored.splits s USING (trace_id) JOIN files.rules f USING (criterion)
    WHERE criterion = ?
    QUALIFY row_number() OVER (PARTITION BY trace_id, annotator ORDER BY rule_is_current DESC, v.stored_at DESC) = 1
    ORDER BY trace_id, annotator
"""
_HISTORY = 'FROM label_history WHERE criterion = ? ORDER BY "time", trace_id'
_COPY_OPTIONS = {".parquet": "FORMAT parquet", ".jsonl": "FORMAT json", ".json": "FORMAT json, ARRAY true"}


def export_labels(
    workspace: Workspace, path: Path, criterion: str, *, history: bool, force: bool, sample: str | None
) -> LabelsExported:
    _check_target(path, (".xlsx", ".csv", *_COPY_OPTIONS), force)
    with workspace.connect() as connection:
        if sample:
            criterion, labels = _blank_sheet(connection, sample)
        else:
            labels = connection.sql(_HISTORY if history else _STANDING, params=[criterion]).to_arrow_table()
        rule = workspace.criterion(criterion)
        if path.suffix.lower() == ".xlsx":
            write_workbook(path, labels, rule)
        else:
            connection.register("exported", labels)
            _write(connection, path)
    return LabelsExported(file=str(path), labels=labels.num_rows, sample=sample, criterion=criterion)


def export_verdicts(
    workspace: Workspace, path: Path, grader: str | None, dataset: str | None, *, force: bool
) -> VerdictsExported:
    """Of one version, or of every grader as its files stand."""
    _check_target(path, (".csv", *_COPY_OPTIONS), force)
    wanted = ", ".join(
        literal(load_grader(workspace, name).address) for name in ([grader] if grader else workspace.grader_names())
    )
    with workspace.connect() as connection:
        connection.register("selected", select(connection, Selection(dataset=dataset), ""))
        connection.execute(
            f"""
            CREATE TEMP VIEW exported AS SELECT * EXCLUDE (is_current) FROM verdicts SEMI JOIN selected USING (trace_id)
            WHERE list_contains([{wanted}], grader || '@' || version)
            """
        )
        _write(connection, path)
        return VerdictsExported(file=str(path), verdicts=count(connection, "exported"))


def _check_target(path: Path, suffixes: tuple[str, ...], force: bool) -> None:
    if path.suffix.lower() not in suffixes:
        raise JudgeflowError(f"{path}: end the name in one of {', '.join(suffixes)}.")
    if path.exists() and not force:
        raise JudgeflowError(f"{path} exists, and may hold labels. Choose another name, or pass --force.")
    path.parent.mkdir(parents=True, exist_ok=True)


def _write(connection: Connection, path: Path) -> None:
    if path.suffix.lower() != ".csv":
        connection.execute(f"COPY exported TO {literal(path)} ({_COPY_OPTIONS[path.suffix.lower()]})")
        return
    # With a byte-order mark, without which Excel garbles accents.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(connection.table("exported").columns)
        for row in stream(connection, "FROM exported"):
            writer.writerow(guard_formula(cell) if isinstance(cell, str) else cell for cell in row.values())


def _blank_sheet(connection: Connection, sample: str) -> tuple[str, pa.Table]:
    """For people to fill in blind: no verdict, no metadata, and an order that gives neither away."""
    criteria = {row["sample"]: row["criterion"] for row in rows(connection, "FROM stored.samples")}
    if sample not in criteria:
        raise JudgeflowError(f'There is no sample "{sample}". {suggest(sample, criteria)}')
    drawn = 'resolved.traces SEMI JOIN (FROM samples WHERE "sample" = $name) USING (trace_id) ORDER BY md5(trace_id)'
    sheet: list[dict[str, str | None]] = []
    for trace in map(as_trace, rows(connection, f"SELECT {TRACE_COLUMNS} FROM {drawn}", name=sample)):
        shown = {"output_1": trace.output_1, "output_2": trace.output_2, "reference": "\n".join(trace.reference or ())}
        shown["state"] = None if trace.state is None else json.dumps(trace.state, ensure_ascii=False)
        blank = dict.fromkeys(("outcome", "category", "note"), "")
        sheet.append(
            {
                "trace_id": trace.trace_id,
                "transcript": transcript(trace),
                **shown,
                **blank,
                "criterion": criteria[sample],
            }
        )
    empty = [
        name for name in ("output_1", "output_2", "reference", "state") if sheet and not any(row[name] for row in sheet)
    ]
    return criteria[sample], pa.Table.from_pylist(sheet).drop_columns(empty)
