"""Queries on a store after a year of hourly runs with daily maintenance, against a fresh store of the same rows."""

import os
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from _timing import against, judgeflow, medians
from _traces import start_project, write_traces

from judgeflow.project.workspace import Workspace
from judgeflow.schemas.rows import GraderRow, RunRow, TraceRow, VerdictRow
from judgeflow.store.upkeep import tidy
from support.user import User

HOURS, EACH_HOUR = 8760, 20
QUERY = "select dataset, grader, outcome, count(*) from verdicts join traces using (trace_id) group by all"

with TemporaryDirectory() as temporary:
    fresh, aged = (User(Path(temporary) / name) for name in ("fresh", "aged"))
    for user in (fresh, aged):
        user.folder.mkdir()
        start_project(user, ("mentions",))
    fresh.run("ingest", write_traces(Path(temporary) / "traces.parquet", HOURS * EACH_HOUR))
    fresh.run("grade mentions")

    # The commits of each hour's ingest and grade are replayed, which is twenty times faster than running them.
    store = Workspace(aged.folder).store
    with Workspace(fresh.folder).snapshot() as snapshot:
        graders, traces, verdicts, runs = map(snapshot.read, (GraderRow, TraceRow, VerdictRow, RunRow))
    store.add(graders)
    for hour in range(HOURS):
        own = slice(hour * EACH_HOUR, (hour + 1) * EACH_HOUR)
        with store.snapshot() as snapshot:
            for rows in (traces[own], verdicts[own], [replace(run, run_id=str(hour)) for run in runs]):
                snapshot.add(rows)
        if hour % 24 == 11:
            tidy(store.folder)
            for log in store.path.glob("tables/*/_delta_log/*"):
                os.utime(log, (log.stat().st_mtime - 86400,) * 2)

    assert aged.sql(f"{QUERY} order by all") == fresh.sql(f"{QUERY} order by all")
    took = medians([{user: judgeflow(user.folder, "sql", QUERY) for user in (fresh, aged)} for _ in range(9)])

against("A query after a year of hourly runs, against a fresh store", took[aged], took[fresh], 2)
