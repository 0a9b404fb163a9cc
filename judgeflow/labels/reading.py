"""Reading from the store the values that `evidence` works on."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

import pyarrow as pa

from judgeflow.engine.columns import column_sql
from judgeflow.errors import JudgeflowError
from judgeflow.labels.choices import Seen, choices_of, with_skips
from judgeflow.labels.evidence import BY_VERDICT, HAND_PICKED, Choice, Frame, Place, Traffic
from judgeflow.labels.items import Tasks
from judgeflow.labels.listing import read_listings
from judgeflow.labels.sheets import with_parts
from judgeflow.sql import AMONG_IDS, Row, ids_table, literal
from judgeflow.store.labels import FIRST_LABELS, SAMPLE_SERVES, SKIPPED_TRACES, among_labelled, read_samples, read_skips
from judgeflow.store.scope import Scope
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.traces import ARRIVED_TRACES
from judgeflow.store.verdicts import Versioned, verdicts_of

_INPUTS_THAT_NAME_TASKS = 10
_LONG_AGO = datetime(1, 1, 2, tzinfo=UTC)


def read_seen(snapshot: Snapshot, criterion: str) -> dict[str, Seen]:
    def read(snapshot: Snapshot) -> dict[str, Seen]:
        found = snapshot.rows(
            f"""
            SELECT trace_id, dataset, arrived_at, coalesce("time", ingested_at) AS "time", l.outcome, l.labelled_at,
                f.labelled_at AS first_at, coalesce(f.sampling, $picked) AS sampling, coalesce(f.source, '') AS source
            FROM (
                FROM {ARRIVED_TRACES} WHERE trace_id IN (
                    SELECT trace_id FROM label_history WHERE criterion = $name
                    UNION SELECT trace_id FROM samples WHERE {SAMPLE_SERVES}
                    UNION SELECT trace_id FROM {SKIPPED_TRACES} WHERE criterion = $name
                )
            )
            LEFT JOIN (FROM {FIRST_LABELS} WHERE criterion = $name) f USING (trace_id, content_hash)
            LEFT JOIN (FROM {snapshot.whole_labels()} WHERE criterion = $name AND rule_is_current) l USING (trace_id)
            ORDER BY trace_id
            """,
            name=criterion,
            picked=HAND_PICKED,
        )
        return {
            row["trace_id"]: Seen(
                row["trace_id"],
                Place(row["dataset"], row["arrived_at"], row["time"]),
                row["outcome"],
                row["labelled_at"],
                row["first_at"],
                row["sampling"],
                row["source"],
            )
            for row in found
        }

    with among_labelled(snapshot):
        return snapshot.once(read, ("seen", criterion))


def read_choices(snapshot: Snapshot, criterion: str, grader: str) -> dict[str, Choice]:
    """`grader` is the likeliest to be the one that a sheet was drawn by, where the sheet does not say."""
    return snapshot.once(lambda snapshot: _read_choices(snapshot, criterion, grader), ("choices", criterion, grader))


def _read_choices(snapshot: Snapshot, criterion: str, grader: str) -> dict[str, Choice]:
    samples, skips = read_samples(snapshot, criterion), read_skips(snapshot, criterion)
    choices = choices_of(read_seen(snapshot, criterion), samples, skips)
    sheets = defaultdict(list)
    for choice in choices.values():
        if choice.sampling == BY_VERDICT and choice.sample is None:
            sheets[choice.frame].append(choice)
    for frame, members in sheets.items():
        if version := _drawn_by(snapshot, criterion, grader, frame, [choice.trace_id for choice in members]):
            choices |= _with_probabilities(snapshot, replace(frame, by=version), members)
    return with_parts(choices, read_listings(snapshot, choices))


def any_by_verdict(snapshot: Snapshot, criterion: str, trace_ids: Collection[str]) -> bool:
    """Whether some were drawn by verdict, and so hold more of a grader's fails than the traffic does."""
    seen = read_seen(snapshot, criterion)
    return any(seen[trace_id].sampling == BY_VERDICT for trace_id in trace_ids)


class Chosen(NamedTuple):
    """What a label records of how its trace was chosen."""

    sampling: str
    sample: str | None = None


