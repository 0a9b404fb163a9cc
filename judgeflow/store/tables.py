"""The tables: which row type each holds, and the key that makes a second write of a row change nothing."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa

from judgeflow.digest import digest
from judgeflow.schemas import rows
from judgeflow.schemas.layout import arrow_schema
from judgeflow.sql import sql_type


@dataclass(frozen=True)
class StoredTable:
    name: str
    row_type: type[Any]
    key: tuple[str, ...]
    stored_at: str  # the column that says when a row was stored
    row_group: int = 131_072  # a reader holds one in memory, and gives each to one thread

    @cached_property
    def schema(self) -> pa.Schema:
        return arrow_schema(self.row_type)

    @cached_property
    def columns_tag(self) -> str:
        return digest(sql_type(pa.struct(self.schema)), 6)

    @cached_property
    def key_sql(self) -> str:
        return ", ".join(f'"{name}"' for name in self.key)


TRACES = StoredTable("traces", rows.TraceRow, ("trace_id", "revision"), "ingested_at", row_group=16_384)
FORGOTTEN = StoredTable("forgotten", rows.ForgottenRow, ("trace_id",), "forgotten_at")
ERASED = StoredTable("erased", rows.ErasedRow, ("trace_id",), "erased_at")
REPAIRS = StoredTable("repairs", rows.RepairRow, ("table", "repaired_at"), "repaired_at")
RULES = StoredTable("rules", rows.RuleRow, ("criterion", "rule_hash"), "created_at")
VERDICTS = StoredTable(
    "verdicts", rows.VerdictRow, ("grader", "version", "trace_id", "content_hash", "attempt"), "graded_at"
)
RESETS = StoredTable("resets", rows.ResetRow, ("version", "until"), "recorded_at")

# A row may refer to rows of the tables before its own.
TABLES = (
    REPAIRS,
    FORGOTTEN,
    ERASED,
    TRACES,
    RULES,
    StoredTable("source_files", rows.SourceFileRow, ("source", "path", "stamp"), "ingested_at"),
    StoredTable("samples", rows.SampleRow, ("sample",), "drawn_at"),
    StoredTable("labels", rows.LabelRow, ("label_id",), "stored_at"),
    StoredTable("notes", rows.NoteRow, ("note_id",), "noted_at"),
    StoredTable("sightings", rows.SightingRow, ("trace_id", "viewer"), "seen_at"),
    StoredTable("sheets", rows.SheetRow, ("criterion", "rule_hash", "source_hash"), "imported_at"),
    StoredTable("skips", rows.SkipsRow, ("criterion", "sheet_at", "recorded_at"), "recorded_at"),
    StoredTable("splits", rows.SplitRow, ("trace_id",), "assigned_at"),
    StoredTable("looks", rows.LookRow, ("calibration_id", "trace_id"), "recorded_at"),
    StoredTable("graders", rows.GraderRow, ("grader", "version"), "created_at"),
    RESETS,
    VERDICTS,
    StoredTable("calibrations", rows.CalibrationRow, ("calibration_id",), "created_at"),
    StoredTable("settlements", rows.SettlementRow, ("trace_id", "version", "annotator", "recorded_at"), "recorded_at"),
    StoredTable("drift_checks", rows.DriftCheckRow, ("grader", "dataset", "check_name", "checked_at"), "checked_at"),
    StoredTable("findings", rows.FindingRow, ("kind", "subject", "recorded_at"), "recorded_at"),
    StoredTable("notices", rows.NoticeRow, ("notice_id", "target"), "recorded_at"),
    StoredTable("batches", rows.BatchRow, ("key", "status"), "recorded_at"),
    StoredTable("runs", rows.RunRow, ("run_id", "grader", "status", "started_at"), "recorded_at"),
    StoredTable("version_notes", rows.VersionNoteRow, ("grader", "version", "recorded_at"), "recorded_at"),
    StoredTable("tunings", rows.TuningRow, ("trace_id", "criterion", "part"), "tuned_at"),
    StoredTable("consultations", rows.ConsultationRow, ("request", "asked_at"), "asked_at"),
    StoredTable("proposals", rows.ProposalRow, ("proposal",), "proposed_at"),
    StoredTable(
        "assigned_categories", rows.AssignedCategoryRow, ("trace_id", "criterion", "assigned_at"), "assigned_at"
    ),
    StoredTable("pushes", rows.PushRow, ("target", "trace_id", "grader", "pushed_at"), "pushed_at"),
)


def table_of(row_type: type[Any]) -> StoredTable:
    return next(table for table in TABLES if table.row_type is row_type)
