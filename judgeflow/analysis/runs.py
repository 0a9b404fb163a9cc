"""A set of traces with one version's verdicts, counted by task."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from judgeflow.digest import digest
from judgeflow.engine.columns import column_sql
from judgeflow.engine.selection import Selection, has_dataset, select
from judgeflow.errors import JudgeflowError, counted, suggest
from judgeflow.graders.base import AnyGrader
from judgeflow.labels.reading import inputs_vary
from judgeflow.render.wording import words
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.results import Estimate, GraderStatus, Trials
from judgeflow.sql import literal
from judgeflow.stats.intervals import Interval, minus, share
from judgeflow.stats.tasks import any_and_all_of
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.traces import ARRIVED_TRACES, among
from judgeflow.store.verdicts import verdicts_of

_FEWEST_IN_A_SAMPLE, _MOST_TRIALS = 20, 10
_NOTICEABLE_SHARE, _SURE_GAP = 0.05, 0.02
_MOST_TASKS = 0.9


class CannotTell(JudgeflowError):
    """The verdicts are not fit to decide on."""


@dataclass(frozen=True)
class Runs:
    """`names` are datasets or, with `by`, values of that column. `task` is the column that pairs traces."""

    names: tuple[str, ...]
    by: str | None = None
    dataset: str | None = None
    task: str | None = None

    @property
    def candidate(self) -> "Runs":
        return replace(self, names=self.names[-1:])

    def column(self, snapshot: Snapshot) -> str | None:
        """`by`, or else `system` where the names are of systems and not of datasets."""
        if self.by or any(has_dataset(snapshot, name) for name in self.names):
            return self.by
        return "system" if snapshot.count("traces WHERE metadata ->> 'system' = $name", name=self.names[0]) else None

    def selections(self, snapshot: Snapshot) -> list[Selection]:
        if (by := self.column(snapshot)) is None:
            return [Selection(dataset=name) for name in self.names]
        column = column_sql(snapshot, by)
        values = [value for value in distinct(snapshot, "traces", column) if value]
        if name := next((name for name in self.names if name not in values), None):
            raise JudgeflowError(f'No trace has "{name}" in {by}. {suggest(name, values[:50])}')
        return [Selection(dataset=self.dataset, where=f"{column} = {literal(name)}") for name in self.names]

    def only(self, snapshot: Snapshot) -> tuple[str, str] | None:
        """The column and the value that pick out the last run, unless it is a dataset."""
        return (by, self.names[-1]) if (by := self.column(snapshot)) else None

    def with_tasks(self, snapshot: Snapshot) -> "Runs":
        """A few inputs pass for boilerplate, unless the runs have them in different shares: then they are tasks."""
        if self.task or len(self.names) < 2 or inputs_vary(snapshot):
            return self
        a, b = (_count_inputs(snapshot, selection) for selection in self.selections(snapshot))
        are_tasks = a.keys() & b.keys() and (_has_more_of_one(a, b) or _has_more_of_one(b, a))
        return replace(self, task="input") if are_tasks else self

    def key(self, snapshot: Snapshot) -> str:
        """The same for the same runs, in either order."""
        return digest(sorted(one.model_dump_json(include={"dataset", "where"}) for one in self.selections(snapshot)))


def _count_inputs(snapshot: Snapshot, selection: Selection) -> Counter[str]:
    """Among the traces with no group to name their task."""
    snapshot.register("selected", select(snapshot, selection, ""))
    query = """
        SELECT md5(input) AS input, count(*) AS traces
        FROM traces SEMI JOIN selected USING (trace_id) WHERE "group" IS NULL AND input NOT NULL GROUP BY 1
    """
    with among(snapshot, "selected"):
        return Counter({row["input"]: row["traces"] for row in snapshot.rows(query)})


def _has_more_of_one(run: Counter[str], other: Counter[str]) -> bool:
    """Whether some input is missing from the other run, or surely rarer there."""
    for text, traces in run.items():
        if not other[text] and traces >= _NOTICEABLE_SHARE * run.total():
            return True
        if minus(share(traces, run.total()), share(other[text], other.total())).low > _SURE_GAP:
            return True
    return False


@dataclass(frozen=True)
class Counts:
    """An entry for each task."""

    tasks: pa.Array
    hits: NDArray[np.int64]
    answered: NDArray[np.int64]
    errors: NDArray[np.int64]

    @property
    def traces(self) -> int:
        return int(self.answered.sum() + self.errors.sum())

    @property
    def observed(self) -> float | None:
        return float(self.hits.sum() / self.answered.sum()) if self.answered.any() else None

    def trials(self) -> list[Trials]:
        """For each k that most tasks have that many answered trials for."""
        found = []
        for k in range(1, _MOST_TRIALS + 1):
            if not (enough := self.answered >= k).any() or enough.mean() < _MOST_TASKS:
                break
            at_k, hat_k = any_and_all_of(k, self.hits[enough], self.answered[enough])
            found.append(Trials(k=k, tasks=int(enough.sum()), pass_at_k=at_k, pass_hat_k=hat_k))
        return found if len(found) > 1 else []


def load_run(
    snapshot: Snapshot, table: str, grader: AnyGrader, selection: Selection, task: str, part: str = "NULL"
) -> list[Reason]:
    """Make a table of the traces and their verdicts, and return notes. `task` and `part` are SQL.

    If only a sample of them is graded, it has that sample. The table with `_whole` after its name has them all.
    """
    if grader.sources.criterion(grader.config.criterion).pairwise:
        raise JudgeflowError(f"{grader.name} compares pairs, so it has no pass rate. Use `judgeflow rank`.")
    snapshot.register("selected", select(snapshot, selection, ""))
    if_ungraded = "'error'" if grader.is_imported else "NULL"
    with among(snapshot, "selected"):
        snapshot.connection.execute(
            f"""
            CREATE OR REPLACE TEMP TABLE {table}_whole AS
            SELECT t.*, coalesce(v.outcome, v.status, 'error') AS state, v.category, v.details,
                v.status IS NULL AS ungraded,
                coalesce(v.outcome, v.status, {if_ungraded}) AS verdict, true AS is_counted
            FROM (
                SELECT trace_id, content_hash, coalesce({task}, 'trace ' || trace_id) AS task,
                    {part}::VARCHAR AS part, dataset, coalesce("time", ingested_at) AS "time", arrived_at
                FROM {ARRIVED_TRACES} SEMI JOIN selected USING (trace_id)
            ) t LEFT JOIN {verdicts_of(grader)} v USING (trace_id, content_hash)
            WHERE v.status IS DISTINCT FROM 'not_applicable';
            CREATE OR REPLACE TEMP VIEW {table} AS FROM {table}_whole WHERE is_counted
            """
        )
    if not (total := snapshot.count(table)):
        raise CannotTell(f"No trace that {grader.name} applies to was selected. Check the dataset and the window.")
    selected = snapshot.count("selected")
    exempt = Reason(Why.DOES_NOT_APPLY, traces=selected - total, selected=selected, grader=grader.name)
    return [*([exempt] if selected > total else []), *_allow_for_ungraded(snapshot, table, grader, selection)]


def _allow_for_ungraded(snapshot: Snapshot, table: str, grader: AnyGrader, selection: Selection) -> list[Reason]:
    total = snapshot.count(table)
    if not (ungraded := snapshot.count(f"{table} WHERE ungraded")):
        return []
    lacking = f"{ungraded:,} of {counted(total, 'trace')} have no verdict from {grader.address}"
    others = f"verdicts SEMI JOIN (FROM {table} WHERE ungraded) USING (trace_id) WHERE grader = $name"
    with among(snapshot, "selected"):
        mixed = snapshot.count(others, name=grader.name)
    if mixed:
        lacking += ", and verdicts of its other versions cannot be mixed with its own"
    if grader.is_imported:
        if mixed:
            raise CannotTell(f"{lacking}. Import them under one revision.")
        return [Reason(Why.UNGRADED_ARE_ERRORS, ungraded=ungraded, traces=total, address=grader.address)]
    if sampled := _keep_sample(snapshot, table, total - ungraded):
        return [Reason(Why.RESTS_ON_A_SAMPLE, sampled=sampled, traces=total)]
    dataset = f" --dataset {selection.dataset}" if selection.dataset else ""
    raise CannotTell(
        f"{lacking}. First run `judgeflow grade {grader.reference}{dataset}`, with --sample N to pay for fewer."
    )


def _keep_sample(snapshot: Snapshot, table: str, graded: int) -> int:
    """`grade --sample` takes traces in hash order. Other graded traces were chosen, and would bias the rate."""
    first_gap = f"(SELECT min(md5(trace_id)) FROM {table} WHERE ungraded)"
    sampled = snapshot.count(f"{table} WHERE md5(trace_id) < {first_gap}")
    # When most are graded, the few that are not make a gap early on, and the right remedy is to grade them.
    if sampled < max(_FEWEST_IN_A_SAMPLE, graded / 4):
        return 0
    snapshot.connection.execute(f"UPDATE {table}_whole SET is_counted = false WHERE md5(trace_id) >= {first_gap}")
    return sampled


def trials_lacking(snapshot: Snapshot, *, are_named: bool) -> tuple[int, int]:
    """How many trials of their shared tasks the run in `b` lacks beside that in `a`, and how many it should have.

    It may have fewer trials of every task. Tasks that are not named have trials only if `a` has as many of each.
    """
    found = snapshot.arrow(
        """
        SELECT a.trials, b.trials FROM (SELECT task, count(*) AS trials FROM a_whole GROUP BY 1) a
        JOIN (SELECT task, count(*) AS trials FROM b_whole GROUP BY 1) b USING (task)
        """
    )
    a, b = (column.to_numpy() for column in found.columns)
    expected = np.minimum(a, np.quantile(b, _MOST_TASKS, method="lower"))
    are_trials = are_named or np.mean(a == np.median(a)) >= _MOST_TASKS
    return int(np.maximum(expected - b, 0).sum()) if are_trials else 0, int(expected.sum())


def count_by_task(snapshot: Snapshot, source: str, state: str = "state") -> Counts:
    """`state` is SQL that gives pass, fail or error. A trace with any other is left out."""
    found = snapshot.arrow(
        f"""
        SELECT task, count_if(said = 'pass')::BIGINT, count_if(said <> 'error')::BIGINT,
            count_if(said = 'error')::BIGINT
        FROM (SELECT task, {state} AS said FROM {source}) WHERE said IN ('pass', 'fail', 'error') GROUP BY task
        """
    )
    return Counts(found[0].combine_chunks(), *(column.to_numpy() for column in found.columns[1:]))


def distinct(snapshot: Snapshot, source: str, sql: str) -> list[str | None]:
    return [row["value"] for row in snapshot.rows(f"SELECT DISTINCT {sql} AS value FROM {source} ORDER BY 1")]


def distrust(status: GraderStatus) -> str | None:
    if status.lacks_trust:
        return words(Reason(Why.NOT_TRUSTED, grader=status.grader, trust=status.trust, reason=status.reason))
    return status.warning


def stated(interval: Interval | None) -> Estimate:
    return Estimate(**interval._asdict()) if interval else Estimate()
