"""Files of traces, staged and checked, and then stored together or not at all."""

import shlex
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from judgeflow.clock import now
from judgeflow.errors import JudgeflowError
from judgeflow.exchange import rereading
from judgeflow.exchange.allowed_files import AllowedFiles
from judgeflow.exchange.changes import (
    compare,
    overlook_annotations,
    overlook_answers,
    overlook_redaction,
    overlook_where_recordings_are,
    report_problems,
    settle_arrivals,
)
from judgeflow.exchange.ids import beside_recorded, with_derived_ids, with_stored_ids
from judgeflow.exchange.importers.registry import TABLE
from judgeflow.exchange.reading.files import File
from judgeflow.exchange.reading.mapping import annotator_column, answer_columns, likely, require
from judgeflow.exchange.reading.problems import Problems
from judgeflow.exchange.reading.table import Table, open_tables, reading
from judgeflow.exchange.recordings import StagedRecordings
from judgeflow.exchange.staging import (
    CONTENT_FIELDS,
    TRACE_FIELDS,
    fields_in,
    has_content,
    metadata_columns,
    staging_query,
)
from judgeflow.exchange.unread import not_understood
from judgeflow.progress import warn
from judgeflow.render.wording import sentences
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.layout import columns_of, holds_text
from judgeflow.schemas.options import IngestOptions
from judgeflow.schemas.results import Ingested
from judgeflow.schemas.rows import ForgottenRow, TraceContent, TraceRow
from judgeflow.sql import literal
from judgeflow.store.redaction import Redactor
from judgeflow.store.scope import Scope
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.traces import first_revision
from judgeflow.traces.messages.columns import READER
from judgeflow.traces.rows import TRACE_COLUMNS, as_trace
from judgeflow.traces.transcript import transcript

_PREVIEWED = 3
_NAMING_FILES = "staged WHERE NOT regexp_matches(attachments[1], '^(data|media|https?):')"
OF_A_LABEL = ("annotator", "note")
_ONLY_STAGED = "file, row, problem, time_text, id_as_given, annotator, run_hash, is_partly_unread"


