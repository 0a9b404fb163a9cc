"""Adding traces to the store: all of the files, or none."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from judgeflow.graders.scan import Scan
from judgeflow.errors import JudgeflowError
from judgeflow.exchange.allowed_files import AllowedFiles
from judgeflow.exchange.changes import compare, report_problems
from judgeflow.labels.importing import import_labels
from judgeflow.exchange.logs import as_tables
from judgeflow.store.redaction import Redactor
from judgeflow.exchange.scores import Kept, Scores, grader_name
from judgeflow.exchange.sheet import Answers
from judgeflow.exchange.staging import TRACE_FIELDS, define_macros, metadata_columns, staging_query
from judgeflow.exchange.verdicts import import_verdicts
from judgeflow.traces.transcript import transcript
from judgeflow.progress import progress
from judgeflow.project.workspace import Workspace, check_name
from judgeflow.exchange.reading.files import File, find_files
from judgeflow.exchange.reading.mapping import column_named, likely, map_columns, require
from judgeflow.exchange.reading.problems import Problems
from judgeflow.exchange.reading.table import open_table, reading
from judgeflow.schemas.config import DEFAULT_CRITERION
from judgeflow.schemas.results import Ingested
from judgeflow.sql import Connection, count, literal, rows
from judgeflow.store.tables import now
from judgeflow.traces.rows import TRACE_COLUMNS, as_trace

_PREVIEWED = 3
# From all of the row, with a number for each repeat, since identical runs are still separate trials.
_DERIVED_IDS = """
    SELECT * EXCLUDE (base) REPLACE (concat(base, '-' || nullif(row_number() OVER (PARTITION BY base
    ORDER BY row), 1)) AS trace_id)
    FROM (SELECT *, md5(concat(content_hash, "time", "group", {dataset}))[:16] AS base FROM ({query}))
