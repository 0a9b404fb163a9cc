"""Files of traces, staged and checked, and then stored together or not at all."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from judgeflow.clock import now
from judgeflow.errors import JudgeflowError
from judgeflow.exchange.allowed_files import AllowedFiles
from judgeflow.exchange.changes import compare, overlook_redaction, report_problems
from judgeflow.exchange.reading.files import File
from judgeflow.exchange.reading.mapping import column_named, likely, map_columns, require
from judgeflow.exchange.reading.problems import Problems
from judgeflow.exchange.reading.table import Table, open_table, reading
from judgeflow.exchange.staging import TRACE_FIELDS, metadata_columns, staging_query
from judgeflow.schemas.layout import columns_of, holds_text
from judgeflow.schemas.options import IngestOptions
from judgeflow.schemas.results import Ingested
from judgeflow.schemas.rows import ForgottenRow, TraceContent, TraceRow
from judgeflow.sql import literal
from judgeflow.store.redaction import Redactor
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.traces import first_revision
from judgeflow.traces.messages import define_macros
from judgeflow.traces.rows import TRACE_COLUMNS, as_trace
from judgeflow.traces.transcript import transcript

_PREVIEWED = 3
# From all of the row, with a number for each repeat, since identical runs are still separate trials.
_DERIVED_IDS = """
    SELECT * EXCLUDE (base) REPLACE (concat(base, '-' || nullif(row_number() OVER (PARTITION BY base
    ORDER BY row), 1)) AS trace_id)
    FROM (SELECT *, md5(concat(content_hash, "time", "group", {dataset}))[:16] AS base FROM ({query}))
