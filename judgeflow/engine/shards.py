"""One plan across several workers. Each is left its part of it, and commits its own verdicts."""

import pickle
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pyarrow as pa

from judgeflow.engine.commit import Commit
from judgeflow.engine.plan import Plan, carry_out, make_plan
from judgeflow.engine.run import Run
from judgeflow.engine.threads import OnThreads
from judgeflow.errors import CannotWrite, LeaseLost, RunStopped
from judgeflow.graders.base import AnyGrader
from judgeflow.graders.judges.pinned import pin_path
from judgeflow.graders.load import load_grader
from judgeflow.project.bundle import packed, project_files, unpacked
from judgeflow.project.workspace import Workspace
from judgeflow.providers.budget import SavedBudget
from judgeflow.store.handover import Handover
from judgeflow.store.location import is_url
from judgeflow.store.store import Store

_TRACES_AT_ONCE = 500_000
_FILES = "project.zip"
_HAS_ENDED = "Its job has ended, or this worker's file system does not share locks."


@dataclass(frozen=True)
class Shard:
    """All that a worker is sent. Its part of the plan, and what it has spent, are in the run's handover.

    `project` is the project's folder, or the URL of its shared store. The handover then has the project's files too.
    """

    project: str
    grader: str
    run_id: str
    index: int
    count: int
    concurrency: int | None
    budget: float | None

    def saved_budget(self, handover: Handover) -> SavedBudget | None:
        name = f"{self.index}-budget"
        return (
            None
            if self.budget is None
            else SavedBudget(self.budget, handover.read(name), partial(handover.write, name))
        )


@dataclass(frozen=True, kw_only=True)
class ClusterRun(Run):
    """`dispatch` has workers call `grade_shard`, and returns what each did."""

    workers: int
    dispatch: Callable[[list[Shard]], list[RunStopped | None]]

    def carry_out(self, grader: AnyGrader, plan: Plan) -> None:
        if not plan.size:
            return
        store = self.workspace.store
        handover = store.handover(self.run_id)
        with Commit(self.workspace, plan.bookmark, self.run_id).working(grader, plan.size), handover.kept():
            shards = self._shards(grader, plan, handover)
            stops = [stop for stop in self.dispatch(shards) if stop]
            if self.budget:
                self.budget.left = sum(saved.left for shard in shards if (saved := shard.saved_budget(handover)))
            if stops:
                said = f"{len(stops)} of {len(shards)} shards stopped, each with its share of any budget."
                raise RunStopped(f"{said} {stops[0].why}", quoting=stops[0].quoting)

    def _shards(self, grader: AnyGrader, plan: Plan, handover: Handover) -> list[Shard]:
        count = min(self.workers, plan.size, *(self.concurrency or one.config.concurrency for one in grader.providers))
        budget = self.budget.left / count if self.budget else None
        location, project = self.workspace.store.location, str(self.workspace.root)
        if location.is_shared:
            handover.write(_FILES, packed(project_files(self.workspace, files_named_by(grader))))
            project = location.url
        for index in range(count):
            # Neighbours in the plan were mostly stored together, so a worker reads few files.
            start, end = (plan.size * place // count for place in (index, index + 1))
            for first in range(start, end, _TRACES_AT_ONCE):
                pending = plan.work.pending.take(pa.array(range(first, min(end, first + _TRACES_AT_ONCE))))
                handover.write(f"{index}-{first}.plan", pickle.dumps(replace(plan, work=plan.work.part(pending))))
        return [Shard(project, grader.address, self.run_id, n, count, self.concurrency, budget) for n in range(count)]


def files_named_by(grader: AnyGrader) -> Iterator[Path]:
    for one in grader.with_members:
        sources = one.sources
        yield from map(sources.path, [*sources.definition.files, *sources.definition.folders])
        yield pin_path(sources.project, one.name)


def grade_shard(shard: Shard) -> RunStopped | None:
    """Returns why it stopped, if it did. After a worker dies, calling it again does only what is missing."""
    try:
        with _workspace_of(shard) as workspace:
            _grade(shard, workspace)
    except RunStopped as stop:
        return stop
    except (CannotWrite, LeaseLost) as error:
        return RunStopped(str(error))
    return None


def _workspace_of(shard: Shard) -> AbstractContextManager[Workspace]:
    def read_files(store: Store) -> bytes:
        if (archive := store.handover(shard.run_id).read(_FILES)) is None:
            raise RunStopped(_HAS_ENDED)
        return archive

    return unpacked(shard.project, read_files) if is_url(shard.project) else nullcontext(Workspace(shard.project))


def _grade(shard: Shard, workspace: Workspace) -> None:
    grader, store = load_grader(workspace, shard.grader), workspace.store
    handover = store.handover(shard.run_id)
    with store.locks.shard({one.version for one in grader.with_members_and_transcribers}, shard.index):
        if not handover.is_kept:
            raise RunStopped(_HAS_ENDED)
        store.deliver_waiting()
        budget, names = shard.saved_budget(handover), handover.names()
        try:
            for name in (name for name in names if name.startswith(f"{shard.index}-") and name.endswith(".plan")):
                plan = _still_to_do(workspace, grader, handover, name, was_begun=f"{name}.begun" in names)
                sink = _ShardCommit(workspace, plan.bookmark, shard.run_id)
                on_threads = OnThreads(shard.concurrency, budget, (shard.index, shard.count), sink.may_pay)
                carry_out(workspace, grader, plan, sink, on_threads)
        finally:
            if budget:
                budget.save()


def _still_to_do(workspace: Workspace, grader: AnyGrader, handover: Handover, name: str, *, was_begun: bool) -> Plan:
    if (pickled := handover.read(name)) is None:
        raise RunStopped(_HAS_ENDED)
    plan: Plan = pickle.loads(pickled)
    if was_begun:
        return make_plan(workspace, grader, plan.work.pending, retry_errors=plan.work.retry_errors)
    handover.write(f"{name}.begun", b"")
    return plan


class _ShardCommit(Commit):
    @contextmanager
    def working(self, grader: AnyGrader, planned: int) -> Iterator[None]:
        with self._flushing():  # the run that started the workers keeps the record
            yield
