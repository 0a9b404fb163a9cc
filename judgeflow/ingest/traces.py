"""Adding traces to the store: all of the files, or none."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from judgeflow.errors import JudgeflowError
from judgeflow.ingest.allowed_files import AllowedFiles
from judgeflow.ingest.mapping import map_columns, require
from judgeflow.ingest.problems import Problems
from judgeflow.ingest.staging import PAIR_FIELDS, TRACE_FIELDS, define_macros, metadata_columns, staging_query
from judgeflow.ingest.table import open_table, reading
from judgeflow.progress import progress
from judgeflow.project.workspace import Workspace, check_name
from judgeflow.schemas.results import Ingested
from judgeflow.schemas.tables import TABLES
from judgeflow.store.sql import Connection, count, literal, stream
from judgeflow.store.tables import now

_REPLACE = (
    "Give new traces new ids, or pass --replace. Where the content differs, "
    "the old labels and verdicts then stop counting."
)
_CONTENT = ("input", "output", "reference", "messages", "state", "metadata", "attachments", "files", *PAIR_FIELDS)
_DIFFERING = ", ".join(f"if(s.{name}::VARCHAR IS DISTINCT FROM t.{name}::VARCHAR, '{name}', NULL)" for name in _CONTENT)
_CONFLICTS = f"""
    SELECT c.*, concat_ws(', ', {_DIFFERING}) AS fields
    FROM changes c JOIN staged s USING (file, row, trace_id) JOIN resolved.traces t USING (trace_id)
"""


def ingest_traces(
    workspace: Workspace,
    paths: Sequence[Path],
    dataset: str,
    columns: Mapping[str, str],
    *,
    replace: bool,
    allow_files: Sequence[Path],
) -> Ingested:
    check_name(dataset, "dataset")
    if not paths:
        raise JudgeflowError("Name at least one file of traces.")
    problems, allowed = Problems(), AllowedFiles(allow_files)
    mapped: dict[str, str] = {}
    metadata: dict[str, None] = {}
    with (
        workspace.store.lock("traces", waiting_for="another ingest"),
        workspace.store.scratch() as scratch,
        workspace.connect() as connection,
        progress("Reading traces", len(paths) + 1) as advance,
    ):
        define_macros(connection)
        for number, path in enumerate(paths):
            fields, others = _stage(connection, path, number, scratch, columns, problems, allowed)
            mapped |= fields
            metadata |= dict.fromkeys(others)
            advance(1)
        _compare(connection, scratch, dataset)
        _report_problems(connection, paths, problems, replace=replace)
        problems.raise_any()
        added, replaced = (count(connection, f"changes WHERE revision {test}") for test in ("= 0", "> 0"))
        unchanged = count(connection, "staged") - added - replaced
        if added or replaced:
            _store(workspace, connection, paths, dataset)
    allowed.warn_of_unopened()
    return Ingested(
        files_opened=len(allowed.opened),
        dataset=dataset,
        added=added,
        unchanged=unchanged,
        replaced=replaced,
        columns=mapped,
        metadata=list(metadata),
    )


def _stage(
    connection: Connection,
    path: Path,
    number: int,
    scratch: Path,
    columns: Mapping[str, str],
    problems: Problems,
    allowed: AllowedFiles,
) -> tuple[dict[str, str], list[str]]:
    table = open_table(connection, path, [*TRACE_FIELDS, *columns.values()], problems)
    mapped = map_columns(table, TRACE_FIELDS, columns)
    require(table, mapped, "trace_id")
    require(table, mapped, "output", "input", "messages", "state", "output_1")
    if "messages" not in mapped and "system" not in columns:
        mapped.pop("system", None)  # beside plain answers it often names the model, which would bias a judge
    staged = literal(scratch / f"{number}.parquet")
    query = staging_query(table, mapped, allowed.sql(connection, path.parent))
    with reading(path):
        connection.execute(f"COPY (SELECT {number} AS file, * FROM ({query})) TO {staged}")
    return mapped, metadata_columns(table, mapped)


def _compare(connection: Connection, scratch: Path, dataset: str) -> None:
    """`firsts` is each id's first row, and `changes` those of them that the store does not hold as they are."""
    connection.execute(
        f"""
        CREATE TEMP VIEW staged AS FROM read_parquet({literal(scratch / "*.parquet")}, hive_partitioning = false);
        CREATE TEMP TABLE firsts AS
        SELECT DISTINCT ON (trace_id) trace_id, file, row, content_hash, "time", "group"
        FROM staged WHERE problem IS NULL ORDER BY file, row;
        CREATE TEMP TABLE changes AS
        SELECT f.trace_id, f.file, f.row, coalesce(t.revision + 1, 0) AS revision,
            CASE
                WHEN t.content_hash <> f.content_hash THEN 'with different content'
                WHEN t.dataset <> {literal(dataset)} THEN 'in dataset ' || t.dataset
                WHEN t.revision IS NOT NULL THEN 'with another time or group'
            END AS conflict
        FROM firsts f LEFT JOIN resolved.traces t USING (trace_id)
        WHERE (t.content_hash, t.dataset, t."time", t."group")
            IS DISTINCT FROM (f.content_hash, {literal(dataset)}, f."time", f."group")
        """
    )


def _report_problems(connection: Connection, paths: Sequence[Path], problems: Problems, *, replace: bool) -> None:
    for bad in stream(connection, "SELECT file, row, problem FROM staged WHERE problem IS NOT NULL"):
        problems.add(paths[bad["file"]], bad["row"], bad["problem"])
    repeats = """
        SELECT s.file, s.row, trace_id, f.file AS first_file, f.row AS first_row
        FROM staged s JOIN firsts f USING (trace_id)
        WHERE s.problem IS NULL
            AND (s.content_hash, s."time", s."group") IS DISTINCT FROM (f.content_hash, f."time", f."group")
    """
    for bad in stream(connection, repeats):
        elsewhere = "" if bad["first_file"] == bad["file"] else f" of {paths[bad['first_file']]}"
        problem = f"trace {bad['trace_id']} is also in row {bad['first_row']}{elsewhere}, with different content"
        problems.add(paths[bad["file"]], bad["row"], problem, "Give each trace an id of its own.")
    if not replace:
        for bad in stream(connection, _CONFLICTS):
            where = f" ({bad['fields']})" if bad["fields"] else ""
            problem = f"trace {bad['trace_id']} is already stored {bad['conflict']}{where}"
            problems.add(paths[bad["file"]], bad["row"], problem, _REPLACE)


def _store(workspace: Workspace, connection: Connection, paths: Sequence[Path], dataset: str) -> None:
    columns = ", ".join(f'"{name}"' for name in TABLES["traces"].names)
    new_rows = connection.sql(
        f"""
        SELECT {columns} FROM (
            SELECT s.*, c.revision, $dataset AS dataset, $sources[file + 1] AS source, $now AS ingested_at
            FROM staged s JOIN changes c USING (file, row)
        )
        """,
        params={"dataset": dataset, "sources": [path.name for path in paths], "now": now()},
    )
    workspace.store.append_stream("traces", new_rows.to_arrow_reader(8192))
