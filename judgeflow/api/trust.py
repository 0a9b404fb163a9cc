"""The methods that grade, and that decide and watch trust."""

from collections.abc import Callable

from judgeflow.api.base import Base
from judgeflow.graders.load import load_grader
from judgeflow.engine.selection import Selection, moment
from judgeflow.project.workspace import Workspace
from judgeflow.schemas import results
from judgeflow.trust import catalog
from judgeflow.trust.status import checked_statuses


class Trust(Base):
    def split(self) -> results.Splits:
        """Give newly labelled traces a split."""
        from judgeflow.flows import pipelines

        return self._launch(pipelines.split)

    def grade(
        self,
        grader: str,
        *,
        dataset: str | None = None,
        where: str | None = None,
        sample: int | None = None,
        concurrency: int | None = None,
        retry_errors: bool = False,
        budget: float | None = None,
        batch: bool = False,
        since: str | None = None,
    ) -> results.Graded:
        """Grade the traces that have no verdict from this version. Reaching `budget` raises `RunStopped`."""
        from judgeflow.flows import pipelines

        selection = {"dataset": dataset, "where": where, "sample": sample, "since": since}
        options = {"concurrency": concurrency, "retry_errors": retry_errors, "budget": budget, "batch": batch}
        return self._launch(pipelines.grade, grader=grader, **selection, **options)

    def dry_run(
        self,
        grader: str,
        *,
        dataset: str | None = None,
        where: str | None = None,
        sample: int | None = None,
        retry_errors: bool = False,
        batch: bool = False,
        since: str | None = None,
    ) -> results.Planned:
        """The calls that `grade` would make, and their cost. It makes none, and needs no key."""
        from judgeflow.engine.dry_run import DryRun

        workspace, selection = (
            Workspace(self.path),
            Selection(dataset=dataset, where=where, sample=sample, since=moment(since)),
        )
        return DryRun(workspace, retry_errors=retry_errors, batch=batch).plan(load_grader(workspace, grader), selection)

    def calibrate(
        self,
        grader: str,
        *,
        split: str = "dev",
        concurrency: int | None = None,
        budget: float | None = None,
        by: str | None = None,
    ) -> results.Calibration:
        """Measure a grader against the labels of `dev`, `train` or `all`. It grants no trust."""
        from judgeflow.flows import pipelines

        return self._launch(
            pipelines.calibrate, grader=grader, split=split, concurrency=concurrency, budget=budget, by=by
        )

    def certify(
        self, grader: str, *, renew: bool = False, concurrency: int | None = None, budget: float | None = None
    ) -> results.Calibration:
        """Measure a grader on the test split, which grants trust if it passes the gate."""
        from judgeflow.flows import pipelines

        return self._launch(pipelines.certify, grader=grader, renew=renew, concurrency=concurrency, budget=budget)

    def revalidate(
        self, grader: str | None = None, *, concurrency: int | None = None, budget: float | None = None
    ) -> list[results.Revalidation]:
        """Calibrate a grader and its stacks, or every lapsed one, on dev, and certify it if that passes."""
        from judgeflow.flows import pipelines

        return self._launch(pipelines.revalidate, grader=grader, concurrency=concurrency, budget=budget)

    def status(self) -> list[results.GraderStatus]:
        """Each grader's trust, with the reason and the next command."""
        workspace = Workspace(self.path)
        found = checked_statuses(workspace)
        if workspace.store.exists:
            catalog.publish_if_outdated(workspace, found)
        return found

    def sample(
        self,
        *,
        dataset: str,
        size: int,
        since: str | None = None,
        until: str | None = None,
        criterion: str | None = None,
        by_verdict: str | None = None,
        seed: int | None = None,
    ) -> results.Sampled:
        """Draw unlabelled traces at random, or equally by the verdict of the grader `by_verdict`."""
        from judgeflow.flows import pipelines

        how = {"criterion": criterion, "by_verdict": by_verdict, "seed": seed}
        return self._launch(pipelines.sample, dataset=dataset, size=size, since=since, until=until, **how)

    def drift(
        self, grader: str, *, dataset: str, since: str | None = None, size: int = 1000, budget: float | None = None
    ) -> results.Drift:
        """Check whether the judge, the traffic or its agreement with fresh labels has changed."""
        from judgeflow.flows import pipelines

        return self._launch(pipelines.drift, grader=grader, dataset=dataset, since=since, size=size, budget=budget)

    def serve(self, *, port: int = 4200, on_ready: Callable[[results.Serving], None] | None = None) -> None:
        """Run the schedules, and revalidate graders as they change, until interrupted."""
        from judgeflow.serve.loop import serve

        serve(Workspace(self.path), port, on_ready or (lambda serving: None))