"""


class StagedTraces:
    """`folder` gets the traces as Parquet, already redacted."""

    def __init__(self, snapshot: Snapshot, folder: Path, options: IngestOptions, redactor: Redactor) -> None:
        self._snapshot, self._folder, self._options, self._redactor = snapshot, folder, options, redactor
        self._problems, self._allowed = Problems(), AllowedFiles([Path(one) for one in options.allow_files])
        self._files: list[File] = []
        self._everything = f"read_parquet({literal(folder / 'staged-*.parquet')}, hive_partitioning = false)"
        self.result = Ingested(
            dataset=options.dataset, added=0, unchanged=0, replaced=0, columns={}, metadata=[], dry_run=options.dry_run
        )
        define_macros(snapshot.connection)

    def stage(self, format_name: str, file: File | None) -> None:
        self._update(formats=list(dict.fromkeys([*self.result.formats, format_name])))
        if file is None:
            return
        connection, options = self._snapshot.connection, self._options
        answers, named = list(filter(None, [options.human, options.judge])), options.map or {}
        table = open_table(connection, file, [*TRACE_FIELDS, *named.values(), *answers], self._problems)
        mapped = _trace_columns(table, named)
        used = mapped | {f"answers {name}": column_named(table, name) for name in answers}
        query = staging_query(table, used, self._allowed.sql(connection, file.path.parent), connection, self._redactor)
        if "trace_id" not in mapped:
            query = _DERIVED_IDS.format(query=query, dataset=literal(options.dataset))
        if self._snapshot.has(ForgottenRow):
            query = _without_forgotten_text(query)
        staged = literal(self._folder / f"staged-{len(self._files)}.parquet")
        with reading(file):
            connection.execute(
                f"COPY (SELECT {len(self._files)} AS file, * FROM ({query})) TO {staged} "
                "(ROW_GROUP_SIZE_BYTES '32MB', COMPRESSION uncompressed)"
            )
        for name, column in mapped.items():
            if column in table.nested and name != "system":
                as_given = "time_text" if name == "time" else name
                if not self._snapshot.count(f'read_parquet({staged}) WHERE "{as_given}" NOT NULL'):
                    raise JudgeflowError(f"{file}: no row has a value at {column}. Check the path.")
        self._files.append(file)
        self._update(
            columns=self.result.columns | mapped,
            metadata=list(dict.fromkeys([*self.result.metadata, *metadata_columns(table, used)])),
            derived_ids=self.result.derived_ids or "trace_id" not in mapped,
        )

    def check(self) -> None:
        """Against each other and against the store. It raises every problem that was found."""
        if not self._files:
            return
        snapshot, connection = self._snapshot, self._snapshot.connection
        connection.execute(f"CREATE TEMP VIEW staged AS FROM {self._everything} ANTI JOIN forgotten USING (trace_id)")
        compare(connection, self._options.dataset)
        if self._redactor and not self._options.replace and snapshot.count("changes WHERE conflict IS NOT NULL"):
            overlook_redaction(connection, self._options.dataset, self._redactor)
        report_problems(connection, self._files, self._problems, replace=self._options.replace)
        self._problems.raise_any()
        total = snapshot.count("staged")
        added = snapshot.count("changes WHERE conflict IS NULL")
        replaced = snapshot.count("changes WHERE conflict IS NOT NULL")
        self._update(
            added=added,
            replaced=replaced,
            unchanged=total - added - replaced,
            forgotten=snapshot.count(self._everything) - total,
            files_opened=len(self._allowed.opened),
        )
        if self._options.dry_run:
            first = snapshot.rows(f"SELECT {TRACE_COLUMNS} FROM staged ORDER BY file, row LIMIT {_PREVIEWED}")
            self._update(preview={row["trace_id"]: transcript(as_trace(row)) for row in first})
        self._allowed.warn_of_unopened()

    def traces_by_row(self) -> Iterator[tuple[File, dict[int, TraceContent]]]:
        """Each with the hash that it will have in the store."""
        for number, file in enumerate(self._files):
            found = self._snapshot.rows(
                f"""
                SELECT row, trace_id, coalesce(kept.content_hash, given.content_hash) AS content_hash
                FROM (FROM {self._everything} WHERE file = {number}) given
                LEFT JOIN (FROM traces ANTI JOIN changes USING (trace_id)) kept USING (trace_id)
                """
            )
            yield file, {row.pop("row"): TraceContent(**row) for row in found}

    def store(self) -> None:
        result = self.result
        if not result.added and not result.replaced:
            return
        first = first_revision(self._snapshot)
        if result.replaced or result.unchanged:
            revision = f"coalesce(replacing_as, {first}) AS revision"
            changed = f"(SELECT s.*, {revision} FROM staged s JOIN changes USING (file, row))"
        else:
            changed = f"(SELECT *, {first} AS revision FROM staged)"
        names = [self._redactor.text(Path(file.name).name) or "" for file in self._files]
        self._snapshot.add_traces(
            f"""
            SELECT * EXCLUDE (file, row, problem, time_text), {literal(self._options.dataset)} AS dataset,
                [{", ".join(map(literal, names))}][file + 1] AS source, '{now()}' AS ingested_at
            FROM {changed}
            """
        )

    def _update(self, **values: object) -> None:
        self.result = self.result.model_copy(update=values)


def _trace_columns(table: Table, named: Mapping[str, str]) -> dict[str, str]:
    mapped = map_columns(table, TRACE_FIELDS, named)
    # Deriving ids beside a column of them would leave the user's labels with nothing to match.
    if "trace_id" not in named and likely(table, "trace_id"):
        require(table, mapped, "ingest", "trace_id")
    require(table, mapped, "ingest", "output", "input", "messages", "state", "output_1")
    if "messages" not in mapped and "system" not in named:
        mapped.pop("system", None)  # beside plain answers it often names the model, which would bias a judge
    return mapped


def _without_forgotten_text(query: str) -> str:
    """Staged files are in the store's folder, where a crash would leave them."""
    texts = [column.name for column in columns_of(TraceRow) if holds_text(column) and column.name != "source"]
    blanked = ", ".join(f'if(f.trace_id IS NULL, q."{name}", NULL) AS "{name}"' for name in texts)
    return f"SELECT q.* REPLACE ({blanked}) FROM ({query}) q LEFT JOIN forgotten f USING (trace_id)"
