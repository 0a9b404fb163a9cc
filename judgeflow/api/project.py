"""A project, with one method for each command."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import duckdb

from judgeflow.convert.criteria import convert_criteria
from judgeflow.errors import JudgeflowError
from judgeflow.flows import pipelines
from judgeflow.flows.launch import launch
from judgeflow.graders.editor_schemas import write_editor_schemas
from judgeflow.graders.load import load_grader
from judgeflow.grading.dry_run import DryRun
from judgeflow.grading.selection import Selection, moment
from judgeflow.ingest.carry import carry_labels
from judgeflow.ingest.export import export_labels
from judgeflow.ingest.labels import import_labels
from judgeflow.ingest.traces import ingest_traces
from judgeflow.ingest.verdicts import import_verdicts
from judgeflow.project.create import create_project
from judgeflow.project.workspace import Workspace
from judgeflow.report.markdown import judges_gate_markdown
from judgeflow.report.query import run_query
from judgeflow.report.trace import look_up
from judgeflow.schemas import results
from judgeflow.schemas.config import DEFAULT_CRITERION
from judgeflow.serve.loop import serve
from judgeflow.trust import catalog
from judgeflow.trust.lock import gate_judges
from judgeflow.trust.status import checked_statuses

PathLike = str | os.PathLike[str]
Returned = TypeVar("Returned")


class Project:
    """The project in `path` or a folder above it. Each call reads the files afresh.

    Bad input raises `JudgeflowError`. With `prefect=True`, or with PREFECT_API_URL set,
    splitting, grading and validating run as Prefect flows.
    """

    def __init__(self, path: PathLike = ".", *, prefect: bool = False) -> None:
        self.path = Workspace(path).root
        self._prefect = prefect

    def __repr__(self) -> str:
        return f"Project({str(self.path)!r})"

    def ingest(
        self,
        *files: PathLike,
        dataset: str = "default",
        map: Mapping[str, str] | None = None,
        replace: bool = False,
        allow_files: Sequence[PathLike] = (),
    ) -> results.Ingested:
        """Add traces from Parquet, JSON Lines, JSON or CSV. `map` gives the column for a field."""
        paths, folders = ([Path(path) for path in given] for given in (files, allow_files))
        return self._write(ingest_traces, paths, dataset, map or {}, replace=replace, allow_files=folders)

    def ingest_source(self, source: str) -> results.Ingested:
        """Add the traces in the new files of a source that judgeflow.yaml names."""
        return self._launch(pipelines.ingest, source=source)

    def import_labels(
        self,
        file: PathLike,
        *,
        criterion: str = DEFAULT_CRITERION,
        map: Mapping[str, str] | None = None,
        by: str | None = None,
        sampling: str | None = None,
        adjudicate: bool = False,
        again: bool = False,
    ) -> results.LabelsImported:
        """Add people's labels, or correct them."""
        options = {"by": by, "sampling": sampling, "adjudicate": adjudicate, "again": again}
        return self._write(import_labels, Path(file), criterion, map or {}, **options)

    def export_labels(
        self,
        file: PathLike,
        *,
        criterion: str = DEFAULT_CRITERION,
        history: bool = False,
        force: bool = False,
        sample: str | None = None,
    ) -> results.LabelsExported:
        """Write labels, or a blank sheet for a drawn `sample`, as CSV, JSON Lines, JSON or Parquet."""
        return export_labels(Workspace(self.path), Path(file), criterion, history=history, force=force, sample=sample)

    def carry_labels(
        self, *, criterion: str = DEFAULT_CRITERION, from_rule: str | None = None
    ) -> results.LabelsCarried:
        """Declare an edit of the rule to be wording only, so that its labels count again."""
        return self._write(carry_labels, criterion, from_rule)

    def import_verdicts(
        self,
        file: PathLike,
        *,
        grader: str,
        revision: str | None = None,
        criterion: str | None = None,
        map: Mapping[str, str] | None = None,
    ) -> results.VerdictsImported:
        """Add the verdicts of a judge that ran elsewhere."""
        return self._write(import_verdicts, Path(file), grader, map or {}, revision, criterion)

    def convert(self, file: PathLike, *, map: Mapping[str, str] | None = None) -> results.Converted:
        """Write graders for the `testing_criteria` of an OpenAI eval. `map` is the one that `ingest` was given."""
        return convert_criteria(Workspace(self.path), Path(file), map or {})

    def split(self) -> results.Splits:
        """Give newly labelled traces a split."""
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
        workspace, selection = (
            Workspace(self.path),
            Selection(dataset=dataset, where=where, sample=sample, since=moment(since)),
        )
        return DryRun(workspace, retry_errors=retry_errors, batch=batch).plan(load_grader(workspace, grader), selection)

    def calibrate(
        self, grader: str, *, split: str = "dev", concurrency: int | None = None, budget: float | None = None
    ) -> results.Calibration:
        """Measure a grader against the labels of `dev`, `train` or `all`. It grants no trust."""
        return self._launch(pipelines.calibrate, grader=grader, split=split, concurrency=concurrency, budget=budget)

    def certify(
        self, grader: str, *, renew: bool = False, concurrency: int | None = None, budget: float | None = None
    ) -> results.Calibration:
        """Measure a grader on the test split, which grants trust if it passes the gate."""
        return self._launch(pipelines.certify, grader=grader, renew=renew, concurrency=concurrency, budget=budget)

    def revalidate(
        self, grader: str | None = None, *, concurrency: int | None = None, budget: float | None = None
    ) -> list[results.Revalidation]:
        """Calibrate a grader and its stacks, or every lapsed one, on dev, and certify it if that passes."""
        return self._launch(pipelines.revalidate, grader=grader, concurrency=concurrency, budget=budget)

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
        how = {"criterion": criterion, "by_verdict": by_verdict, "seed": seed}
        return self._launch(pipelines.sample, dataset=dataset, size=size, since=since, until=until, **how)

    def drift(
        self, grader: str, *, dataset: str, since: str | None = None, size: int = 1000, budget: float | None = None
    ) -> results.Drift:
        """Check whether the judge, the traffic or its agreement with fresh labels has changed."""
        return self._launch(pipelines.drift, grader=grader, dataset=dataset, since=since, size=size, budget=budget)

    def gate_judges(self, *graders: str, markdown: PathLike | None = None) -> results.JudgesGate:
        """Whether these graders, or all that need trust, have it. With no store it reads judgeflow.lock."""
        result = gate_judges(Workspace(self.path), graders)
        if markdown:
            Path(markdown).write_text(judges_gate_markdown(result), encoding="utf-8")
        return result

    def serve(self, *, port: int = 4200, on_ready: Callable[[results.Serving], None] | None = None) -> None:
        """Run the schedules, and revalidate graders as they change, until interrupted."""
        serve(Workspace(self.path), port, on_ready or (lambda serving: None))

    def maintain(self) -> results.Maintained:
        """Merge the store's small files, and delete those that nothing reads any more."""
        return self._launch(pipelines.maintain)

    def status(self) -> list[results.GraderStatus]:
        """Each grader's trust, with the reason and the next command."""
        workspace = Workspace(self.path)
        found = checked_statuses(workspace)
        if workspace.store.exists:
            catalog.publish_if_outdated(workspace, found)
        return found

    def show(self, trace_id: str, *, grader: str | None = None) -> results.ShownTrace:
        """A trace as a judge sees it, with its labels and verdicts."""
        return look_up(Workspace(self.path), trace_id, grader)

    def sql(self, query: str, *, limit: int | None = None) -> list[dict[str, Any]]:
        """The rows of a query over the views. For a large result, use `judgeflow.connect`."""
        return run_query(Workspace(self.path), query, limit)

    def schemas(self) -> list[Path]:
        """Write the JSON Schemas that let an editor complete the project's files."""
        return write_editor_schemas(Workspace(self.path))

    def _write(self, change: Callable[..., Returned], *args: Any, **kwargs: Any) -> Returned:
        result = change(Workspace(self.path), *args, **kwargs)
        catalog.publish_catalog(Workspace(self.path))
        return result

    def _launch(self, pipeline: Callable[..., Returned], **parameters: Any) -> Returned:
        for name in ("sample", "size", "concurrency"):
            if parameters.get(name) is not None and parameters[name] < 1:
                raise JudgeflowError(f"{name} is {parameters[name]}; it must be 1 or more.")
        if not 0 <= (parameters.get("budget") or 0) < math.inf:
            raise JudgeflowError(f"budget is {parameters['budget']}; give a number of dollars, 0 or more.")
        return launch(pipeline, Workspace(self.path), prefect=self._prefect, **parameters)


def init(path: PathLike = ".", *, template: str = "blank") -> results.Created:
    """Start a project from a template. No file is overwritten."""
    created = create_project(Path(path), template)
    Project(created.project).schemas()
    return created


def connect(path: PathLike = ".") -> duckdb.DuckDBPyConnection:
    """A DuckDB connection to the project's views as they are now. It locks nothing."""
    return catalog.connect(Workspace(path))
