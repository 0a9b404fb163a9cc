"""Writing labels out, in a form that `labels import` reads back."""

import csv
from pathlib import Path

import pyarrow as pa

from judgeflow.errors import JudgeflowError, suggest
from judgeflow.ingest.sheet import guard_formula
from judgeflow.judges.transcript import transcript
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.results import LabelsExported
from judgeflow.store.sql import Connection, literal, rows
from judgeflow.store.traces import TRACE_COLUMNS, as_trace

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
    workspace.criterion(criterion)
    suffix = path.suffix.lower()
    if suffix not in (".csv", *_COPY_OPTIONS):
        raise JudgeflowError(f"{path}: end the name in .csv, .jsonl, .json or .parquet.")
    if path.exists() and not force:
        raise JudgeflowError(f"{path} exists, and may hold labels. Choose another name, or pass --force.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with workspace.connect() as connection:
        if sample:
            labels = _blank_sheet(connection, sample)
        else:
            labels = connection.sql(_HISTORY if history else _STANDING, params=[criterion]).to_arrow_table()
        if suffix == ".csv":
            # With a byte-order mark, without which Excel garbles accents.
            with path.open("w", encoding="utf-8-sig", newline="") as file:
                writer = csv.writer(file)
                writer.writerow(labels.column_names)
                for row in labels.to_pylist():
                    writer.writerow(guard_formula(cell) if isinstance(cell, str) else cell for cell in row.values())
        else:
            connection.register("exported", labels)
            connection.execute(f"COPY exported TO {literal(path)} ({_COPY_OPTIONS[suffix]})")
    return LabelsExported(file=str(path), labels=labels.num_rows, sample=sample)


def _blank_sheet(connection: Connection, sample: str) -> pa.Table:
    """For people to fill in blind: no verdict, no metadata, and an order that gives neither away."""
    names = [row["sample"] for row in rows(connection, 'SELECT "sample" FROM stored.samples')]
    if sample not in names:
        raise JudgeflowError(f'There is no sample "{sample}". {suggest(sample, names)}')
    drawn = (
        """resolved.traces SEMI JOIN (FROM samples WHERE "sample" = $name) USING (trace_id) ORDER BY md5(trace_id)"""
    )
    sheet: list[dict[str, str | None]] = []
    for trace in map(as_trace, rows(connection, f"SELECT {TRACE_COLUMNS} FROM {drawn}", name=sample)):
        shown = {"output_1": trace.output_1, "output_2": trace.output_2, "reference": "\n".join(trace.reference or ())}
        blank = dict.fromkeys(("outcome", "category", "note"), "")
        sheet.append({"trace_id": trace.trace_id, "transcript": transcript(trace), **shown, **blank})
    table = pa.Table.from_pylist(sheet)
    return table.drop_columns([name for name in shown if not any(row[name] for row in sheet)])
