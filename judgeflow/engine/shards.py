"""One run across several workers. Each reads its own shard from the store, and commits its own verdicts."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from judgeflow.errors import RunStopped
from judgeflow.graders.base import AnyGrader, RowGrader
from judgeflow.graders.judges.judge import Judge
from judgeflow.graders.load import load_grader
from judgeflow.engine.plan import plan
from judgeflow.engine.run import Run
from judgeflow.engine.selection import Selection, select
from judgeflow.providers.budget import SavedBudget
from judgeflow.project.workspace import Workspace
from judgeflow.store.views import from_files

_FILES_AT_ONCE = 4


@dataclass(frozen=True)
class Shard:
    """All that a worker is sent. It has `files` of the traces table or, with none, every `count`th trace by hash."""

    project: str
    grader: str
    selection: Selection
    run_id: str
    index: int
    count: int
    files: list[str] | None
    concurrency: int | None
    retry_errors: bool
    budget: float | None
    budget_file: Path


@dataclass(frozen=True, kw_only=True)
class ClusterRun(Run):
    """`dispatch` has workers call `grade_shard`, and returns what each did."""

    workers: int
    dispatch: Callable[[list[Shard]], list[str | None]]

    def _work(self, grader: AnyGrader, selection: Selection, selected: pa.Table) -> None:
        store, judges = self.workspace.store, [one for one in grader.with_members if isinstance(one, Judge)]
        for judge in judges:
            self._collect_batches(judge)
        with self._over(selected) as connection:
            if not (pending := plan(connection, grader, retry_errors=self.retry_errors)):
                return
        count, files = min([self.workers, *map(self._concurrency, judges)]), store.files("traces")
        # A judge's time goes on calls, which hashing spreads evenly. A check's goes on reading.
        by_file = len(files) >= count and not judges
        with store.scratch() as scratch, self._recorded(grader, pending), store.lock(self.run_id):
            shards = [
                Shard(
                    str(self.workspace.root), grader.address, selection, self.run_id, index, count,
                    files[index::count] if by_file else None, self.concurrency, self.retry_errors,
                    self.budget.left / count if self.budget else None, scratch / f"budget-{index}",
                )
                for index in range(count)
            ]  # fmt: skip
            stops = list(filter(None, self.dispatch(shards)))
            if self.budget:
                self.budget.left = sum(SavedBudget(one.budget or 0, one.budget_file).left for one in shards)
            if stops:
                raise RunStopped(
                    f"{len(stops)} of {count} shards stopped, each with its share of any budget. {stops[0]}"
                )


def grade_shard(shard: Shard) -> str | None:
    """Returns why it stopped, if it did. After a worker dies, calling it again does only what is missing."""
    workspace = Workspace(shard.project)
    grader = load_grader(workspace, shard.grader)
    with ExitStack() as locks:
        for version in sorted({one.version for one in grader.with_members}):
            locks.enter_context(workspace.store.lock(f"{version}.{shard.index}"))
        if not workspace.store.is_locked(shard.run_id):
            return "Its run has ended, or this worker's file system does not share locks."
        budget = None if shard.budget is None else SavedBudget(shard.budget, shard.budget_file)
        groups = (
            [shard.files[n : n + _FILES_AT_ONCE] for n in range(0, len(shard.files), _FILES_AT_ONCE)]
            if shard.files
            else [[]]
        )
        try:
            for files in groups:
                run = _ShardRun(
                    workspace,
                    shard.concurrency,
                    shard.retry_errors,
                    budget,
                    run_id=shard.run_id,
                    shard=shard,
                    files=files,
                )
                run.grade_own(grader)
        except RunStopped as stop:
            return str(stop)
    return None


@dataclass(frozen=True, kw_only=True)
class _ShardRun(Run):
    shard: Shard
    files: list[str] = field(default_factory=list)

    def grade_own(self, grader: AnyGrader) -> None:
        own = f"hash(trace_id) % {self.shard.count} = {self.shard.index}"
        if self.files:
            latest = f"resolved.traces SEMI JOIN ({from_files('traces', self.files)}) USING (trace_id, revision)"
            own = f"trace_id IN (SELECT trace_id FROM {latest})"
        with self.workspace.connect() as connection:
            connection.register("everything", select(connection, self.shard.selection, grader.config.criterion))
            selected = connection.sql(f"FROM everything WHERE {own}").to_arrow_table()
        self._grade(grader, selected)

    def _concurrency(self, grader: RowGrader[Any]) -> int:
        whole = super()._concurrency(grader)
        return len(range(self.shard.index, whole, self.shard.count)) if isinstance(grader, Judge) else whole

    def _collect_batches(self, judge: Judge[Any]) -> None:
        """The run that started the workers has."""

    @contextmanager
    def _recorded(self, grader: AnyGrader, planned: int) -> Iterator[None]:
        yield
