"""Writing labels out in a form that importing reads back, or a blank sheet for a sample."""

import json
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from judgeflow.errors import JudgeflowError, writing_to
from judgeflow.exchange.export import COPY_OPTIONS, check_target, write_table
from judgeflow.exchange.workbook import write_workbook
from judgeflow.labels.samples import find_sample, to_label
from judgeflow.labels.sides import note_with_sides
from judgeflow.labels.travelling import travelling_cells
from judgeflow.project.folder import rule_hash
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.layout import as_arrow
from judgeflow.schemas.options import ExportLabelsOptions
from judgeflow.schemas.results import LabelsExported
from judgeflow.schemas.rows import LabelRow, SampleRow
from judgeflow.store.labels import read_votes
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.traces import read_traces
from judgeflow.traces.transcript import transcript

_HISTORY = """
    FROM label_history LEFT JOIN travelling USING (trace_id) WHERE criterion = $name ORDER BY "time", trace_id
"""
_ONLY_IF_USED = ("output_1", "output_2", "reference", "state")


def export_labels(workspace: Workspace, options: ExportLabelsOptions) -> LabelsExported:
    path, criterion = Path(options.file), options.criterion
    check_target(path, (".xlsx", ".csv", *COPY_OPTIONS), options.force)
    with workspace.snapshot() as snapshot:
        if options.sample:
            sample = find_sample(snapshot, options.sample)
            criterion, labels = sample.criterion, _blank_sheet(snapshot, sample)
        elif options.history:
            _add_travelling(snapshot, workspace, criterion)
            labels = snapshot.arrow(_HISTORY, name=criterion)
        else:
            _add_travelling(snapshot, workspace, criterion)
            labels = _standing(snapshot, criterion, rule_hash(workspace.criterion(criterion)))
        if path.suffix.lower() == ".xlsx":
            with writing_to(path):
                write_workbook(path, labels, workspace.criterion(criterion))
        else:
            snapshot.register("exported", labels)
            write_table(snapshot, path)
    return LabelsExported(file=str(path), labels=labels.num_rows, sample=options.sample, criterion=criterion)


def _add_travelling(snapshot: Snapshot, workspace: Workspace, criterion: str) -> None:
    snapshot.register("travelling", travelling_cells(snapshot, criterion, rule_hash(workspace.criterion(criterion))))


def _standing(snapshot: Snapshot, criterion: str, rule: str) -> pa.Table:
    """One row for each annotator, so that importing the file gives nobody a second vote."""
    votes = [replace(vote, note=note_with_sides(vote)) for vote in read_votes(snapshot, criterion)]
    snapshot.register("votes", as_arrow(LabelRow, votes))
    query = """
        SELECT trace_id, outcome, category, note, annotator, adjudicated, split, sampling, labelled_at AS "time",
            rule_hash = $rule AS rule_is_current, dealt, looks, $criterion || '@' || $rule AS exported_for,
            first_wrong_step
        FROM votes LEFT JOIN splits USING (trace_id) LEFT JOIN travelling USING (trace_id)
        QUALIFY row_number() OVER (PARTITION BY trace_id, annotator ORDER BY rule_is_current DESC, stored_at DESC) = 1
        ORDER BY trace_id, annotator
    """
    return snapshot.arrow(query, criterion=criterion, rule=rule)


def _blank_sheet(snapshot: Snapshot, sample: SampleRow) -> pa.Table:
    """For people to fill in blind: no verdict, no metadata, and an order that gives neither away."""
    order = to_label(snapshot, sample)
    if not (traces := read_traces(snapshot, order)):
        raise JudgeflowError(f"Sample {sample.sample} has no traces left to label. Draw another.")
    sheet = [
        {
            "trace_id": trace.trace_id,
            "transcript": transcript(trace),
            "output_1": trace.output_1,
            "output_2": trace.output_2,
            "reference": "\n".join(trace.reference or ()),
            "state": None if trace.state is None else json.dumps(trace.state, ensure_ascii=False),
            "outcome": "",
            "category": "",
            "note": "",
            "first_wrong_step": "",
            "criterion": sample.criterion,
        }
        for trace in filter(None, map(traces.get, order))
    ]
    unused = [name for name in _ONLY_IF_USED if not any(row[name] for row in sheet)]
    return pa.Table.from_pylist(sheet).drop_columns(unused)
