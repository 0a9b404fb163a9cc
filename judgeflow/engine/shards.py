"""One plan across several workers. Each is left its part of it, and commits its own verdicts."""

import pickle
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from judgeflow.engine.commit import Commit
from judgeflow.engine.plan import Plan, carry_out, make_plan
from judgeflow.engine.run import Run
from judgeflow.engine.threads import OnThreads
from judgeflow.errors import RunStopped
from judgeflow.graders.base import AnyGrader
from judgeflow.graders.load import load_grader
from judgeflow.project.workspace import Workspace
from judgeflow.providers.budget import SavedBudget

_TRACES_AT_ONCE = 500_000


@dataclass(frozen=True)
class Shard:
    """All that a worker is sent. Its part of the plan, and what it has spent, are files in `folder`."""

    project: str
    grader: str
    run_id: str
    index: int
    count: int
    concurrency: int | None
    budget: float | None
    folder: Path

    def saved_budget(self) -> SavedBudget | None:
        return None if self.budget is None else SavedBudget(self.budget, self.folder / "budget")


@dataclass(frozen=True, kw_only=True)
class ClusterRun(Run):
    """`dispatch` has workers call `grade_shard`, and returns what each did."""

    workers: int
    dispatch: Callable[[list[Shard]], list[RunStopped | None]]

    def carry_out(self, grader: AnyGrader, plan: Plan) -> None:
        if not plan.size:
            return
        store = self.workspace.store
        recorded = Commit(self.workspace, plan.bookmark, self.run_id).working(grader, plan.size)
        with store.scratch() as scratch, recorded, store.locks.dispatching(self.run_id):
            shards = self._shards(grader, plan, scratch)
            stops = [stop for stop in self.dispatch(shards) if stop]
            if self.budget:
                self.budget.left = sum(saved.left for shard in shards if (saved := shard.saved_budget()))
            if stops:
                said = f"{len(stops)} of {len(shards)} shards stopped, each with its share of any budget."
                raise RunStopped(f"{said} {stops[0].why}", quoting=stops[0].quoting)

    def _shards(self, grader: AnyGrader, plan: Plan, scratch: Path) -> list[Shard]:
        count = min(self.workers, plan.size, *(self.concurrency or judge.concurrency for judge in grader.judges))
        budget = self.budget.left / count if self.budget else None
        shards = []
        for index in range(count):
            # Neighbours in the plan were mostly stored together, so a worker reads few files.
            start, end = (plan.size * place // count for place in (index, index + 1))
            folder = scratch / str(index)
            folder.mkdir()
            for first in range(start, end, _TRACES_AT_ONCE):
                pending = plan.work.pending.take(pa.array(range(first, min(end, first + _TRACES_AT_ONCE))))
                (folder / f"{first}.plan").write_bytes(pickle.dumps(replace(plan, work=plan.work.part(pending))))
            root = str(self.workspace.root)
            shards.append(Shard(root, grader.address, self.run_id, index, count, self.concurrency, budget, folder))
        return shards


def grade_shard(shard: Shard) -> RunStopped | None:
    """Returns why it stopped, if it did. After a worker dies, calling it again does only what is missing."""
    workspace = Workspace(shard.project)
    grader, locks = load_grader(workspace, shard.grader), workspace.store.locks
    with locks.shard({one.version for one in grader.with_members}, shard.index):
        if not locks.is_dispatching(shard.run_id):
            return RunStopped("Its run has ended, or this worker's file system does not share locks.")
        on_threads = OnThreads(shard.concurrency, shard.saved_budget(), (shard.index, shard.count))
        try:
            for path in sorted(shard.folder.glob("*.plan")):
                plan = _still_to_do(workspace, grader, path)
                carry_out(workspace, grader, plan, _ShardCommit(workspace, plan.bookmark, shard.run_id), on_threads)
        except RunStopped as stop:
            return stop
    return None


def _still_to_do(workspace: Workspace, grader: AnyGrader, path: Path) -> Plan:
    plan: Plan = pickle.loads(path.read_bytes())
    begun = path.with_suffix(".begun")
    if begun.exists():
        return make_plan(workspace, grader, plan.work.pending, retry_errors=plan.work.retry_errors)
    begun.touch()
    return plan


class _ShardCommit(Commit):
    def working(self, grader: AnyGrader, planned: int) -> Any:
        return nullcontext()  # the run that started the workers keeps the record
