"""Ingesting and grading 1,000 new traces beside 10 million stored and graded, against beside 100,000.

The ids are random, so that no range of them sets a file apart.
"""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from _timing import REPEATS, Timed, against, judgeflow, medians, python, row
from _traces import start_project

from support.sharing import clone
from support.traffic import Traffic
from support.user import User

STORED = int(os.environ.get("STORED", 10_000_000))
AT_ONCE, NEW = 1_000_000, 1000


def traces(folder, count, first, time):
    """In a process of its own, since a command's peak memory counts that of the process which starts it."""
    plain, path = folder / "plain.parquet", folder / "traces.parquet"
    query = f"SELECT * REPLACE (md5(trace_id) AS trace_id), TIMESTAMPTZ '{time}' AS time FROM '{plain}'"
    copy = f"COPY ({query}) TO '{path}'"
    written = (
        f"import duckdb, _traces; _traces.write_traces({str(plain)!r}, {count}, {first}); duckdb.execute({copy!r})"
    )
    python(written, cwd=Path(__file__).parent)
    return path


def project(folder, stored):
    """With a trusted judge too, whose status every command works out."""
    folder.mkdir()
    user = User(folder)
    start_project(user, ("mentions", "order"))
    traffic = Traffic(user)
    traffic.add_judge()
    judgeflow(folder, "ingest", user.jsonl("t.jsonl", traffic.rows("p", 200, 0.6)), "--dataset", "labelled")
    judgeflow(folder, "labels", "import", user.csv("l.csv", [("trace_id", "outcome"), *traffic.truth.items()]))
    for command in (["certify", "j"], ["gate", "judges"]):
        judgeflow(folder, *command)
    for first in range(0, stored, AT_ONCE):
        judgeflow(folder, "ingest", traces(folder, min(AT_ONCE, stored), first, "2025-01-01"), "--dataset", "prod")
        judgeflow(folder, "grade", "all", "--dataset", "prod")
    return user


def one_step(user, path, *selection):
    dataset = selection[:2]
    steps = [judgeflow(user.folder, "ingest", path, *dataset)]
    steps += [judgeflow(user.folder, "grade", grader, *selection) for grader in ("all", "j")]
    return Timed(sum(step.seconds for step in steps), max(step.gigabytes for step in steps))


def one_round(folder, users, number, kinds):
    found, day = {}, f"2026-01-{number + 1:02}"
    for place, (kind, selection) in enumerate(kinds(day).items()):
        path = traces(folder, NEW, STORED + (2 * number + place) * NEW, day)
        found |= {(kind, size): one_step(user(), path, *selection) for size, user in users.items()}
    return found


def report(took):
    for kind in dict.fromkeys(kind for kind, _ in took):
        large, small = took[kind, STORED], took[kind, 100_000]
        against(f"1,000 new traces beside {STORED:,}, against beside 100,000: {kind}", large, small, 1.5)
        row(
            "Memory for that",
            f"{large.gigabytes:.2f} GB against {small.gigabytes:.2f} GB",
            large.gigabytes / small.gigabytes,
            1.5,
        )


with TemporaryDirectory() as temporary:
    folder = Path(temporary)
    users = {size: project(folder / str(size), size) for size in (100_000, STORED)}

    def locally(day):
        return {
            "a new dataset": ["--dataset", day],
            "a new day of the same dataset": ["--dataset", "prod", "--since", day],
        }

    same = {size: lambda user=user: user for size, user in users.items()}
    report(medians([one_round(folder, same, number, locally) for number in range(REPEATS)]))

    for size, user in users.items():
        judgeflow(user.folder, "store", "move", folder / f"shared-{size}")
    clones = iter(range(10**6))
    fresh = {size: lambda user=user: clone(user, folder / f"clone-{next(clones)}") for size, user in users.items()}

    def shared(day):
        return {"a shared folder, from a fresh clone": ["--dataset", day]}

    report(medians([one_round(folder, fresh, REPEATS + number, shared) for number in range(REPEATS)]))