class StagedTraces:
    """`folder` gets the traces as Parquet, already redacted.

    Traces that `are_live` come with nobody there to mend a file, so a bad one is left out and holds up no other.
    """

    def __init__(
        self, snapshot: Snapshot, folder: Path, options: IngestOptions, redactor: Redactor, *, are_live: bool
    ) -> None:
        self._are_live = are_live
        self._snapshot, self._folder, self._options, self._redactor = snapshot, folder, options, redactor
        self._problems, self._recordings = Problems(), StagedRecordings(folder)
        self._allowed = AllowedFiles([Path(one) for one in options.allow_files], self._recordings)
        self._files: list[File] = []
        self._like_recordings: set[str] = set()  # columns that were not mapped
        self._logs: list[int] = []  # the places of those files that were converted from logs
        self._answers: set[str] = set()  # the columns of labels and verdicts
        self._annotators: set[str] = set()  # and those that say who gave a label
        self._floats_as_text = 0  # rows of a sheet whose output is 4 and whose reference is 4.0
        self._everything = f"read_parquet({literal(folder / 'staged-*.parquet')}, hive_partitioning = false)"
        self.result = Ingested(
            dataset=options.dataset, added=0, unchanged=0, replaced=0, columns={}, metadata=[], dry_run=options.dry_run
        )

    def stage(self, format_name: str, files: Sequence[File], advance: Callable[[int], None]) -> None:
        self._update(formats=list(dict.fromkeys([*self.result.formats, format_name])))
        options, start = self._options, len(self._files)
        expected = [*TRACE_FIELDS, *(options.map or {}).values(), *options.answer_columns]
        for table in open_tables(self._snapshot.connection, files, expected, self._problems, self._use_of):
            self._stage_table(table)
            advance(len(table.files))
        if format_name != TABLE:
            self._logs += range(start, len(self._files))

    def _use_of(self, table: Table) -> Hashable:
        folder = table.file.folder if self._options.allow_files else None
        return tuple(self._columns_used(table).items()), self._answers_in(table), folder

    def _answers_in(self, table: Table) -> tuple[str, ...]:
        return (*answer_columns(table, self._options.humans), *answer_columns(table, self._options.judges))

    def _columns_used(self, table: Table) -> dict[str, str]:
        options, named = self._options, self._options.map or {}
        of_labels = {field: name for field, name in named.items() if field in OF_A_LABEL and options.humans}
        used = _trace_columns(table, {field: name for field, name in named.items() if field not in of_labels})
        if of_labels and len(options.humans) > 1:
            raise JudgeflowError(
                f"--map {next(iter(of_labels))}=... goes with one --human. With several, each column is one person's."
            )
        if len(options.humans) == 1 and (who := annotator_column(table, of_labels, self._answers_in(table))):
            used["annotator"] = who
        return used

    def _stage_table(self, table: Table) -> None:
        snapshot, connection, used = self._snapshot, self._snapshot.connection, self._columns_used(table)
        mapped = {field: column for field, column in used.items() if field in TRACE_FIELDS}
        if "attachments" not in mapped and (column := likely(table, "attachments")) and column not in used.values():
            self._like_recordings.add(column)
        answers, files = self._answers_in(table), self._allowed.sql(connection, table.file.folder)
        metadata = metadata_columns(table, used, answers)
        query = staging_query(table, used, metadata, files, connection, self._redactor)
        if "trace_id" in mapped:
            query = with_stored_ids(snapshot, query)
        else:
            query = with_derived_ids(query, self._options.dataset, by_annotation="annotator" in used)
        query = self._recordings.moved_out(connection, query)
        if snapshot.has(ForgottenRow):
            query = _without_forgotten_text(query)
        staged = literal(self._folder / f"staged-{len(self._files)}.parquet")
        with reading(table):
            connection.execute(
                f"COPY (SELECT part + {len(self._files)} AS file, * EXCLUDE (part) FROM ({query})) TO {staged} "
                "(ROW_GROUP_SIZE_BYTES '32MB', COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 0)"
            )
        if self._recordings.failed_write:
            raise self._recordings.failed_write
        for name, column in mapped.items():
            if column in table.nested and name != "system":
                as_given = "time_text" if name == "time" else name
                if not snapshot.count(f'read_parquet({staged}) WHERE "{as_given}" NOT NULL'):
                    raise JudgeflowError(f"{table.file}: no row has a value at {column}. Check the path.")
        if "reference" in mapped and table.columns[mapped["reference"]].type == "CELL":
            self._floats_as_text += snapshot.count(
                f"read_parquet({staged}) WHERE reference[1] = output || '.0' AND regexp_full_match(output, '-?[0-9]+')"
            )
        self._files += table.files
        self._answers.update(answers)
        if "annotator" in used:
            self._annotators.add(used["annotator"])
        self._update(
            columns=self.result.columns | mapped,
            metadata=list(dict.fromkeys([*self.result.metadata, *metadata])),
            derived_ids=self.result.derived_ids or "trace_id" not in mapped,
        )

    def check(self, given: Sequence[File]) -> None:
        """Against each other and against the store. It raises every problem. `given` are the user's own files."""
        if not self._files:
            return
        snapshot = self._snapshot
        named = beside_recorded(snapshot, self._everything, self._live_source) if self._are_live else self._everything
        snapshot.connection.execute(f"CREATE TEMP VIEW staged AS FROM {named} ANTI JOIN forgotten USING (trace_id)")
        staged_ids = cache(lambda: snapshot.arrow("SELECT trace_id FROM staged WHERE trace_id NOT NULL"))
        with snapshot.narrowed(Scope(trace_ids=staged_ids, with_irregular=True)):
            self._check(given)

    def _check(self, given: Sequence[File]) -> None:
        snapshot, connection, options = self._snapshot, self._snapshot.connection, self._options
        compare(connection, options.dataset)
        notes = self._compare_readings(given) if snapshot.has(TraceRow) and rereading.has_old_traces(connection) else []
        if not options.replace and snapshot.count("changes WHERE conflict IS NOT NULL"):
            self._overlook_what_is_no_change()
        if self._are_live:
            left_out = self._settle_live_ones(notes)
        else:
            report_problems(connection, self._files, self._problems, replace=options.replace)
            self._problems.raise_any()
            left_out = 0
        total = snapshot.count("staged")
        added = snapshot.count("changes WHERE conflict IS NULL")
        replaced = snapshot.count("changes WHERE conflict IS NOT NULL")
        # A trace's other annotations are not traces that were stored already.
        annotations = snapshot.count("staged ANTI JOIN firsts USING (file, row) WHERE annotator NOT NULL")
        if self._floats_as_text:
            notes.append(Reason(Why.FLOATS_AS_TEXT, rows=self._floats_as_text))
        if annotations and self.result.derived_ids:
            notes.append(Reason(Why.ROWS_JOINED, rows=annotations))
        self._update(
            added=added,
            replaced=replaced,
            unchanged=total - added - replaced - annotations - left_out,
            forgotten=snapshot.count(self._everything) - total,
            files_opened=len(self._allowed.opened),
            notes=sentences([*notes, *self._count_unread()]),
        )
        if options.dry_run:
            first = snapshot.rows(
                f"SELECT {TRACE_COLUMNS} FROM staged SEMI JOIN firsts USING (file, row) ORDER BY file, row "
                f"LIMIT {_PREVIEWED}"
            )
            self._update(preview={row["trace_id"]: transcript(as_trace(row)) for row in first})
        self._allowed.warn_of_unopened()
        for column in sorted(self._like_recordings):
            flag = shlex.quote(f"attachments={column}")
            warn(f'the column "{column}" is read as metadata. If it holds recordings, add --map {flag}.')
        if "attachments" in self.result.columns and not options.allow_files and snapshot.count(_NAMING_FILES):
            warn("attachments are named by their paths, and none is opened without --allow-files DIR.")

    @property
    def _live_source(self) -> str:
        return self._sources(self._files)[0]

    def _settle_live_ones(self, notes: list[Reason]) -> int:
        """Returns how many are left out, and adds why to the notes."""
        snapshot = self._snapshot
        if kept := settle_arrivals(snapshot.connection, self._options.dataset, self._live_source):
            notes.append(Reason(Why.ARRIVED_DIFFERENT, traces=kept))
        if bad := snapshot.rows("SELECT trace_id, problem FROM staged WHERE problem NOT NULL"):
            notes.append(
                Reason(Why.ARRIVED_BAD, traces=len(bad), trace_id=bad[0]["trace_id"], problem=bad[0]["problem"])
            )
        return kept + len(bad)

    def _overlook_what_is_no_change(self) -> None:
        connection, dataset = self._snapshot.connection, self._options.dataset
        if self._redactor:
            overlook_redaction(connection, dataset, self._redactor)
        if self._allowed.opened:
            overlook_where_recordings_are(connection, dataset)
        for column in self._annotators:
            overlook_annotations(connection, dataset, column)
        if self._answers:
            overlook_answers(connection, dataset, self._answers)

    def _compare_readings(self, given: Sequence[File]) -> list[Reason]:
        connection, options = self._snapshot.connection, self._options
        differing = rereading.compare_readings(connection, options.dataset, self._logs, replace=options.replace)
        self._update(reads_differently=differing)
        notes = rereading.reads_differently(connection) if differing and not options.replace else []
        if self._logs or self.result.derived_ids:
            notes += rereading.stored_under_other_ids(
                connection, options.dataset, self._sources([*given, *self._files])
            )
        return notes

    def _count_unread(self) -> list[Reason]:
        if not (traces := self._snapshot.count("(SELECT DISTINCT trace_id FROM staged WHERE is_partly_unread)")):
            return []
        found, unnamed = not_understood(self._snapshot.connection)
        self._update(partly_unread=traces, not_understood=found)
        each = (
            Reason(Why.NOT_UNDERSTOOD, name=one.name, traces=one.traces, trace_id=one.trace_id, example=one.example)
            for one in found
        )
        more = [Reason(Why.MORE_NOT_UNDERSTOOD, names=unnamed)] if unnamed else []
        return [Reason(Why.PARTLY_UNREAD, traces=traces), *each, *more]

    def _sources(self, files: Sequence[File]) -> list[str]:
        return [self._redactor.text(Path(file.name).name) or "" for file in files]

    def traces_by_row(self) -> Iterator[tuple[File, dict[int, TraceContent]]]:
        """Each with the hash that it will have in the store."""
        for number, file in enumerate(self._files):
            found = self._snapshot.rows(
                f"""
                SELECT given.row, trace_id, coalesce(c.content_hash, t.content_hash, given.content_hash) AS content_hash
                FROM (FROM {self._everything} WHERE file = {number}) given
                LEFT JOIN changes c USING (trace_id) LEFT JOIN traces t USING (trace_id)
                """
            )
            yield file, {row.pop("row"): TraceContent(**row) for row in found}

    def store(self) -> None:
        result = self.result
        # With --replace those of unchanged traces too, which mends one that the store has lost.
        self._recordings.store(
            self._snapshot, "staged" if self._options.replace else "staged SEMI JOIN changes USING (file, row)"
        )
        if not result.added and not result.replaced:
            return
        first = first_revision(self._snapshot)
        if self._snapshot.count("staged") > result.added:
            revision = f"coalesce(replacing_as, {first}) AS revision"
            changed = f"""(
                SELECT s.* REPLACE (c.content_hash AS content_hash), {revision}
                FROM staged s JOIN changes c USING (file, row)
            )"""
        else:
            changed = f"(SELECT *, {first} AS revision FROM staged)"
        self._snapshot.add_traces(
            f"""
            SELECT * EXCLUDE ({_ONLY_STAGED}), {literal(self._options.dataset)} AS dataset, {READER} AS reader,
                [{", ".join(map(literal, self._sources(self._files)))}][file + 1] AS source, '{now()}' AS ingested_at
            FROM {changed}
            """
        )

    def _update(self, **values: object) -> None:
        self.result = self.result.model_copy(update=values)


def _trace_columns(table: Table, named: Mapping[str, str]) -> dict[str, str]:
    mapped = fields_in(table, named)
    # Deriving ids beside a column of them would leave the user's labels with nothing to match.
    if "trace_id" not in named and likely(table, "trace_id"):
        require(table, mapped, "ingest", "trace_id")
    if not has_content(table, mapped, named):
        require(table, mapped, "ingest", *CONTENT_FIELDS)
    return mapped


def _without_forgotten_text(query: str) -> str:
    """Staged files are in the store's folder, where a crash would leave them."""
    texts = [column.name for column in columns_of(TraceRow) if holds_text(column) and column.name != "source"]
    blanked = ", ".join(f'if(f.trace_id IS NULL, q."{name}", NULL) AS "{name}"' for name in texts)
    return f"SELECT q.* REPLACE ({blanked}) FROM ({query}) q LEFT JOIN forgotten f USING (trace_id)"
