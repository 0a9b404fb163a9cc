"""Grading on a Dask cluster, through prefect-dask."""

from judgeflow.engine.selection import Selection
from judgeflow.engine.shards import ClusterRun, Shard, grade_shard
from judgeflow.errors import JudgeflowError, RunStopped, extra_needed, shorten
from judgeflow.graders.base import AnyGrader
from judgeflow.progress import progress
from judgeflow.project.workspace import Workspace
from judgeflow.providers.budget import Budget
from judgeflow.schemas.options import GradeOptions
from judgeflow.schemas.results import Graded
from judgeflow.tasks.recording import as_task


def grade_on_cluster(workspace: Workspace, grader: AnyGrader, selection: Selection, options: GradeOptions) -> Graded:
    """One shard for each worker. Dask gives a dead worker's shard to another."""
    with extra_needed("dask", "dask_scheduler"):
        from distributed import Client
        from prefect_dask import DaskTaskRunner

    address = workspace.config.dask_scheduler
    try:
        with Client(address, timeout=20) as client:
            workers = len(client.nthreads())
    except (OSError, ValueError) as error:
        raise JudgeflowError(
            f"No Dask scheduler answers at {address} ({shorten(str(error), 100)}). Start it, or remove dask_scheduler."
        ) from error
    if not workers:
        raise JudgeflowError(f"The Dask scheduler at {address} has no workers. Start some.")

    def dispatch(shards: list[Shard]) -> list[RunStopped | None]:
        with DaskTaskRunner(address=address) as runner, progress(f"Grading {len(shards)} shards"):
            futures = [runner.submit(as_task(grade_shard), {"shard": shard}) for shard in shards]
            return [future.result() for future in futures]

    budget = Budget.of(options.budget)
    run = ClusterRun(workspace, options.concurrency, options.retry_errors, budget, workers=workers, dispatch=dispatch)
    return run.grade(grader, selection)