def how_chosen(snapshot: Snapshot, criterion: str) -> dict[str, Chosen]:
    """For each trace that has had a label, was skipped or is in a sample, by whichever came first."""
    seen = with_skips(read_seen(snapshot, criterion), read_skips(snapshot, criterion))
    found = {trace_id: Chosen(one.sampling) for trace_id, one in seen.items() if one.first_at}
    for sample in reversed(read_samples(snapshot, criterion)):
        for one in filter(None, (seen.get(drawn.trace_id) for drawn in sample.traces)):
            if sample.drawn_at <= (one.first_at or sample.drawn_at):
                found[one.trace_id] = Chosen(sample.method, sample.sample)
    return found


def task_sql(snapshot: Snapshot, column: str | None = None) -> str:
    """SQL for the task that a trace tries: that column, else its group, else its input."""
    if column:
        return column_sql(snapshot, column)
    return 'coalesce("group", md5(input))' if inputs_vary(snapshot) else '"group"'


def inputs_vary(snapshot: Snapshot) -> bool:
    """A few inputs that all traces share are boilerplate, and no tasks."""
    return snapshot.once(_distinct_inputs) >= _INPUTS_THAT_NAME_TASKS


def read_tasks(snapshot: Snapshot, trace_ids: Collection[str], column: str | None = None) -> Tasks:
    snapshot.register("with_tasks", ids_table(trace_ids))
    query = f"SELECT trace_id, {task_sql(snapshot, column)} AS task FROM traces SEMI JOIN with_tasks USING (trace_id)"
    with snapshot.narrowed(Scope(trace_ids=ids_table(trace_ids), versions=())):
        return {row["trace_id"]: row["task"] for row in snapshot.rows(query) if row["task"] is not None}


class Census:
    """Counts traces by their place, as finely as the frames of these choices need."""

    def __init__(self, snapshot: Snapshot, choices: Mapping[str, Choice]) -> None:
        self._snapshot, self._choices = snapshot, choices
        frames = {choice.frame for choice in choices.values() if choice.is_drawn}
        self._frames = frames | {frame.part for frame in frames if frame.part}
        self._traits = dict(self._traits_sql())

    def of_every_trace(self, grader: Versioned) -> tuple[Traffic, dict[str, Choice]]:
        """Those that the grader applies to, with its verdict where it has given one."""
        return self.of(
            f"""(
                SELECT trace_id, dataset, arrived_at, coalesce("time", ingested_at) AS "time",
                    coalesce(outcome, status) AS verdict, 1 AS counts_for, true AS is_counted
                FROM {ARRIVED_TRACES} LEFT JOIN {verdicts_of(grader)} USING (trace_id, content_hash)
                WHERE status IS DISTINCT FROM 'not_applicable'
            )"""
        )

    def of(self, source: str) -> tuple[Traffic, dict[str, Choice]]:
        """The traffic, and the choices within it. `source` has the columns that `of_every_trace` selects."""
        frames = self._frames
        self._register("arrivals", {at for frame in frames for at in (frame.arrived_since, frame.arrived_before)})
        self._register("times", {at for frame in frames for at in (frame.since, frame.until)})
        self._snapshot.register("chosen", ids_table(self._choices))
        joins = " ".join(
            f"LEFT JOIN ({sql}) t{number} USING (trace_id)" for number, sql in enumerate(self._traits.values())
        )
        values = ", ".join(f"t{number}.trait" for number in range(len(self._traits)))
        placed = f"(SELECT s.*, [{values}]::VARCHAR[] AS traits FROM {source} s {joins})"
        counted = self._snapshot.rows(
            f"""
            SELECT dataset, min(arrived_at) AS arrived_at, min("time") AS "time", traits, verdict, counts_for,
                count(*) AS traces
            FROM {placed} p ASOF JOIN arrivals a ON p.arrived_at >= a.cut ASOF JOIN times t ON p."time" >= t.cut
            WHERE is_counted GROUP BY dataset, a.cut, t.cut, traits, verdict, counts_for ORDER BY ALL
            """
        )
        chosen = self._snapshot.rows(f"FROM {placed} SEMI JOIN chosen USING (trace_id) ORDER BY trace_id")
        return (
            Counter({self._place(row): row["traces"] for row in counted}),
            {row["trace_id"]: replace(self._choices[row["trace_id"]], place=self._place(row)) for row in chosen},
        )

    def _place(self, row: Row) -> Place:
        traits = frozenset(pair for pair in zip(self._traits, row["traits"], strict=True) if pair[1] is not None)
        return Place(row["dataset"], row["arrived_at"], row["time"], traits, row["verdict"], float(row["counts_for"]))

    def _register(self, name: str, cuts: set[datetime | None]) -> None:
        column = pa.array([_LONG_AGO, *filter(None, cuts)], pa.timestamp("us", tz="UTC"))
        self._snapshot.register(name, pa.table({"cut": column}))

    def _traits_sql(self) -> list[tuple[str, str]]:
        found = [(frame.by, _first_verdicts(frame.by)) for frame in self._frames if frame.by]
        wanted = defaultdict(list)
        for column, value in filter(None, (frame.only for frame in self._frames)):
            wanted[column].append(literal(value))
        for column, values in wanted.items():
            try:
                sql = f"coalesce({column_sql(self._snapshot, column)}, '')"
            except JudgeflowError:
                continue  # every trace that had it is gone
            found.append((column, f"SELECT trace_id, {sql} AS trait FROM traces WHERE trait IN ({', '.join(values)})"))
        return sorted(found)