"""


@dataclass(frozen=True)
class Options:
    """`human` and `judge` are columns of labels and of recorded verdicts."""

    dataset: str
    columns: Mapping[str, str] = field(default_factory=dict)
    format: str | None = None
    encoding: str | None = None
    replace: bool = False
    dry_run: bool = False
    allow_files: Sequence[Path] = ()
    human: str | None = None
    judge: str | None = None
    thresholds: Mapping[str, float] = field(default_factory=dict)
    values: Mapping[str, str] = field(default_factory=dict)


def ingest_traces(workspace: Workspace, given: Sequence[Any], options: Options) -> Ingested:
    check_name(options.dataset, "dataset")
    if not given:
        raise JudgeflowError("Name at least one file of traces.")
    # What is not yet redacted stays out of the store's folder.
    with TemporaryDirectory(prefix="judgeflow-") as folder:
        scratch, store = Path(folder), workspace.store
        files, scores = (
            find_files(given, scratch, options.encoding),
            Scores(scratch, options.thresholds, options.values),
        )
        with (
            nullcontext() if options.dry_run else store.lock("traces", waiting_for="another ingest"),
            nullcontext(scratch) if options.dry_run else store.scratch() as staging,
            workspace.connect() as connection,
            progress("Reading traces", len(files) + 1) as advance,
        ):
            batch = _Batch(workspace, connection, staging, options)
            for name, table in as_tables(files, options.format, scores, scratch):
                batch.stage(name, table)
                advance(1)
            result, answers = batch.finish(), batch.ids_by_row()
        if options.dry_run:
            return result.model_copy(update={"scores": scores.names})
        kept = scores.keep(workspace)
        for file, ids in answers:
            _keep_columns(workspace, file, ids, options, kept)
    return result.model_copy(update=vars(kept))


class _Batch:
    def __init__(self, workspace: Workspace, connection: Connection, staging: Path, options: Options) -> None:
        self._workspace, self._connection, self._staging, self._options = workspace, connection, staging, options
        self._problems, self._allowed = Problems(), AllowedFiles(options.allow_files)
        self._files: list[File] = []
        self._result = Ingested(
            dataset=options.dataset, added=0, unchanged=0, replaced=0, columns={}, metadata=[], dry_run=options.dry_run
        )
        define_macros(connection)

    def stage(self, format_name: str, file: File | None) -> None:
        connection, options, result = self._connection, self._options, self._result
        self._result = result = result.model_copy(
            update={"formats": list(dict.fromkeys([*result.formats, format_name]))}
        )
        if file is None:
            return
        answers = list(filter(None, [options.human, options.judge]))
        table = open_table(connection, file, [*TRACE_FIELDS, *options.columns.values(), *answers], self._problems)
        mapped = map_columns(table, TRACE_FIELDS, options.columns)
        # Deriving ids beside a column of them would leave the user's labels with nothing to match.
        if "trace_id" not in options.columns and likely(table, "trace_id"):
            require(table, mapped, "ingest", "trace_id")
        require(table, mapped, "ingest", "output", "input", "messages", "state", "output_1")
        if "messages" not in mapped and "system" not in options.columns:
            mapped.pop("system", None)  # beside plain answers it often names the model, which would bias a judge
        used = mapped | {f"answers {name}": column_named(table, name) for name in answers}
        redactor = Redactor(self._workspace.config.redact)
        query = staging_query(table, used, self._allowed.sql(connection, file.path.parent), Scan(connection), redactor)
        query = query if "trace_id" in mapped else _DERIVED_IDS.format(query=query, dataset=literal(options.dataset))
        staged = literal(self._staging / f"staged-{len(self._files)}.parquet")
        with reading(file):
            connection.execute(
                f"COPY (SELECT {len(self._files)} AS file, * FROM ({query})) TO {staged} "
                "(ROW_GROUP_SIZE_BYTES '32MB', COMPRESSION uncompressed)"
            )
        for name in (name for name, column in mapped.items() if column in table.nested and name != "system"):
            if not count(connection, f"read_parquet({staged}) WHERE \"{name}\" NOT NULL OR problem LIKE 'time%'"):
                raise JudgeflowError(f"{file}: no row has a value at {mapped[name]}. Check the path.")
        self._files.append(file)
        metadata = list(dict.fromkeys([*result.metadata, *metadata_columns(table, used)]))
        derived = result.derived_ids or "trace_id" not in mapped
        self._result = result.model_copy(
            update={"columns": result.columns | mapped, "metadata": metadata, "derived_ids": derived}
        )

    def finish(self) -> Ingested:
        connection, options = self._connection, self._options
        if not self._files:
            return self._result
        everything = f"read_parquet({literal(self._staging / 'staged-*.parquet')}, hive_partitioning = false)"
        connection.execute(f"CREATE TEMP VIEW staged AS FROM {everything} ANTI JOIN stored.forgotten USING (trace_id)")
        compare(connection, options.dataset)
        report_problems(connection, self._files, self._problems, replace=options.replace)
        self._problems.raise_any()
        added, replaced = (count(connection, f"changes WHERE revision {test}") for test in ("= 0", "> 0"))
        total = count(connection, "staged")
        found: dict[str, Any] = {"added": added, "replaced": replaced, "unchanged": total - added - replaced}
        found |= {"forgotten": count(connection, everything) - total, "files_opened": len(self._allowed.opened)}
        if options.dry_run:
            first = rows(connection, f"SELECT {TRACE_COLUMNS} FROM staged ORDER BY file, row LIMIT {_PREVIEWED}")
            found["preview"] = {row["trace_id"]: transcript(as_trace(row)) for row in first}
        elif added or replaced:
            self._store(all_new=added == total)
        self._allowed.warn_of_unopened()
        return self._result.model_copy(update=found)

    def ids_by_row(self) -> list[tuple[File, dict[int, str]]]:
        query = f"SELECT row, trace_id FROM read_parquet({literal(self._staging / 'staged-*.parquet')}) WHERE file = $n"
        return [
            (file, {row["row"]: row["trace_id"] for row in rows(self._connection, query, n=number)})
            for number, file in enumerate(self._files)
            if self._options.human or self._options.judge
        ]

    def _store(self, *, all_new: bool) -> None:
        changed = (
            "(SELECT *, 0 AS revision FROM staged)"
            if all_new
            else "(SELECT s.*, revision FROM staged s JOIN changes USING (file, row))"
        )
        sources = ", ".join(literal(Path(file.name).name) for file in self._files)
        stamps = (
            f"{literal(self._options.dataset)} AS dataset, [{sources}][file + 1] AS source, '{now()}' AS ingested_at"
        )
        self._workspace.store.append_query("traces", self._connection, f"SELECT *, {stamps} FROM {changed}")


def _keep_columns(workspace: Workspace, file: File, ids: dict[int, str], options: Options, kept: Kept) -> None:
    def answers(column: str, *unread: str) -> Answers:
        return Answers(
            file, {"outcome": column, **dict.fromkeys(("trace_id", "category", *unread), "")}, options.values, ids
        )

    try:
        if options.human:
            kept.labels += import_labels(workspace, answers(options.human), DEFAULT_CRITERION).added
        if options.judge:
            name = grader_name(workspace, options.judge)
            added = import_verdicts(workspace, answers(options.judge, "score", "error"), name).added
            kept.graders[name] = kept.graders.get(name, 0) + added
    except JudgeflowError as error:
        raise JudgeflowError(f"The traces are stored, but not all of their answers.\n{error}") from error
