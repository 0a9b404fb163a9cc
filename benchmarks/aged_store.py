"""Queries on a store after a year of hourly runs with daily maintenance, against a fresh store of the same rows."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.parquet as pq
from _timing import against, judgeflow, medians
from _traces import start_project, write_traces

from judgeflow.store.store import Store
from support.user import User

HOURS, EACH_HOUR, TABLES = 8760, 20, ("traces", "verdicts", "runs")
QUERY = "select dataset, grader, outcome, count(*) from verdicts join traces using (trace_id) group by all"

with TemporaryDirectory() as temporary:
    fresh, aged = (User(Path(temporary) / name) for name in ("fresh", "aged"))
    for user in (fresh, aged):
        user.folder.mkdir()
        start_project(user, ("mentions",))
    fresh.run("ingest", write_traces(Path(temporary) / "traces.parquet", HOURS * EACH_HOUR))
    fresh.run("grade mentions")
    # The commits of each hour's ingest and grade are replayed, which is twenty times faster than running them.
    source, store = (Store(user.folder / ".judgeflow") for user in (fresh, aged))
    rows = {name: pa.concat_tables(map(pq.read_table, source.files(name))) for name in (*TABLES, "graders")}
    store.append("graders", rows["graders"].to_pylist())
    for hour in range(HOURS):
        for name in TABLES[:2]:
            store.append(name, rows[name].slice(hour * EACH_HOUR, EACH_HOUR).to_pylist())
        store.append("runs", [run | {"run_id": str(hour)} for run in rows["runs"].to_pylist()])
        if hour % 24 == 11:
            store.maintain()
            for log in store.folder.glob("tables/*/_delta_log/*"):
                os.utime(log, (log.stat().st_mtime - 86400,) * 2)
    assert aged.sql(f"{QUERY} order by all") == fresh.sql(f"{QUERY} order by all")
    took = medians([{user: judgeflow(user.folder, "sql", QUERY) for user in (fresh, aged)} for _ in range(9)])
against("A query after a year of hourly runs, against a fresh store", took[aged], took[fresh], 2)