def _distinct_inputs(snapshot: Snapshot) -> int:
    """Up to the number that matters, which a few of the files mostly show."""
    inputs = f"(SELECT DISTINCT input FROM traces LIMIT {_INPUTS_THAT_NAME_TASKS})"
    with among_labelled(snapshot):
        found = snapshot.count(inputs)
    with snapshot.narrowed(Scope()):
        return found if found == _INPUTS_THAT_NAME_TASKS else snapshot.count(inputs)


def _first_verdicts(version: str) -> str:
    """A probe's name has a slash in it."""
    return f"""
        SELECT trace_id, arg_min(coalesce(outcome, status), (status = 'error', graded_at)) AS trait
        FROM verdict_history SEMI JOIN traces USING (trace_id, content_hash)
        WHERE version = {literal(version)} AND grader NOT LIKE '%/%' GROUP BY 1
    """


def _drawn_by(snapshot: Snapshot, criterion: str, grader: str, frame: Frame, trace_ids: list[str]) -> str | None:
    """Take a version that had graded them and others by then, or else the first to."""
    found = snapshot.column(
        f"""
        SELECT version FROM (SELECT *, {AMONG_IDS} AS is_labelled FROM verdicts)
        SEMI JOIN (FROM traces WHERE dataset = $dataset) USING (trace_id)
        SEMI JOIN (FROM graders WHERE criterion = $criterion) USING (grader, version)
        GROUP BY grader, version
        HAVING count(*) FILTER (is_labelled) >= 0.9 * len($ids)
            AND bool_or(trace_id NOT IN (SELECT trace_id FROM label_history WHERE criterion = $criterion))
        ORDER BY min(graded_at) > $labelled_at, grader <> $name, abs(epoch(min(graded_at) - $labelled_at)) LIMIT 1
        """,
        ids=trace_ids,
        dataset=frame.dataset,
        criterion=criterion,
        name=grader,
        labelled_at=frame.arrived_before,
    )
    return str(found[0]) if found else None


def _with_probabilities(snapshot: Snapshot, frame: Frame, members: list[Choice]) -> dict[str, Choice]:
    """A sheet records none, so they are its share of the traces that had each verdict."""
    strata = snapshot.rows(
        f"""
        SELECT count(*) AS traces, list(trace_id) FILTER ({AMONG_IDS}) AS drawn
        FROM ({_first_verdicts(frame.by or "")})
        SEMI JOIN (FROM {ARRIVED_TRACES} WHERE dataset = $dataset AND arrived_at < $before) USING (trace_id)
        GROUP BY trait
        """,
        ids=[choice.trace_id for choice in members],
        dataset=frame.dataset,
        before=frame.arrived_before,
    )
    chances = {trace_id: len(row["drawn"]) / row["traces"] for row in strata for trace_id in row["drawn"] or ()}
    return {
        choice.trace_id: replace(choice, frame=frame, probability=chances[choice.trace_id])
        if choice.trace_id in chances
        else choice.for_itself()
        for choice in members
    }
