"""Ingest of real agent transcripts: tau-bench's airline runs, repeated under new ids."""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from _needs import needed
from _timing import REPEATS, against, judgeflow, medians, python, row

from support.user import User

RUNS = Path(needed("JUDGEFLOW_TEST_DATA")) / "tau-airline" / "traces.jsonl"
COPY = "COPY (SELECT *, md5(t::VARCHAR) AS content_hash FROM read_json('whole.jsonl') t) TO 'copy.parquet'"


def write(folder):
    """It returns the number of traces in the large file."""
    runs, copies = list(map(json.loads, RUNS.read_text().splitlines())), 10**9 // RUNS.stat().st_size + 1
    with (folder / "whole.jsonl").open("w") as lines:
        for copy in range(copies):
            lines.writelines(json.dumps(run | {"trace_id": f"{run['trace_id']}-{copy}"}) + "\n" for run in runs)
    (folder / "hundred.jsonl").write_text("".join(json.dumps(run) + "\n" for run in runs[:100]))
    (folder / "each").mkdir()
    for number, run in enumerate(runs[:100]):
        (folder / "each" / f"{number}.json").write_text(json.dumps(run))
    return copies * len(runs)


def ingest(folder, name, traces):
    project = folder / "project"
    shutil.rmtree(project, ignore_errors=True)
    judgeflow(folder, "init", project)
    took = judgeflow(project, "ingest", folder / name)
    assert User(project).column("select count(*) from traces") == [traces]
    return took


with TemporaryDirectory() as temporary:
    folder = Path(temporary)
    traces = write(folder)
    took = medians(
        [
            {
                "copy": python(f"import duckdb; duckdb.execute({COPY!r})", folder),
                "whole": ingest(folder, "whole.jsonl", traces),
                "hundred": ingest(folder, "hundred.jsonl", 100),
                "each": ingest(folder, "each", 100),
            }
            for _ in range(REPEATS)
        ]
    )
against(f"Ingest of 1 GB of transcripts ({traces:,}), against a bare copy with hashes", took["whole"], took["copy"], 3)
row("Memory in GB, for that ingest", f"{took['copy'].gigabytes:.2f} for the bare copy", took["whole"].gigabytes, 2)
against("A hundred files of one transcript, against one file of a hundred", took["each"], took["hundred"], 1.5)
