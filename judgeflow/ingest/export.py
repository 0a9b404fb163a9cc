"""Writing labels out, in a form that `labels import` reads back."""

import csv
from pathlib import Path

from judgeflow.errors import JudgeflowError
from judgeflow.ingest.sheet import guard_formula
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.results import LabelsExported
from judgeflow.store.sql import literal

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


def export_labels(workspace: Workspace, path: Path, criterion: str, *, history: bool, force: bool) -> LabelsExported:
    workspace.criterion(criterion)
    suffix = path.suffix.lower()
    if suffix not in (".csv", *_COPY_OPTIONS):
        raise JudgeflowError(f"{path}: end the name in .csv, .jsonl, .json or .parquet.")
    if path.exists() and not force:
        raise JudgeflowError(f"{path} exists, and may hold labels. Choose another name, or pass --force.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with workspace.connect() as connection:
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
    return LabelsExported(file=str(path), labels=labels.num_rows)
