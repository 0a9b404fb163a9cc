"""What a long history of versions adds to a query, and the memory that `forget` takes on a gigabyte of traces."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from _timing import REPEATS, against, judgeflow, medians, row
from _traces import start_project, write_traces

from support.released import STAND_IN
from support.user import User

GRADERS, VERSIONS, TRACES = 30, 20, 1_750_000


def project_with(folder, graders, versions):
    """Each version is calibrated on dev, and each grader's last is certified."""
    folder.mkdir()
    user = User(folder)
    user.run("init")
    user.write("judgeflow.yaml", "trust: {max_test_looks: 999}")
    user.write("graders/stand_in.py", STAND_IN)
    user.add_labelled(70, 50)
    for grader in range(graders):
        settings = f"{{kind: judge, provider: python, model: 'stand_in.py:answer', prompt: {grader}.md}}"
        user.write(f"graders/g{grader}.yaml", settings)
        for version in range(versions):
            user.write(f"graders/{grader}.md", f"Decide, as grader {grader} in take {version}.")
            user.run(f"calibrate g{grader}")
        user.run(f"certify g{grader}")
        # Out of the way until the end, since every command works out the trust of all.
        (folder / f"graders/g{grader}.yaml").rename(folder / f"g{grader}.yaml")
    for path in folder.glob("g*.yaml"):
        path.rename(folder / "graders" / path.name)
    user.run("status")
    return folder


def versions(folder):
    one, many = project_with(folder / "one", 1, 1), project_with(folder / "many", GRADERS, VERSIONS)
    for query in ("select 1", "select count(*) from verdicts where is_current", "from trust"):
        took = medians([{each: judgeflow(each, "sql", query) for each in (one, many)} for _ in range(3 * REPEATS)])
        against(f'`sql "{query}"`, {GRADERS} graders of {VERSIONS} versions against one', took[many], took[one], 1.2)


def forgetting(folder):
    project = folder / "project"
    project.mkdir()
    start_project(User(project))
    ingest = judgeflow(project, "ingest", write_traces(folder / "traces.parquet", TRACES))
    judgeflow(project, "grade", "all")
    size = sum(path.stat().st_size for path in project.glob(".judgeflow/tables/traces/*.parquet"))
    # Spread out, so that every file is rewritten.
    forget = judgeflow(project, "forget", *(f"t{n}" for n in range(0, TRACES, TRACES // 100)))
    measured = f"{forget.gigabytes:.2f} GB in {forget.seconds:.0f} s against {ingest.gigabytes:.2f} GB"
    row(
        f"Memory of `forget` on {size / 1e9:.1f} GB of traces, against their ingest",
        measured,
        forget.gigabytes / ingest.gigabytes,
        1,
    )
    shutil.rmtree(project)


with TemporaryDirectory() as temporary:
    forgetting(Path(temporary))  # first, since a child's peak memory counts its parent's
    versions(Path(temporary))
