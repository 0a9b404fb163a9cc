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
    row_group: int = 131_072  # a reader holds one in memory, and gives each to one thread

    @cached_property
    def schema(self) -> pa.Schema:
        return arrow_schema(self.row_type)

    @cached_property
    def columns_tag(self) -> str:
        return digest(sql_type(pa.struct(self.schema)), 6)

    @cached_property
    def stored_at(self) -> str:
        """The column that says when a row was stored, which is its last time."""
        return str([column.name for column in self.schema if pa.types.is_timestamp(column.type)][-1])

    @cached_property
    def key_sql(self) -> str:
        return ", ".join(f'"{name}"' for name in self.key)


TRACES = StoredTable("traces", rows.TraceRow, ("trace_id", "revision"), row_group=16_384)
FORGOTTEN = StoredTable("forgotten", rows.ForgottenRow, ("trace_id",))
ERASED = StoredTable("erased", rows.ErasedRow, ("trace_id",))
VERDICTS = StoredTable("verdicts", rows.VerdictRow, ("grader", "version", "trace_id", "content_hash", "attempt"))
RESETS = StoredTable("resets", rows.ResetRow, ("version", "until"))

# A row may refer to rows of the tables before its own.
TABLES = (
    FORGOTTEN,
    ERASED,
    TRACES,
    StoredTable("rules", rows.RuleRow, ("criterion", "rule_hash")),
    StoredTable("source_files", rows.SourceFileRow, ("source", "path", "stamp")),
    StoredTable("samples", rows.SampleRow, ("sample",)),
    StoredTable("labels", rows.LabelRow, ("label_id",)),
    StoredTable("splits", rows.SplitRow, ("trace_id",)),
    StoredTable("graders", rows.GraderRow, ("grader", "version")),
    RESETS,
    VERDICTS,
    StoredTable("calibrations", rows.CalibrationRow, ("calibration_id",)),
    StoredTable("settlements", rows.SettlementRow, ("trace_id", "version", "annotator", "recorded_at")),
    StoredTable("drift_checks", rows.DriftCheckRow, ("grader", "dataset", "check_name", "checked_at")),
    StoredTable("findings", rows.FindingRow, ("kind", "subject", "recorded_at")),
    StoredTable("notices", rows.NoticeRow, ("notice_id", "target")),
    StoredTable("batches", rows.BatchRow, ("key", "status")),
    StoredTable("runs", rows.RunRow, ("run_id", "grader", "status", "started_at")),
)


def table_of(row_type: type[Any]) -> StoredTable:
    return next(table for table in TABLES if table.row_type is row_type)
