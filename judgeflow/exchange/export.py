"""Writing verdicts, or any table, out, in a form that importing reads back."""

import csv
from pathlib import Path

from judgeflow.engine.selection import Selection, select
from judgeflow.errors import JudgeflowError, writing_to
from judgeflow.exchange.sheet import guard_formula
from judgeflow.graders.load import load_grader
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.results import VerdictsExported
from judgeflow.sql import literal, stream
from judgeflow.store.snapshot import Snapshot

COPY_OPTIONS = {".parquet": "FORMAT parquet", ".jsonl": "FORMAT json", ".json": "FORMAT json, ARRAY true"}


def export_verdicts(
    workspace: Workspace, path: Path, grader: str | None, dataset: str | None, *, force: bool
) -> VerdictsExported:
    """Of one version, or of every grader as its files stand."""
    check_target(path, (".csv", *COPY_OPTIONS), force)
    wanted = ", ".join(
        literal(load_grader(workspace, name).address) for name in ([grader] if grader else workspace.grader_names())
    )
    with workspace.snapshot() as snapshot:
        snapshot.register("selected", select(snapshot, Selection(dataset=dataset), ""))
        snapshot.connection.execute(
            f"""
            CREATE TEMP VIEW exported AS SELECT * EXCLUDE (is_current) FROM verdicts SEMI JOIN selected USING (trace_id)
            WHERE list_contains([{wanted}], grader || '@' || version)
            """
        )
        write_table(snapshot, path)
        return VerdictsExported(file=str(path), verdicts=snapshot.count("exported"))


def check_target(path: Path, suffixes: tuple[str, ...], force: bool) -> None:
    if path.suffix.lower() not in suffixes:
        raise JudgeflowError(f"{path}: end the name in one of {', '.join(suffixes)}.")
    if path.exists() and not force:
        raise JudgeflowError(f"{path} exists, and may hold labels. Choose another name, or pass --force.")
    path.parent.mkdir(parents=True, exist_ok=True)


def write_table(snapshot: Snapshot, path: Path) -> None:
    """The snapshot's table `exported`, in the format that the name asks for."""
    suffix = path.suffix.lower()
    with writing_to(path):
        if suffix != ".csv":
            snapshot.connection.execute(f"COPY exported TO {literal(path)} ({COPY_OPTIONS[suffix]})")
            return
        # With a byte-order mark, without which Excel garbles accents.
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(snapshot.connection.table("exported").columns)
            for row in stream(snapshot.connection, "FROM exported"):
                writer.writerow(guard_formula(cell) if isinstance(cell, str) else cell for cell in row.values())
