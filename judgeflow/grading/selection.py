"""Which traces a run covers."""

import duckdb
import pyarrow as pa
from pydantic import BaseModel

from judgeflow.checks.scan import dotted_metadata
from judgeflow.errors import JudgeflowError, suggest
from judgeflow.store.sql import Connection, rows


class Selection(BaseModel, frozen=True):
    """With `splits`, the traces in them that are labelled under the criterion's present rule."""

    dataset: str | None = None
    where: str | None = None
    sample: int | None = None
    splits: tuple[str, ...] = ()


def select(connection: Connection, selection: Selection, criterion: str) -> pa.Table:
    """The trace_id and content_hash of each trace selected."""
    chosen = connection.table("traces")
    if selection.dataset is not None:
        datasets = [row["dataset"] for row in rows(connection, "SELECT DISTINCT dataset FROM traces")]
        if selection.dataset not in datasets:
            raise JudgeflowError(f'There is no dataset "{selection.dataset}". {suggest(selection.dataset, datasets)}')
        chosen = chosen.filter(duckdb.ColumnExpression("dataset") == duckdb.ConstantExpression(selection.dataset))
    if selection.splits:
        labelled = connection.sql(
            "SELECT trace_id FROM labels WHERE criterion = ? AND rule_is_current AND split IN (SELECT unnest(?))",
            params=[criterion, list(selection.splits)],
        )
        chosen = chosen.join(labelled, "trace_id", how="semi")
    if hint := dotted_metadata(selection.where or ""):
        raise JudgeflowError(f"--where: {hint}")
    try:
        if selection.where is not None:
            chosen = chosen.filter(duckdb.SQLExpression(selection.where))
        if selection.sample is not None:
            # The same traces each time, so that repeating the command pays for nothing.
            chosen = chosen.order("md5(trace_id)").limit(selection.sample)
        return chosen.select("trace_id, content_hash").to_arrow_table()
    except (duckdb.ProgrammingError, duckdb.DataError) as error:
        raise JudgeflowError(
            f"--where cannot be used: {error}\nWrite a SQL condition on the traces view, "
            "such as \"metadata->>'model' = 'v2'\"."
        ) from error
