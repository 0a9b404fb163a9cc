"""Ingest, code checks and start-up on a million traces, each against the least that the same work can cost."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from _timing import REPEATS, against, judgeflow, medians, python, row
from _traces import start_project, write_traces

from support.user import User

COPY = "COPY (SELECT *, md5(t::VARCHAR) AS content_hash FROM '1000000.parquet' t) TO 'copy.parquet'"
# A row for each check and one for the stack, with the columns that judgeflow fills.
CHECK = """
    SET preserve_insertion_order = false;
    COPY (
        SELECT trace_id, content_hash, grader, grader AS version, 0 AS attempt, 'ok' AS status,
            if(passed, 'pass', 'fail') AS outcome, evidence, 'run' AS run_id, now() AS graded_at
        FROM (
            SELECT trace_id, content_hash,
                unnest(['mentions', 'polite', 'order', 'short', 'allowed', 'budget', 'verified', 'all']) AS grader,
                unnest([a, b, c <> '', d, e, f, g, a AND b AND c <> '' AND d AND e AND f AND g]) AS passed,
                unnest([
                    if(a, 'Contains "refund".', 'Lacks "refund".'), if(b, 'Lacks "idiot".', 'Contains "idiot".'),
                    'Matches "' || c || '".', 'length(output) < 2000 is ' || d, said, said, said, 'Passed every stage.'
                ]) AS evidence
            FROM (
                SELECT trace_id, content_hash, [c.function.name FOR c IN messages[1].tool_calls] AS t,
                    contains(output, 'refund') AS a, NOT contains(output, 'idiot') AS b,
                    regexp_extract(output, 'ORD-[0-9]{6}') AS c, length(output) < 2000 AS d,
                    NOT list_contains(t, 'delete_user') AS e, len(t) <= 14 AS f,
                    coalesce(list_position(t, 'verify_identity') < list_position(t, 'issue_refund'), true) AS g,
                    'No constraint is broken. Tool calls: ' || len(t) AS said
                FROM 'copy.parquet'
            )
        )
    ) TO 'verdicts.parquet'
"""


def one_round(folder):
    def fresh():
        shutil.rmtree(project, ignore_errors=True)
        project.mkdir()
        start_project(User(project))

    project = folder / "project"
    fresh()
    found = {
        "ingest tenth": judgeflow(project, "ingest", "../100000.parquet"),
        "grade tenth": judgeflow(project, "grade", "all"),
    }
    fresh()
    found["bare copy"] = python(f"import duckdb; duckdb.execute({COPY!r})", folder)
    found["ingest"] = judgeflow(project, "ingest", "../1000000.parquet")
    found["bare checks"] = python(f"import duckdb; duckdb.execute({CHECK!r})", folder)
    found["grade"], found["again"] = (judgeflow(project, "grade", "all") for _ in range(2))
    for table in ("traces", "verdicts"):
        size = sum(path.stat().st_size for path in project.glob(f".judgeflow/tables/{table}/*.parquet"))
        print(f"On disk, {table}: {size / 1e9:.2f} GB")
    judgeflow(project, "ingest", "../1000.parquet")
    found["on top"] = judgeflow(project, "grade", "all")
    assert User(project).column("select count(*) from verdicts") == [8 * 1_001_000]
    quick = [
        {
            "imports": python("import duckdb, pyarrow, pydantic, typer, rich"),
            "--help": judgeflow(project, "--help"),
            "status": judgeflow(project, "status"),
            "sql": judgeflow(project, "sql", "select count(*) from traces"),
        }
        for _ in range(5)
    ]
    found["flow"] = judgeflow(project, "grade", "all", "--prefect")
    return found | medians(quick)


with TemporaryDirectory() as temporary:
    for count, first in ((1_000_000, 0), (100_000, 0), (1000, 1_000_000)):
        write_traces(Path(temporary) / f"{count}.parquet", count, first)
    took = medians([one_round(Path(temporary)) for _ in range(REPEATS)])

against("1,000,000 traces, seven checks, against a bare query", took["grade"], took["bare checks"], 2)
against("Ingest of 1,000,000 traces, against a bare copy with hashes", took["ingest"], took["bare copy"], 3)
against("The same grade again, against the first", took["again"], took["grade"], 1 / 3)
against("1,000 new traces on top, against the first", took["on top"], took["grade"], 1 / 3)
for command, target in (("--help", 1), ("status", 2), ("sql", 2)):
    against(f"`{command}`, against five imports", took[command], took["imports"], target)
print(f"A temporary Prefect server adds {took['flow'].seconds - took['again'].seconds:.0f} s to a command.")
for work in ("ingest", "grade"):
    whole, tenth = took[work], took[f"{work} tenth"]
    against(f"Ten times the traces, {work}", whole, tenth, 11)
    row(f"Memory in GB, {work}", f"{tenth.gigabytes:.2f} for a tenth of the traces", whole.gigabytes, 2)
