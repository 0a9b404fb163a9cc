"""Pulling a tracing tool's traces, oldest first, from where the last pull stopped."""

from datetime import datetime

from judgeflow.clock import now
from judgeflow.digest import digest
from judgeflow.engine.selection import moment
from judgeflow.exchange.tracing.base import PulledTool, tool_named
from judgeflow.progress import progress
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.config import parse_duration
from judgeflow.schemas.project import Source
from judgeflow.schemas.results import Ingested
from judgeflow.schemas.rows import SourceFileRow
from judgeflow.tasks.ingesting import ingest_live

_TRACES_AT_ONCE = 200
_KEPT = "What was pulled is stored, and the next pull goes on from there."


def pull(workspace: Workspace, name: str, source: Source) -> list[Ingested]:
    tool: PulledTool = tool_named(source.pull or "", source.url)
    # A source that asks for other traces starts again.
    asked = digest([tool.target, source.model_dump(include={"experiment", "environment", "since"})])

    def reach(time: datetime) -> None:
        workspace.store.add([SourceFileRow(source=name, path=asked, stamp=time.isoformat())])

    since, until = moment(source.since) or now(), min(moment(source.until) or now(), now())
    with workspace.snapshot() as snapshot:
        reached = [datetime.fromisoformat(row.stamp) for row in snapshot.read(SourceFileRow, source=name, path=asked)]
    if reached:
        # The first is where the first pull began. After a pause longer than `since`, nothing is skipped.
        since = max(min(reached), max(reached) - parse_duration(source.overlap))
    else:
        reach(since)
    with tool.reached(_KEPT), progress(f"Listing the traces in {tool.name}") as advance:
        starts = {}
        for start, trace_id in tool.listed(source, since, until) if since < until else ():
            starts[trace_id] = start
            advance(1)
    trace_ids, results = sorted(starts, key=starts.__getitem__), []
    with progress(f"Pulling from {tool.name}", len(trace_ids)) as advance:
        for first in range(0, len(trace_ids), _TRACES_AT_ONCE):
            some = trace_ids[first : first + _TRACES_AT_ONCE]
            with tool.reached(_KEPT):
                records = list(tool.records(some))
            results.append(ingest_live(workspace, records, tool.name, source.dataset, format=tool.name))
            reach(starts[some[-1]])
            advance(len(some))
    reach(max(since, until))
    return results
