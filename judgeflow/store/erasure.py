"""Removing traces, and all text about them, from every file of the store. Outcomes and costs stay."""

import json
import re
import shutil
from collections.abc import Sequence
from contextlib import ExitStack

import pyarrow as pa

from judgeflow.errors import JudgeflowError, shorten
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.config import parse_duration
from judgeflow.schemas.results import Forgotten
from judgeflow.sql import literal, rows
from judgeflow.store.tables import now

_EXPIRED = """
    SELECT trace_id FROM traces WHERE coalesce("time", ingested_at) < $limit AND trace_id NOT IN (
        SELECT trace_id FROM stored.labels UNION SELECT trace_id FROM samples WHERE drawn_at >= $limit
    )
"""


def forget(workspace: Workspace, trace_ids: Sequence[str]) -> Forgotten:
    """Forgetting a trace again finishes the job, if it was interrupted."""
    with workspace.connect() as connection:
        known = (
            "SELECT unnest($ids::VARCHAR[]) AS trace_id EXCEPT SELECT trace_id FROM stored.traces EXCEPT "
            "SELECT trace_id FROM stored.forgotten"
        )
        if unknown := [row["trace_id"] for row in rows(connection, known, ids=trace_ids)]:
            raise JudgeflowError(
                f"These are not stored traces: {shorten(', '.join(unknown), 300)}. Nothing was forgotten."
            )
    _erase(workspace, trace_ids, "forget")
    with workspace.connect() as connection:
        used = """
            SELECT DISTINCT calibration_id FROM calibration_items SEMI JOIN (FROM stored.calibrations
            WHERE split = 'test') USING (calibration_id)
            WHERE trace_id IN (SELECT unnest($ids::VARCHAR[])) ORDER BY 1
        """
        return Forgotten(
            traces=len(set(trace_ids)),
            certificates=[row["calibration_id"] for row in rows(connection, used, ids=trace_ids)],
        )


def apply_retention(workspace: Workspace) -> int:
    """Traces that are labelled, or were lately drawn for labelling, stay."""
    if not (period := workspace.config.retention):
        return 0
    with workspace.connect() as connection:
        expired = [row["trace_id"] for row in rows(connection, _EXPIRED, limit=now() - parse_duration(period))]
    if expired:
        _erase(workspace, expired, "retention")
    return len(expired)


def _erase(workspace: Workspace, trace_ids: Sequence[str], reason: str) -> None:
    store, keys = workspace.store, pa.table({"trace_id": pa.array(sorted(set(trace_ids)), pa.string())})
    declared = ", ".join(
        ["''", *(literal(c) for name in workspace.criterion_names() for c in workspace.criterion(name).categories)]
    )
    category = f"CASE WHEN t.category IN ({declared}) THEN t.category END"  # any other is free text
    with store.lock("traces", waiting_for="an ingest"), ExitStack() as locks:
        with workspace.connect() as connection:
            connection.register("ids", keys)
            new = rows(connection, "FROM ids ANTI JOIN stored.forgotten USING (trace_id)")
            definitions = rows(
                connection,
                (
                    "SELECT DISTINCT ON (version) version, definition FROM stored.graders WHERE definition "
                    "LIKE '%\"note\"%'"
                ),
            )
        store.append("forgotten", [row | {"reason": reason, "forgotten_at": now()} for row in new])
        # A run that has read the trace may still be writing about it.
        for version in filter(re.compile(r"[0-9a-f]{12}(\.\d+)?").fullmatch, store.lock_names()):
            locks.enter_context(store.lock(version, waiting_for="a run of a grader"))
        for name in ("labels", "graders", "catalog"):
            locks.enter_context(store.lock(name))
        store.erase("traces", keys, None)
        details = """CASE WHEN t.details LIKE '{"checks": %' THEN t.details END"""
        texts = dict.fromkeys(("evidence", "reply", "error"), "NULL")
        store.erase("verdicts", keys, {**texts, "details": details, "category": category})
        store.erase("labels", keys, {"note": "NULL", "category": category})
        store.erase("settlements", keys, {"note": "NULL"})
        cleaned = [
            {**row, "clean": clean}
            for row in definitions
            if (clean := _without_notes(row["definition"], set(trace_ids)))
        ]
        store.erase("graders", pa.Table.from_pylist(cleaned), {"definition": "s.clean"})
        for left_by_a_crash in store.folder.glob("scratch-*"):
            if any(left_by_a_crash.glob("*.parquet")):
                shutil.rmtree(left_by_a_crash)


def _without_notes(text: str, trace_ids: set[str]) -> str | None:
    """A judge's definition keeps the note of each example."""
    definition = json.loads(text)
    examples = [one for one in definition.get("examples") or () if one["trace_id"] in trace_ids]
    for example in examples:
        example["note"] = None
    return json.dumps(definition) if examples else None
