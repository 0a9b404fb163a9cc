"""Ranking the ways in which runs fail, by a grader's verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass

from judgeflow.analysis.runs import CannotTell, count_by_task, distrust, load_run, stated
from judgeflow.clock import now
from judgeflow.engine.selection import Selection
from judgeflow.graders.base import AnyGrader
from judgeflow.improve.causes import causes_of
from judgeflow.labels.exploring import OPEN_TO_VIEW
from judgeflow.labels.reading import task_sql
from judgeflow.project.workspace import Workspace
from judgeflow.render.failures import mode_name
from judgeflow.render.wording import command, sentences
from judgeflow.schemas.decisions import Action, NextStep, Reason, Why
from judgeflow.schemas.results import FailureMode, FailureModes, GraderStatus, Quoted, TimeWindow
from judgeflow.sql import literal
from judgeflow.stats.intervals import Interval, minus, share
from judgeflow.stats.tasks import clustered
from judgeflow.store.labels import spelling_sql
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.traces import among
from judgeflow.trust.history import read_history
from judgeflow.trust.status import status_of

_MOST_MODES = 50

Mode = tuple[str | None, str | None]  # a check, and the spelling of a category


@dataclass(frozen=True)
class _Tallied:
    """`table` is a run from `load_run`. That with `_modes` after its name has a row for each fail and cause."""

    table: str
    window: TimeWindow
    counts: dict[Mode, int]
    categories: dict[Mode, str | None]
    notes: Sequence[Reason]


def window_before(selection: Selection) -> Selection | None:
    """One as long as the selection's, which ends where that begins."""
    if selection.since is None:
        return None
    length = (selection.until or now()) - selection.since
    return selection.model_copy(update={"since": selection.since - length, "until": selection.since})


def rank_failures(
    workspace: Workspace, grader: AnyGrader, selection: Selection, earlier: Selection | None, examples: int
) -> FailureModes:
    with workspace.snapshot() as snapshot:
        seen, before = _count(snapshot, "present", grader, selection), None
        notes = list(seen.notes)
        try:
            before = _count(snapshot, "previous", grader, earlier) if earlier else None
        except CannotTell:
            notes.append(Reason(Why.NO_WINDOW_BEFORE))
        if before and not before.window.answered:
            before = None
        ranked = list(dict.fromkeys([*seen.counts, *(before.counts if before else ())])) if seen.window.answered else []
        shown = _examples(snapshot, examples)
        notes += _assigned(snapshot, grader)
        modes = [_mode(snapshot, mode, seen, before, shown.get(mode, [])) for mode in ranked[:_MOST_MODES]]
        status, certificate = status_of(snapshot, workspace, grader), read_history(snapshot, grader).certificate()
    has_categories = any(mode.category for mode in modes)
    if len(ranked) > _MOST_MODES:
        notes.append(Reason(Why.MORE_MODES, modes=len(ranked) - _MOST_MODES))
    if sum(seen.counts.values()) > seen.window.fails:
        notes.append(Reason(Why.SEVERAL_MODES))
    if has_categories and not (certificate and certificate.result.kappa.on == "category"):
        notes.append(Reason(Why.CATEGORIES_UNCHECKED))
    if earlier is None:
        notes.append(Reason(Why.GIVE_SINCE))
    return FailureModes(
        grader=grader.name,
        version=grader.version,
        dataset=selection.dataset,
        trust=status.trust,
        needs_trust=status.needs_trust,
        warning=distrust(status),
        window=seen.window,
        window_before=before.window if before else None,
        modes=modes,
        notes=sentences(notes),
        next=_next(grader, status, modes),
    )


