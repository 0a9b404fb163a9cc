"""Looking at the store: a user's SQL over the views, and one trace with all that was said of it."""

import json

import duckdb

from judgeflow import sql
from judgeflow.errors import JudgeflowError
from judgeflow.graders.load import load_grader
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.results import ShownLabel, ShownTrace, ShownVerdict
from judgeflow.sql import Row
from judgeflow.store.speech import with_speech
from judgeflow.store.store import retried
from judgeflow.store.traces import WHOLE_TRACES
from judgeflow.traces.rows import as_trace
from judgeflow.traces.speech import speech_text
from judgeflow.traces.transcript import transcript
from judgeflow.trust.publishing import open_views


@retried
def run_query(workspace: Workspace, query: str, limit: int | None = None) -> list[Row]:
    """Rows as dicts, with JSON columns parsed. The store is not open for writing."""
    with workspace.snapshot() as snapshot, open_views(snapshot, workspace, lazily=True) as views:
        try:
            relation = views.sql(query)
            if relation is None:
                return []
            relation = relation.select("*")  # gives repeated column names a suffix
            as_json = [name for name, kind in zip(relation.columns, relation.types, strict=True) if str(kind) == "JSON"]
            names = relation.columns
            values = (relation if limit is None else relation.limit(limit)).fetchall()
        except duckdb.Error as error:
            raise JudgeflowError(f"{error}\nThe views are: {_view_names(views)}.") from error
    found = [dict(zip(names, row, strict=True)) for row in values]
    return [row | {name: json.loads(row[name] or "null") for name in as_json} for row in found]


@retried
def look_up(workspace: Workspace, trace_id: str, grader: str | None) -> ShownTrace:
    name = version = None
    if grader:
        chosen = load_grader(workspace, grader)
        name, version = chosen.name, chosen.version if "@" in grader else None
    with workspace.snapshot() as snapshot:
        found = snapshot.rows(
            f"FROM {WHOLE_TRACES} LEFT JOIN splits USING (trace_id) WHERE trace_id = $id", id=trace_id
        )
        if not found:
            raise JudgeflowError(
                f'There is no trace "{trace_id}". List them: judgeflow sql "select trace_id from traces"'
            )
        labels = snapshot.rows("FROM labels WHERE trace_id = $id ORDER BY criterion", id=trace_id)
        query = """
            FROM verdicts
            WHERE trace_id = $id AND grader = coalesce($name, grader) AND version = coalesce($version, version)
            ORDER BY grader, is_current DESC, graded_at DESC
        """
        with open_views(snapshot, workspace, lazily=True) as views:
            verdicts = sql.rows(views, query, id=trace_id, name=name, version=version)
        row, trace = found[0], with_speech(snapshot, {trace_id: as_trace(found[0])})[trace_id]
    return ShownTrace(
        trace_id=trace_id,
        dataset=row["dataset"],
        split=row["split"],
        transcript=transcript(trace),
        speech=speech_text(trace),
        attachments=[one.name for one in trace.attachments],
        reference=trace.reference,
        pair={field: row[field] for field in ("system_1", "output_1", "system_2", "output_2") if row[field]},
        state=trace.state,
        metadata=trace.metadata,
        labels=[ShownLabel(**label) for label in labels],
        verdicts=[ShownVerdict(**verdict) for verdict in verdicts],
    )


def _view_names(views: sql.Connection) -> str:
    query = "SELECT view_name FROM duckdb_views() WHERE schema_name = 'main' AND NOT internal ORDER BY 1"
    return ", ".join(row["view_name"] for row in sql.rows(views, query))