def _count(snapshot: Snapshot, table: str, grader: AnyGrader, selection: Selection) -> _Tallied:
    notes = load_run(snapshot, table, grader, selection, task_sql(snapshot))
    with among(snapshot, table):
        snapshot.connection.execute(
            f"""
            CREATE OR REPLACE TEMP TABLE {table}_modes AS
            SELECT trace_id, check_name, category, {spelling_sql("category")} AS spelling, evidence
            FROM {causes_of(grader, table)}
            """
        )
    found = snapshot.rows(
        f"""
        SELECT check_name, spelling, min(category) AS category, count(DISTINCT trace_id) AS n FROM {table}_modes
        GROUP BY ALL ORDER BY n DESC, check_name, spelling
        """
    )
    counts = count_by_task(snapshot, table)
    answered = int(counts.answered.sum())
    window = TimeWindow(
        since=selection.since,
        until=selection.until,
        answered=answered,
        fails=answered - int(counts.hits.sum()),
        errors=int(counts.errors.sum()),
    )
    by_mode = {(row["check_name"], row["spelling"]): row for row in found}
    return _Tallied(
        table,
        window,
        {mode: row["n"] for mode, row in by_mode.items()},
        {mode: row["category"] for mode, row in by_mode.items()},
        notes,
    )


def _assigned(snapshot: Snapshot, grader: AnyGrader) -> list[Reason]:
    """They are no modes: `themes` reads only some traces, and none that came later, so their shares would mislead."""
    found = snapshot.rows(
        """
        SELECT category, count(*) AS n FROM assigned_categories
        SEMI JOIN (FROM present_modes WHERE category IS NULL) USING (trace_id)
        WHERE criterion = $name GROUP BY 1 ORDER BY n DESC, 1
        """,
        name=grader.config.criterion,
    )
    return (
        [Reason(Why.ASSIGNED_BY_THEMES, counts=[f"{row['category']} {row['n']:,}" for row in found])] if found else []
    )


def _examples(snapshot: Snapshot, most: int) -> dict[Mode, list[Quoted]]:
    """No test trace, since whoever reads these may go on to edit the grader."""
    found = snapshot.rows(
        f"""
        SELECT check_name, spelling,
            min_by({{'trace_id': trace_id, 'text': evidence}}, md5(trace_id), {max(1, most)}) AS examples
        FROM present_modes WHERE {OPEN_TO_VIEW} GROUP BY ALL
        """
    )
    return {(row["check_name"], row["spelling"]): [Quoted(**one) for one in row["examples"][:most]] for row in found}


def _mode(
    snapshot: Snapshot, mode: Mode, seen: _Tallied, before: _Tallied | None, examples: list[Quoted]
) -> FailureMode:
    count = seen.counts.get(mode, 0)
    count_before = before.counts.get(mode, 0) if before else None
    category = seen.categories.get(mode) or (before.categories.get(mode) if before else None)
    return FailureMode(
        name=mode_name(mode[0], category),
        check=mode[0],
        category=category,
        count=count,
        share=count / seen.window.answered,
        share_of_fails=count / (seen.window.fails or 1),
        count_before=count_before,
        share_before=(count_before or 0) / before.window.answered if before else None,
        change=stated(minus(_share(snapshot, mode, seen), _share(snapshot, mode, before)) if before else None),
        examples=examples,
    )


def _share(snapshot: Snapshot, mode: Mode, seen: _Tallied) -> Interval:
    """The trials of a task fail alike, so they count as fewer."""
    check, spelling = ("NULL" if part is None else literal(part) for part in mode)
    has_it = f"""trace_id IN (
        SELECT trace_id FROM {seen.table}_modes
        WHERE check_name IS NOT DISTINCT FROM {check} AND spelling IS NOT DISTINCT FROM {spelling}
    )"""
    # A hit is a trace that has this mode.
    counts = count_by_task(
        snapshot, seen.table, f"CASE WHEN state = 'error' THEN state WHEN {has_it} THEN 'pass' ELSE 'fail' END"
    )
    rate = clustered(counts.hits, counts.answered)
    return share(rate.hits, rate.total)


def _next(grader: AnyGrader, status: GraderStatus, modes: Sequence[FailureMode]) -> str:
    has_taxonomy = grader.sources.criterion(grader.config.criterion).categories
    if modes and not has_taxonomy and not any(mode.check or mode.category for mode in modes):
        return command(NextStep(Action.THEMES, grader.reference))
    shown = next((one.trace_id for mode in modes for one in mode.examples), None)
    if shown is None or distrust(status):
        return status.next
    return command(NextStep(Action.SHOW, grader.reference, shown))
